"""Queries beside gensim. Needs wrk."""

from urllib.parse import quote

import numpy as np
from gensim.models import KeyedVectors
from threadpoolctl import threadpool_limits

from benchmarks.harness import CORES, SAME_SETTINGS, median_seconds, ratio, timed
from benchmarks.load import load, load_peer
from benchmarks.quality import recall
from tests.servers import wait_until


def gensim_loop_seconds(vectors, words):
    vectors.fill_norms()
    times = []
    for threads in {1, CORES}:
        with threadpool_limits(threads):
            times.append(timed(lambda: [vectors.most_similar(word) for word in words])[0])
    return min(times)


def run(bench):
    random = np.random.default_rng(1)
    with bench.server() as server:
        corpus = server.client.upload(bench.raw)
        model = server.client.train(corpus, model="wiki", **SAME_SETTINGS)
        vectors_file = model.export(bench.scratch / "wiki.bin", "word2vec-binary")
        theirs = KeyedVectors.load_word2vec_format(vectors_file, binary=True)
        words = theirs.index_to_key
        words_file = bench.write("words.txt", (quote(word) + "\n" for word in words))
        url = f"{server.url}/v1/models/wiki/neighbors"
        yield (
            "Recall@10 over the whole vocabulary",
            f"{recall(model, words, theirs.vectors, random.choice(len(words), 3000)):.4f}",
        )

        load(url, words_file, 1)
        (rate, slowest) = load(url, words_file)
        (their_rate, their_slowest) = load_peer("gensim_server", words_file, VECTORS=vectors_file)
        yield ("`GET /neighbors`, requests a second", f"{rate:,.0f}", f"{their_rate:,.0f}", ratio(rate, their_rate))
        yield ("Its 99th percentile", f"{slowest:.1f} ms", f"{their_slowest:.1f} ms", ratio(their_slowest, slowest))

        batches = iter(random.choice(words, (10, 1000)).tolist())
        ours = median_seconds(lambda: model.neighbors_batch(next(batches)), 9)
        peer = gensim_loop_seconds(theirs, next(batches))
        yield (
            "1,000 queries through the SDK",
            f"{1000 * ours:.0f} ms",
            f"in-process loop: {1000 * peer:.0f} ms",
            ratio(peer, ours),
        )
        many = random.choice(words, 100_000).tolist()
        yield ("100,000 vectors through the SDK", f"{median_seconds(lambda: model.vectors(many)):.2f} s")

        job = server.client.submit(type="skipgram", model="busy", dataset=corpus, epochs=1000)
        wait_until(lambda: server.client.job(job).history)
        _, busy = load(url, words_file)
        yield ("The 99th percentile while a job trains", f"{busy:.1f} ms, {ratio(busy, slowest)} idle")
