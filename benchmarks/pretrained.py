"""Classifiers from a pretrained table, beside model2vec's classifier and logistic regression on a transformer."""

import numpy as np
from model2vec import StaticModel
from model2vec.train import StaticModelForClassification
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import spread, timed
from benchmarks.labelled import fasttext_lines, labelled_sets, ten_of_each
from benchmarks.transformer import Transformer
from tests.pretrained import save_wordllama

HEADINGS = ("First label right", "nearword", "model2vec", "MiniLM")
SEEDS = (1, 2, 3)
POTION = "minishlab/potion-base-32M"


def _columns(rows):
    return [text for text, _ in rows], np.array([label for _, [label] in rows])


def _ours(bench, client, samples, test, table):
    runs = []
    for seed, rows in samples.items():
        path = bench.write("train.txt", fasttext_lines(rows))
        seconds, model = timed(client.train, path, "task", "classifier", init_from=table, seed=seed)
        firsts = [own.labels and own.labels[0].label for own in model.predict([text for text, _ in test], 1)]
        runs.append((np.mean([first in labels for first, (_, labels) in zip(firsts, test, strict=True)]), seconds))
        if model.info().model != "task@1":
            model.delete()
    scores, seconds = np.transpose(runs)
    return f"{spread(scores)}, {seconds.mean():.1f} s"


def _model2vec(location, training, test):
    model = StaticModelForClassification.from_static_model(
        model=StaticModel.from_pretrained(location, force_download=False)
    )
    texts, labels = _columns(training)
    seconds, _ = timed(model.fit, texts, labels.tolist())
    texts, labels = _columns(test)
    return f"{np.mean(model.predict(texts) == labels):.3f}, {seconds:.0f} s"


def _regression(transformer, training, test):
    texts, labels = _columns(training)
    seconds, model = timed(lambda: LogisticRegression(alpha=0.1, max_iter=1000).fit(transformer.embed(texts), labels))
    texts, labels = _columns(test)
    return f"{model.score(transformer.embed(texts), labels):.3f}, {seconds:.0f} s"


def run(bench):
    sets = labelled_sets(bench.data)
    cases = {name: (dict.fromkeys(SEEDS, training), test) for name, (training, test) in sets.items()}
    training, test = sets["Banking77"]
    cases["Banking77, ten a class"] = {seed: ten_of_each(training, seed) for seed in SEEDS}, test
    locations = {"WordLlama": str(save_wordllama(bench.scratch / "wordllama")), "potion-base-32M": POTION}
    transformer = Transformer()
    with bench.server() as server:
        client = server.client
        tables = {name: client.import_vectors(location, name) for name, location in locations.items()}
        for case, (samples, test) in cases.items():
            has_peers = all(len(labels) == 1 for _, labels in test)
            peer = _regression(transformer, samples[1], test) if has_peers else ""
            yield case, _ours(bench, client, samples, test, None), "", peer
            for name, table in tables.items():
                peer = _model2vec(locations[name], samples[1], test) if has_peers else ""
                yield f"from {name}", _ours(bench, client, samples, test, table), peer
