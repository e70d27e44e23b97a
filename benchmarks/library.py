"""Loaded models beside fastText and gensim in the same process, and compressed ones beside their sources."""

import subprocess
import sys
import warnings

import fasttext
import numpy as np
from gensim.models import KeyedVectors

import nearword
from benchmarks.harness import CORES, median_seconds, timed
from benchmarks.labelled import fasttext_lines, labelled_sets
from benchmarks.quality import correlation, quality
from nearword.text.rules import new_tokenizer

SINGLE_CALLS = 300
FIRST_PREDICTION = "import sys, nearword; nearword.load(sys.argv[1]).predict(['a first text'])"


def microseconds(function, calls):
    function()
    return 1e6 * median_seconds(function, 9) / calls


def compared(name, ours, peer):
    return name, f"{ours:.1f} µs", f"{peer:.1f} µs", f"{peer / ours:.2f}×"


def megabytes(path):
    return f"{path.stat().st_size / 1e6:.2f} MB"


def _classifier(bench, client, name, training, test):
    """fastText does not tokenise, so it gets nearword's tokens, made before its clock starts."""

    def tokenised(text):
        return " ".join(new_tokenizer().tokenize(text))

    def for_fasttext(file_name, rows):
        return str(bench.write(file_name, fasttext_lines((tokenised(text), labels) for text, labels in rows)))

    def accuracy(model):
        firsts = [prediction.labels and prediction.labels[0].label for prediction in model.predict(texts)]
        return np.mean([first in labels for first, (_, labels) in zip(firsts, test, strict=True)])

    texts = [text for text, _ in test]
    tokens = list(map(tokenised, texts))
    trained = client.train(bench.write("train.txt", fasttext_lines(training)), "task", "classifier")
    whole = trained.export(bench.scratch)
    small = client.compress(trained, "task").export(bench.scratch)
    ours = nearword.load(whole)
    their_training = for_fasttext("theirs.txt", training)
    their_test = for_fasttext("test.txt", test)
    theirs = fasttext.train_supervised(their_training, lr=1.0, epoch=25, wordNgrams=2, thread=CORES, verbose=0)
    yield compared(
        f"{name}: a text in a batch",
        microseconds(lambda: ours.predict(texts), len(texts)),
        microseconds(lambda: theirs.predict(tokens), len(texts)),
    )
    yield compared(
        f"{name}: a text alone",
        microseconds(lambda: [ours.predict([text]) for text in texts[:SINGLE_CALLS]], SINGLE_CALLS),
        microseconds(lambda: [theirs.predict([text]) for text in tokens[:SINGLE_CALLS]], SINGLE_CALLS),
    )
    start = median_seconds(lambda: subprocess.run([sys.executable, "-c", FIRST_PREDICTION, whole], check=True))
    yield f"{name}: Python's start to a first prediction", f"{start:.2f} s"
    their_score = theirs.test(their_test)[1]
    theirs.quantize(input=their_training, cutoff=20_000, retrain=True, qnorm=True, epoch=25, lr=1.0, verbose=0)
    theirs.save_model(str(quantized := bench.scratch / "theirs.ftz"))
    yield (
        f"{name}: compressed",
        f"{megabytes(whole)} to {megabytes(small)}, {accuracy(ours):.4f} to {accuracy(nearword.load(small)):.4f}",
        f"{megabytes(quantized)}, {their_score:.4f} to {theirs.test(their_test)[1]:.4f}",
    )


def _word_vectors(bench, client, name, **spec):
    trained = client.train(bench.raw, "wiki", **spec)
    seconds, compressed = timed(client.compress, trained, "wiki")
    paths = [model.export(bench.scratch) for model in (trained, compressed)]
    whole, small = models = list(map(nearword.load, paths))
    words = list(whole)
    before, after = (quality(bench.data, words, model.vectors) for model in models)
    share = paths[0].stat().st_size / paths[1].stat().st_size
    sizes = f"{megabytes(paths[0])} to {megabytes(paths[1])} (1/{share:.1f})"
    yield f"Wikipedia, {name}: compressed", f"{sizes}, quality {before:.4f} to {after:.4f}, in {seconds:.0f} s"
    if spec:
        rare = [correlation(bench.data, "rare", lambda asked: model.vectors(asked, "nan")) for model in models]
        yield "Its Rare Words score, with the unseen words", "{:.4f} to {:.4f}".format(*rare)
        return
    theirs = KeyedVectors(100)
    theirs.add_vectors(words, whole[words])
    asked = np.random.default_rng(0).choice(words, SINGLE_CALLS).tolist()
    peer = microseconds(lambda: list(map(theirs.most_similar, asked)), len(asked))
    for label, model in (("A word's neighbours", whole), ("The same, compressed", small)):
        yield compared(label, microseconds(lambda: list(map(model.neighbors, asked)), len(asked)), peer)
    scanning = microseconds(lambda: [whole.neighbors(word, exact=True) for word in asked], len(asked))
    yield compared("The same by a scan, as without FAISS", scanning, peer)


def run(bench):
    with bench.server() as server, warnings.catch_warnings(action="ignore", category=nearword.VocabularyWarning):
        for name, (training, test) in labelled_sets(bench.data).items():
            yield from _classifier(bench, server.client, name, training, test)
        yield from _word_vectors(bench, server.client, "plain")
        yield from _word_vectors(bench, server.client, "subwords", subwords=True)
