"""Whether a classifier knows when it is wrong, when a text is foreign to it, and when a label is."""

import random

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks.harness import spread, timed
from benchmarks.labelled import fasttext_lines, labelled_sets, share_with_a_common_tag
from tests.pretrained import save_wordllama

SEEDS = (1, 2, 3)
FLIPPED_SHARE = 0.05
PRECISION = 0.95


def _texts(rows):
    return [text for text, _ in rows]


def _tfidf():
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)


def _precision(models, test, precision):
    figures = []
    for model in models:
        found = model.predict(_texts(test), precision=precision)
        right = [own.label in labels for answer, (_, labels) in zip(found, test, strict=True) for own in answer.labels]
        figures.append((np.mean(right), np.mean([bool(answer.labels) for answer in found])))
    precisions, shares = np.transpose(figures)
    return f"{spread(precisions)}, answering {shares.mean():.0%}"


def _foreign(model, name, sets):
    """The peer is the usual one: the cosine of the nearest training text, by TF-IDF."""
    training, _ = sets[name]
    vectorizer = _tfidf()
    known = vectorizer.fit_transform(_texts(training))
    found = {other: model.predict(_texts(test)) for other, (_, test) in sets.items()}
    ours = {other: [own.familiarity for own in answers] for other, answers in found.items()}
    theirs = {
        o: (vectorizer.transform(_texts(test)) @ known.T).max(axis=1).toarray().ravel() for o, (_, test) in sets.items()
    }
    others = [other for other in sets if other != name]

    def areas(scores):
        each = [
            roc_auc_score([1] * len(scores[name]) + [0] * len(scores[o]), [*scores[name], *scores[o]]) for o in others
        ]
        return f"{np.mean(each):.3f} ({', '.join(f'{area:.3f}' for area in each)})"

    flagged = {other: np.mean([own.unfamiliar for own in answers]) for other, answers in found.items()}
    flags = f"flags {flagged[name]:.1%} of its own, {np.mean([flagged[other] for other in others]):.0%} of theirs"
    return f"{name} against {', '.join(others)}: AUROC", areas(ours), areas(theirs), flags


def _with_flips(rows, seed):
    generator = random.Random(seed)
    names = sorted({label for _, [label] in rows})
    flips = set(generator.sample(range(len(rows)), round(FLIPPED_SHARE * len(rows))))
    rows = [
        (text, [generator.choice([name for name in names if name != label]) if row in flips else label])
        for row, (text, [label]) in enumerate(rows)
    ]
    return rows, flips


def _flips_found(bench, client, training, **settings):
    figures = []
    for seed in SEEDS:
        rows, flips = _with_flips(training, seed)
        dataset = client.upload(bench.write("flipped.txt", fasttext_lines(rows)))
        model = client.train(dataset, "flipped", "classifier", **settings)
        seconds, result = timed(model.evaluate, dataset, "label_errors", limit=len(flips))
        figures.append((len({own["row"] - 1 for own in result["suspects"]} & flips) / len(flips), seconds))
    shares, seconds = np.transpose(figures)
    return f"{spread(shares)}, {seconds.mean():.0f} s"


def _flips_found_by_peer(training):
    """The lowest five-fold probabilities of the given labels, by logistic regression."""
    rows, flips = _with_flips(training, SEEDS[0])
    _, labels = np.unique([label for _, [label] in rows], return_inverse=True)
    features = _tfidf().fit_transform(_texts(rows))
    regression = LogisticRegression(alpha=0.1, max_iter=1000)
    seconds, chances = timed(cross_val_predict, regression, features, labels, method="predict_proba")
    suspects = chances[np.arange(len(rows)), labels].argsort()[: len(flips)]
    return f"{len(flips.intersection(suspects.tolist())) / len(flips):.3f}, {seconds:.0f} s"


def _related_titles(model, table, training, test):
    vectorizer = TfidfVectorizer(sublinear_tf=True).fit(_texts(training))
    ours, static = (own.embed_with_coverage(_texts(test)).vectors for own in (model, table))
    tfidf = vectorizer.transform(_texts(test)).toarray()
    shares = [share_with_a_common_tag(vectors, test) for vectors in (ours, tfidf, static)]
    return (
        "Held-out cooking titles that share a tag",
        f"{shares[0]:.3f}",
        f"TF-IDF {shares[1]:.3f}, WordLlama {shares[2]:.3f}",
    )


def run(bench):
    sets = labelled_sets(bench.data)
    with bench.server() as server:
        client = server.client
        table = client.import_vectors(save_wordllama(bench.scratch / "wordllama"), "table")
        models = {}
        for name, (training, test) in sets.items():
            path = bench.write("train.txt", fasttext_lines(training))
            models[name] = [client.train(path, "task", "classifier", seed=seed) for seed in SEEDS]
            precision = 0.7 if name == "Cooking" else PRECISION
            yield f"{name}: a precision of {precision}", _precision(models[name], test, precision)
            yield "The same, compressed", _precision([client.compress(models[name][0], "task")], test, precision)
        for name in sets:
            yield _foreign(models[name][0], name, sets)
        for name in ("Banking77", "TREC"):
            training, _ = sets[name]
            yield (
                f"{name}: suspects that are flips",
                _flips_found(bench, client, training),
                _flips_found_by_peer(training),
            )
            yield "The same, from WordLlama", _flips_found(bench, client, training, init_from=table)
        yield _related_titles(models["Cooking"][0], table, *sets["Cooking"])
