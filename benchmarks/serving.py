"""Queries beside gensim. Needs wrk."""

import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import numpy as np
from gensim.models import KeyedVectors
from threadpoolctl import threadpool_limits

from benchmarks.harness import CORES, SAME_SETTINGS, median_seconds, ratio, timed
from benchmarks.quality import recall
from tests.servers import answers, free_port, wait_until


def load(url, words_file, seconds=6):
    """Requests per second and the 99th percentile in ms, over 16 connections."""
    script = Path(__file__).with_name("random_words.lua")
    output = subprocess.check_output(
        ["wrk", "--timeout=30s", "-t1", "-c16", f"-d{seconds}s", "-s", script, url, "--", words_file], text=True
    )
    rate, slowest, failed = map(float, output.splitlines()[-1].split())
    assert not failed, output
    return rate, slowest


def _gensim_server(vectors_file, words_file):
    """The best of its ways to use the cores."""
    results = []
    for threads in {1, CORES}:
        url = f"http://127.0.0.1:{(port := free_port())}"
        line = [
            sys.executable,
            "-m",
            "uvicorn",
            "benchmarks.gensim_server:app",
            "--port",
            str(port),
            "--log-level",
            "warning",
        ]
        with subprocess.Popen(
            line, env=os.environ | {"VECTORS": str(vectors_file), "OPENBLAS_NUM_THREADS": str(threads)}
        ) as peer:
            try:
                wait_until(lambda url=url: answers(f"{url}/docs"))
                results += [load(f"{url}/{route}", words_file) for route in ("threads", "loop")]
            finally:
                peer.terminate()
    return max(rate for rate, _ in results), min(slowest for _, slowest in results)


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
        (their_rate, their_slowest) = _gensim_server(vectors_file, words_file)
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
