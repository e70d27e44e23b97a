"""What the benchmarks share."""

import itertools
import lzma
import os
import platform
import re
import statistics
import threading
import time
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from nearword.text.rules import new_tokenizer
from tests.servers import Server
from workers.machine import allowed_cores

CORES = allowed_cores()
SAME_SETTINGS = {
    "dim": 100,
    "window": 5,
    "negative": 5,
    "sample": 1e-3,
    "min_count": 5,
    "epochs": 5,
    "learning_rate": 0.025,
}


def hardware():
    info = Path("/proc/cpuinfo").read_text() if os.path.exists("/proc/cpuinfo") else ""
    name = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else platform.machine()
    processor = name[1] if name else "unnamed processor"
    return f"{CORES} cores of an {processor} ({vectors}), Python {platform.python_version()}"


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - started, result


def median_seconds(function, times=5):
    return statistics.median(timed(function)[0] for _ in range(times))


def ratio(larger, smaller):
    return f"{larger / smaller:.1f}×"


def spread(values):
    values = list(map(float, values))
    return f"{statistics.mean(values):.3f} ± {statistics.pstdev(values):.3f}"


def private_megabytes(pid, figure="RssAnon"):
    """By default, memory that is this process's alone: not files, which the system shares and can drop."""
    return int(re.search(rf"{figure}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


@contextmanager
def peak_memory(pid, figure="RssAnon"):
    samples = [private_megabytes(pid, figure)]
    done = threading.Event()

    def watch():
        with suppress(OSError, TypeError):  # a runner that grew large is replaced after its job
            while not done.wait(0.02):
                samples.append(private_megabytes(pid, figure))

    threading.Thread(target=watch).start()
    try:
        yield samples
    finally:
        done.set()


def gensim_word2vec(path, type="skipgram", threads=CORES, training_only=False, **settings):
    from gensim.models import FastText, Word2Vec

    names = {"dim": "vector_size", "learning_rate": "alpha"}
    options = {names.get(name, name): value for name, value in settings.items()}
    if options.pop("loss", None) == "hierarchical":
        options |= {"hs": 1, "negative": 0}
    kind = FastText if options.pop("subwords", False) else Word2Vec
    if training_only:
        model = kind(sg=int(type == "skipgram"), workers=threads, **options)
        model.build_vocab(corpus_file=str(path))
        return timed(model.train, corpus_file=str(path), total_words=model.corpus_total_words, epochs=model.epochs)
    return timed(lambda: kind(corpus_file=str(path), sg=int(type == "skipgram"), workers=threads, **options).wv)


def train_to_first_answer(server, data, **spec):
    """From submission, on a new upload so that no tokens are cached, to the first neighbour query."""
    dataset = server.client.upload(data)

    def run():
        model = server.client.train(dataset, model="bench", **spec)
        model.neighbors(next(iter(model.vocabulary(limit=1))))
        return model

    return timed(run)


class Bench:
    def __init__(self, data, scratch):
        self.data = data
        self.scratch = scratch
        self._servers = itertools.count()
        self.raw = data / "wikipedia.txt.xz"

    def server(self, **settings):
        return Server(self.scratch / f"server-{next(self._servers)}", **settings).warmed()

    def write(self, name, lines):
        with (self.scratch / name).open("w", encoding="utf-8") as file:
            file.writelines(lines)
        return self.scratch / name

    @cached_property
    def tokenised(self):
        """The Wikipedia corpus as both sides get it."""
        with lzma.open(self.raw, "rt", encoding="utf-8") as lines:
            return self.write("tokens.txt", (" ".join(new_tokenizer().tokenize(line)) + "\n" for line in lines))

    def repeated(self, path, times):
        return self.write(f"{times}x-{path.name}", itertools.repeat(path.read_text(encoding="utf-8"), times))
