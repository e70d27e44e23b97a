"""Skip-gram and CBOW beside gensim."""

import numpy as np

from benchmarks.harness import SAME_SETTINGS, gensim_word2vec, ratio, train_to_first_answer
from benchmarks.quality import quality, recall

WIDE = SAME_SETTINGS | {"dim": 300, "window": 10, "negative": 15, "epochs": 1}


def run(bench):
    with bench.server() as server:

        def beside(name, peer, data, runs=3, **spec):
            their_seconds, theirs = peer
            results = sorted((train_to_first_answer(server, data, **spec) for _ in range(runs)), key=lambda r: r[0])
            seconds, model = results[runs // 2]
            scores = [quality(bench.data, theirs.index_to_key, of) for of in (model.vectors, lambda w: theirs[list(w)])]
            return (
                name,
                f"{seconds:.1f} s, quality {scores[0]:.3f}",
                f"{their_seconds:.1f} s, quality {scores[1]:.3f}",
                ratio(their_seconds, seconds),
            ), model

        skipgram = gensim_word2vec(bench.tokenised, **SAME_SETTINGS)  # which are also gensim's defaults
        row, model = beside("Skip-gram", skipgram, bench.tokenised, **SAME_SETTINGS)
        yield row
        yield beside("Skip-gram, from the raw .xz file", skipgram, bench.raw, 1, **SAME_SETTINGS)[0]
        yield beside("Skip-gram, each with its defaults", skipgram, bench.tokenised, 1)[0]
        cbow = gensim_word2vec(bench.tokenised, "cbow", **SAME_SETTINGS)
        yield beside("CBOW", cbow, bench.tokenised, type="cbow", **SAME_SETTINGS)[0]
        wide = gensim_word2vec(bench.tokenised, **WIDE)
        yield beside("Skip-gram, dim 300, window 10, 15 negatives, 1 epoch", wide, bench.tokenised, 1, **WIDE)[0]

        words = list(model.vocabulary())
        vectors = model.vectors(words)
        everything = np.arange(len(words))
        samples = (everything[:2000], np.random.default_rng(1).choice(everything, 2000), everything[-2000:])
        found = " / ".join(f"{recall(model, words, vectors, rows):.4f}" for rows in samples)
        yield "Recall@10 of the commonest / any / the rarest 2,000 words", found
        small = bench.tokenised.read_text()[-100_000:].encode()
        yield "A 100 KB corpus, defaults", f"{train_to_first_answer(server, small)[0]:.2f} s"
