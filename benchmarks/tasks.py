"""Classifiers beside fastText, and the bilingual model. Means and standard deviations are over 5 seeds."""

import fasttext
import numpy as np

from benchmarks.harness import CORES, median_seconds, ratio, spread, timed
from benchmarks.labelled import fasttext_lines, labelled_sets
from nearword.text.rules import new_tokenizer

SEEDS = range(1, 6)


def _classifiers(bench, client):
    tokenize = new_tokenizer().tokenize

    def for_fasttext(name, rows):
        """It does not tokenise, so it gets the same tokens as nearword makes."""
        return str(bench.write(name, fasttext_lines((" ".join(tokenize(text)), labels) for text, labels in rows)))

    for name, (training, test) in labelled_sets(bench.data).items():
        dataset = client.upload(bench.write("train.txt", fasttext_lines(training)))
        texts, labels = zip(*test, strict=True)
        runs = [timed(client.train, dataset, model="task", type="classifier", seed=seed) for seed in SEEDS]
        firsts = ([p.labels[0].label if p.labels else None for p in model.predict(texts)] for _, model in runs)
        scores = [np.mean([label in true for label, true in zip(first, labels, strict=True)]) for first in firsts]
        seconds = np.mean([seconds for seconds, _ in runs])
        options = {"lr": 1.0, "epoch": 25, "wordNgrams": 2, "thread": CORES, "verbose": 0}
        peer, theirs = timed(fasttext.train_supervised, for_fasttext("theirs.txt", training), **options)
        their_score = theirs.test(for_fasttext("test.txt", test))[1]
        ours = f"{spread(scores)}, {seconds:.1f} s"
        yield f"{name}, first label right", ours, f"{their_score:.3f}, {peer:.1f} s", ratio(peer, seconds)
    tokenised = [" ".join(tokenize(text)) for text in texts]
    ours = median_seconds(lambda: runs[0][1].predict(texts))
    peer = median_seconds(lambda: theirs.predict(tokenised))
    yield (
        "Predicting 3,000 cooking questions",
        f"SDK: {1000 * ours:.0f} ms",
        f"in-process: {1000 * peer:.0f} ms",
        ratio(peer, ours),
    )


def _bilingual(bench, client):
    folder = bench.data / "parallel"
    training = {language: client.upload(folder / f"train.{language}") for language in ("en", "de")}
    runs = [timed(client.train, training, model="pair", seed=seed) for seed in SEEDS]
    common = [
        {w for w, count in runs[0][1].vocabulary(language=language).items() if count >= 5} for language in training
    ]
    pairs = [
        line.split("\t")
        for path in folder.glob("yacle.*")
        for line in path.read_text(encoding="utf-8").lower().splitlines()
    ]
    dictionary = bench.write(
        "dictionary.tsv", (f"{en}\t{de}\n" for en, de in pairs if en in common[0] and de in common[1])
    )
    english = folder / "test_2016_flickr.en"
    german = folder / "test_2016_flickr.de"
    sentences = [model.evaluate(english, "translation", target_dataset=german)["score"] for _, model in runs]
    yield ("Multi30k sentence retrieval P@1", f"{spread(sentences)}, {np.mean([seconds for seconds, _ in runs]):.1f} s")
    yield (
        "Multi30k word translation P@1",
        spread([model.evaluate(dictionary, "translation")["score"] for _, model in runs]),
    )


def run(bench):
    with bench.server() as server:
        yield from _classifiers(bench, server.client)
        yield from _bilingual(bench, server.client)
