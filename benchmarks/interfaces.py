"""Inputs that nothing was tuned on, and each query through each interface."""

import http.client
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors
from icu4py.breakers import WordBreaker

from benchmarks.harness import SAME_SETTINGS, gensim_word2vec, median_seconds, ratio, timed, train_to_first_answer
from tests.servers import Server, wait_until

NEARWORD = Path(sys.executable).with_name("nearword")
_CHINESE = (
    "我们 学生 喜欢 学习 语言 城市 历史 政府 经济 发展 文化 社会 国家 世界 问题 时间 工作 研究 技术 市场 的 在 和 了 是"
)


def _odd_corpora(bench):
    lines = bench.tokenised.read_text().splitlines()[::5]
    tokens = " ".join(lines).split()
    random = np.random.default_rng(1)
    usual = bench.write("usual.txt", (line + "\n" for line in lines))
    yield (
        "3-token lines",
        bench.write("short.txt", (" ".join(tokens[at : at + 3]) + "\n" for at in range(0, len(tokens), 3))),
        {},
    )
    yield "16 dimensions", usual, {"dim": 16}
    yield "512 dimensions", usual, {"dim": 512}
    ids = random.permutation(np.concatenate([np.arange(10**6), random.zipf(1.2, 3 * 10**6) % 10**6])).reshape(-1, 50)
    yield (
        "A million words",
        bench.write("million.txt", (" ".join(map(str, row)) + "\n" for row in ids.tolist())),
        {"min_count": 1},
    )
    sentences = random.choice(_CHINESE.split(), (100_000, 20)).tolist()
    yield (
        "Chinese (made up), with its segmentation",
        bench.write("chinese.txt", ("".join(words) + "。\n" for words in sentences)),
        {},
    )


def _jobs(bench, server):
    for name, path, change in _odd_corpora(bench):
        settings = SAME_SETTINGS | change | {"epochs": 2}
        before = 0
        seconds, _ = train_to_first_answer(server, path, **settings)
        if name.startswith("Chinese"):
            before, path = timed(
                bench.write,
                "split.txt",
                (" ".join(WordBreaker(line, "")) + "\n" for line in path.read_text().splitlines()),
            )
        peer = before + gensim_word2vec(path, **settings)[0]
        yield (f"Skip-gram, 2 epochs: {name}", f"{seconds:.1f} s", f"{peer:.1f} s", ratio(peer, seconds))


def _queries(bench, server):
    model = server.client.train(bench.tokenised, model="wiki", type="cbow", epochs=2)
    theirs = KeyedVectors.load_word2vec_format(model.export(bench.scratch / "wiki.bin", "word2vec-binary"), binary=True)
    questions = bench.data / "analogy" / "questions-words.txt"
    pairs = bench.data / "similarity" / "EN-MEN-TR-3k.txt"
    texts = bench.tokenised.read_text()[:3_000_000].splitlines()[:5000]
    for name, ours, peer in [
        (
            "Analogy evaluation, both methods",
            lambda: model.evaluate(questions, "analogy"),
            lambda: theirs.evaluate_word_analogies(questions),
        ),
        (
            "Similarity evaluation",
            lambda: model.evaluate(pairs, "similarity"),
            lambda: theirs.evaluate_word_pairs(pairs),
        ),
        (
            "Text export",
            lambda: model.export(bench.scratch / "a.vec"),
            lambda: theirs.save_word2vec_format(bench.scratch / "b.vec"),
        ),
        (
            "Embedding 5,000 paragraphs",
            lambda: model.embed(texts, "nan"),
            lambda: [theirs.get_mean_vector(text.split() or ["a"]) for text in texts],
        ),
    ]:
        seconds = median_seconds(ours, 3)
        their_seconds = timed(peer)[0]
        yield name, f"{seconds:.2f} s", f"{their_seconds:.2f} s", ratio(their_seconds, seconds)

    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    analogy = {"positive": ["king", "woman"], "negative": ["man"]}

    def call(route, body):
        connection.request("POST" if body else "GET", f"/v1/models/wiki/{route}", body and json.dumps(body))
        assert (response := connection.getresponse()).status == 200 and response.read()

    for name, route, body, sdk, line in [
        ("Neighbours", "neighbors?word=paris", None, lambda: model.neighbors("paris"), "neighbors wiki paris"),
        (
            "An analogy",
            "neighbors",
            {"queries": [analogy]},
            lambda: model.neighbors(**analogy),
            "neighbors wiki king woman --minus man",
        ),
        ("A vector", "vectors", {"words": ["paris"]}, lambda: model.vectors(["paris"]), "vectors wiki paris"),
        (
            "A similarity",
            "similarity",
            {"pairs": [["cat", "dog"]]},
            lambda: model.similarity("cat", "dog"),
            "similarity wiki cat dog",
        ),
        ("A text's vector", "embed", {"texts": ["cats"]}, lambda: model.embed(["cats"]), "embed wiki cats"),
        ("Contexts", "contexts?word=paris", None, lambda: model.contexts("paris"), "contexts wiki paris"),
    ]:
        times = (
            median_seconds(lambda: call(route, body), 200),
            median_seconds(sdk, 200),
            _command_seconds(*line.split(), "--url", server.url),
        )
        yield (name, "HTTP {:.2f} ms, SDK {:.2f} ms, command {:.0f} ms".format(*(1000 * seconds for seconds in times)))
    yield "The map of 10,000 words", f"{median_seconds(lambda: model.map(limit=10_000), 3):.2f} s"


def _cancelling_seconds(bench, server):
    job = server.client.submit(type="skipgram", model="never", dataset=bench.tokenised, epochs=1000)
    wait_until(lambda: server.client.job(job).history)
    [runner] = server.runners()
    return timed(lambda: server.client.cancel(job) and wait_until(lambda: not runner.is_running()))[0]


def _command_seconds(*arguments):
    return median_seconds(lambda: subprocess.check_output([NEARWORD, *arguments]), 3)


def run(bench):
    with bench.server() as server:
        yield from _jobs(bench, server)
        yield from _queries(bench, server)
        yield "Cancelling a job, until its process is gone", f"{_cancelling_seconds(bench, server):.2f} s"
    yield "`nearword --help`", f"{_command_seconds('--help'):.2f} s"
    for name, folder in (("a new", bench.scratch / "new"), ("an existing", server.data_dir.parent)):
        seconds, started = timed(Server, folder)
        started.stop()
        yield f"Ready, on {name} data folder", f"{seconds:.2f} s"
