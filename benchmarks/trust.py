"""Whether probabilities come true, and whether subwords cost a small corpus anything. Means are over 5 seeds."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.labelled import cooking, fasttext_lines, labelled_sets, share_with_a_common_tag, ten_of_each

SEEDS = range(1, 6)


def _error(chances, right):
    bins = np.minimum(9, (10 * chances).astype(int))
    return np.abs(np.bincount(bins, chances - right)).sum() / len(chances)


def _figures(labels, chances, test):
    """Accuracy, the calibration error, and the error that these chances would show if each were exactly true."""
    right = np.array([label in true for label, (_, true) in zip(labels, test, strict=True)])
    draws = np.random.default_rng(0).random((200, len(chances))) < chances
    return right.mean(), _error(chances, right), np.mean([_error(chances, drawn) for drawn in draws])


def _ours(bench, client, training, test, seed):
    model = client.train(bench.write("train.txt", fasttext_lines(training)), "trust", "classifier", seed=seed)
    firsts = [found.labels[0] if found.labels else (None, 0.0) for found in model.predict([text for text, _ in test])]
    labels, chances = zip(*firsts, strict=True)
    return _figures(labels, np.array(chances), test)


def _peer(training, test):
    features = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    model = make_pipeline(features, CalibratedClassifierCV(LinearSVC(), method="temperature", ensemble=False))
    model.fit([text for text, _ in training], [label for _, [label] in training])
    chances = model.predict_proba([text for text, _ in test])
    return _figures(model.classes_[chances.argmax(axis=1)], chances.max(axis=1), test)


def _calibration(bench, client, name, samples, test):
    accuracy, error, floor = np.mean([_ours(bench, client, rows, test, seed) for seed, rows in samples.items()], axis=0)
    ours = f"error {error:.3f} (chance alone: {floor:.3f}), accuracy {accuracy:.3f}"
    if any(len(labels) > 1 for _, labels in test):
        return name, ours
    distinct = {id(rows): rows for rows in samples.values()}.values()
    accuracy, error, _ = np.mean([_peer(rows, test) for rows in distinct], axis=0)
    return name, ours, f"error {error:.3f}, accuracy {accuracy:.3f}"


def run(bench):
    with bench.server() as server:
        client = server.client
        sets = labelled_sets(bench.data)
        for name, (training, test) in sets.items():
            yield _calibration(bench, client, name, dict.fromkeys(SEEDS, training), test)
        for name in ("TREC", "SST-2", "Banking77"):
            training, test = sets[name]
            samples = {seed: ten_of_each(training, seed) for seed in SEEDS}
            yield _calibration(bench, client, f"{name}, ten examples a class", samples, test)
        rows = cooking(bench.data)
        texts = [text for text, _ in rows]
        titles = client.upload(texts)
        for kind in ("skipgram", "cbow"):
            models = [
                [client.train(titles, "titles", kind, subwords=on, seed=s) for s in SEEDS] for on in (True, False)
            ]
            shares = [
                np.mean([share_with_a_common_tag(model.embed_with_coverage(texts).vectors, rows) for model in seeds])
                for seeds in models
            ]
            yield f"Cooking titles that share a tag, {kind}", f"subwords {shares[0]:.3f}, plain {shares[1]:.3f}"
