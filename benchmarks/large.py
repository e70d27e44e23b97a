"""Large imports, and a model of two million words."""

import http.client

import numpy as np
from gensim.models import KeyedVectors

from benchmarks.harness import median_seconds, private_megabytes, ratio, timed
from benchmarks.load import load
from benchmarks.quality import recall
from benchmarks.serving import gensim_loop_seconds
from tests.servers import Server


def _like(real, count):
    """Each is a real vector, drawn partly to another and blurred as much as the real ones vary."""
    random = np.random.default_rng(1)
    spread = real.std(axis=0)
    vectors = np.empty((count, real.shape[1]), np.float32)
    for start in range(0, count, 100_000):
        first, second = real[random.integers(len(real), size=(2, 100_000))]
        vectors[start : start + 100_000] = (
            first + 0.3 * second + 0.5 * spread * random.standard_normal(first.shape, np.float32)
        )
    return vectors


def _first_answer(server, dataset, name):
    model = server.client.import_vectors(dataset, model=name)
    model.neighbors("w1")
    return model


def run(bench):
    random = np.random.default_rng(2)
    words = [f"w{number}" for number in range(2_000_000)]
    with bench.server() as server:
        real = server.client.train(bench.raw, model="real", dim=300, epochs=3)
        vectors = _like(real.vectors(real.vocabulary()), len(words))
        layout = "%s" + " %.5f" * 300 + "\n"
        text = bench.write(
            "vectors.vec", ["400000 300\n", *(layout % (words[at], *vectors[at].tolist()) for at in range(400_000))]
        )
        seconds, model = timed(_first_answer, server, server.client.upload(text), "text")
        parsing = server.client.job(model.info().job).result["parse_seconds"]
        peer, _ = timed(KeyedVectors.load_word2vec_format, text)
        yield ("Parsing a 400,000 × 300 text file", f"{parsing:.1f} s", f"{peer:.1f} s", ratio(peer, parsing))
        yield ("The same, until it is indexed and answering", f"{seconds:.1f} s", f"{peer:.1f} s", ratio(peer, seconds))

        np.savez(bench.scratch / "vectors.npz", words=words, vectors=vectors)
        seconds, model = timed(_first_answer, server, server.client.upload(bench.scratch / "vectors.npz"), "large")
        yield "Importing and indexing 2,000,000 × 300", f"{seconds:.0f} s"
        yield ("Its recall@10", f"{recall(model, words, vectors, random.choice(len(words), 500)):.4f}")
        theirs = KeyedVectors(300)
        theirs.index_to_key = words
        theirs.key_to_index = {word: at for at, word in enumerate(words)}
        theirs.vectors = vectors
        asked = iter(words[at] for at in random.choice(len(words), 5020))
        peer = gensim_loop_seconds(theirs, [next(asked) for _ in range(20)]) / 20
        connection = http.client.HTTPConnection(server.url.removeprefix("http://"))

        def by_http():
            connection.request("GET", f"/v1/models/large/neighbors?word={next(asked)}")
            assert (response := connection.getresponse()).status == 200 and response.read()

        for name, ask in (("by HTTP", by_http), ("through the SDK", lambda: model.neighbors(next(asked)))):
            ours = median_seconds(ask, 1000)
            yield (
                f"One query, {name}",
                f"{1000 * ours:.2f} ms",
                f"in-process: {1000 * peer:.0f} ms",
                ratio(peer, ours),
            )
        rate, _ = load(f"{server.url}/v1/models/large/neighbors", bench.write("words.txt", (f"{w}\n" for w in words)))
        yield ("Single queries a second, over 16 connections", f"{rate:,.0f}", f"{1 / peer:.0f}", ratio(rate, 1 / peer))

        with Server(bench.scratch / "second", data_dir=server.data_dir, workers=0) as second:
            model = second.client.model("large")
            yield ("A new API process's first answer after readiness", f"{timed(model.neighbors, 'w2')[0]:.2f} s")
            for word in asked:
                model.neighbors(word)
            yield ("Its private memory after 3,000 queries", f"{private_megabytes(second.process.pid):.0f} MB")
