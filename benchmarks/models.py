"""Counts, the softmax losses, Collobert & Weston, subwords and continued training."""

from collections import Counter

import fasttext
import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from benchmarks.harness import CORES, SAME_SETTINGS, gensim_word2vec, ratio, timed, train_to_first_answer
from benchmarks.quality import correlation, quality


def _scipy_counts(path, window, basis):
    lines = [line.split() for line in path.read_text().splitlines()]
    words = [word for word, count in Counter(word for line in lines for word in line).most_common() if count >= 5]
    rows = {word: row for row, word in enumerate(words)}
    ids = np.array([rows.get(word, -1) for line in lines for word in [*line, *[""] * window]], np.int32)
    counts = sparse.csr_array((len(words), len(words)), dtype=np.float32)
    for distance in range(1, window + 1):
        both = (ids[:-distance] >= 0) & (ids[distance:] >= 0)
        counts += sparse.csr_array(
            (np.ones(both.sum(), np.float32), (ids[:-distance][both], ids[distance:][both])), counts.shape
        )
    counts = (counts + counts.T)[:, :basis].tocoo()
    contexts = counts.sum(axis=0) ** 0.75
    counts.data = np.log(counts.data / counts.sum(axis=1)[counts.row] / (contexts / contexts.sum())[counts.col]).clip(0)
    counts.eliminate_zeros()
    vectors, _, _ = randomized_svd(counts.tocsr(), 100, random_state=1)
    return lambda asked: vectors[[rows[word] for word in asked]]


def _sgemm_rate():
    square = np.random.default_rng(1).random((3000, 3000), np.float32)
    return 2 * 3000**3 / min(timed(np.matmul, square, square)[0] for _ in range(4))


def run(bench):
    corpus = bench.tokenised
    with bench.server() as server:
        seconds, model = train_to_first_answer(server, corpus, type="count")
        counts = model.vocabulary()
        spec = model.info().spec
        words = list(counts)

        def scored(seconds, vectors_of):
            return f"{seconds:.1f} s, quality {quality(bench.data, words, vectors_of):.3f}"

        peer = timed(_scipy_counts, corpus, spec["window"], spec["basis"])
        yield (
            "Counts + SVD, defaults",
            scored(seconds, model.vectors),
            f"SciPy + scikit-learn: {scored(*peer)}",
            ratio(peer[0], seconds),
        )

        settings = SAME_SETTINGS | {"loss": "hierarchical", "epochs": 2}
        (seconds, model) = train_to_first_answer(server, corpus, **settings)
        (peer, theirs) = gensim_word2vec(corpus, **settings)
        yield (
            "Hierarchical softmax, 2 epochs",
            scored(seconds, model.vectors),
            f"gensim: {scored(peer, lambda w: theirs[list(w)])}",
            ratio(peer, seconds),
        )

        yield from _subwords(bench, server, scored)
        yield _full_softmax(bench, server)
        seconds, model = train_to_first_answer(server, corpus, type="cw")
        men = correlation(bench.data, "men", model.vectors, counts.__contains__)
        yield (
            "Collobert & Weston, defaults",
            f"{scored(seconds, model.vectors)}, MEN {men:.3f}",
        )
        seconds, model = train_to_first_answer(server, corpus, type="cbow")
        yield "CBOW, defaults", scored(seconds, model.vectors)
        seconds, model = train_to_first_answer(server, corpus)
        yield "Skip-gram, defaults", scored(seconds, model.vectors)

        lines = (bench.data / "classification" / "cooking.stackexchange.txt").read_text(encoding="utf-8").splitlines()
        questions = [" ".join(word for word in line.split() if not word.startswith("__label__")) for line in lines]
        seconds, continued = train_to_first_answer(server, questions, init_from=model)
        new = [word for word in continued.vocabulary() if word not in counts][:4]
        examples = "; ".join(f"{word}: {', '.join(n.word for n in continued.neighbors(word, 3))}" for word in new)
        yield ("The same, continued on the cooking questions", scored(seconds, continued.vectors), "", examples)


def _subwords(bench, server, scored):
    def with_rare(seconds, vectors_of):
        return f"{scored(seconds, vectors_of)}, Rare Words {correlation(bench.data, 'rare', vectors_of):.3f}"

    settings = SAME_SETTINGS | {
        "subwords": True,
        "epochs": 2,
        "sample": 1e-4,
        "learning_rate": 0.05,
    }  # fastText's last two
    seconds, model = train_to_first_answer(server, bench.tokenised, **settings)
    ours = with_rare(seconds, lambda words: model.vectors(words, missing="nan"))
    peer, theirs = gensim_word2vec(bench.tokenised, **settings)
    yield (
        "Subword skip-gram, 2 epochs",
        ours,
        f"gensim: {with_rare(peer, lambda words: theirs[list(words)])}",
        ratio(peer, seconds),
    )
    peer, native = timed(fasttext.train_unsupervised, str(bench.tokenised), epoch=2, thread=CORES, verbose=0)
    yield (
        "",
        ours,
        f"fastText: {with_rare(peer, lambda words: np.array([native[word] for word in words]))}",
        ratio(peer, seconds),
    )


def _full_softmax(bench, server):
    lines = [line.split() for line in bench.tokenised.read_text()[:8_000_000].splitlines()]
    kept = {word for word, _ in Counter(word for line in lines for word in line).most_common(10_000)}
    lines = [line for line in ([word for word in line if word in kept] for line in lines) if len(line) > 1]
    model = server.client.train(lines, model="softmax", loss="softmax", sample=0, min_count=1, epochs=1)
    [epoch] = server.client.job(model.info().job).history
    rate = 6 * len(kept) * 100 * epoch["words_per_second"]
    peak = _sgemm_rate()
    return (
        "Full softmax, 10,000 words",
        f"{rate / 1e9:.0f} GFLOP/s",
        f"sgemm: {peak / 1e9:.0f} GFLOP/s",
        f"{rate / peak:.0%}",
    )
