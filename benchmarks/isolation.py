"""Each route's worst request, and what it does to other callers. Needs Linux."""

import gc
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import orjson

from app import limits
from benchmarks.harness import peak_memory, timed
from nearword import limits as query_limits
from tests.samples import as_file, as_npz, clustered_vectors, topic_lines

HEADINGS = ("Request", "Answer", "Others waited at most", "Growth")
CAP_BYTES = 2_000_000_000
PATIENCE_SECONDS = 20  # then the caller leaves
ROOM = limits.REQUEST_BYTES - 500_000
PLAIN_QUERY = "/v1/models/words/neighbors?word=king"


def _stock(bench, server):
    client = server.client
    client.train(bench.raw, "words", "cbow", epochs=1)
    client.train(bench.raw, "subwords", "cbow", epochs=1, subwords=True)
    client.train(bench.raw, "scorer", "cw", epochs=1, dim=16)
    client.train(
        [{"text": line, "label": at % 1000} for at, line in enumerate(topic_lines(5000))], "sorter", "classifier"
    )
    client.import_vectors(as_npz([f"w{at}" for at in range(200_000)], clustered_vectors(200_000, 300)), "large")
    records = as_file([orjson.dumps({"text": "some words " * 37_000}).decode()] * 1000)
    return client.upload(records, "records.jsonl").id


def _noise(count, length):
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (count, length), np.uint8)
    return [row.tobytes().decode() for row in letters]


def _filling(text):
    """As many of the longest texts as a body holds."""
    text = (text * (query_limits.TEXT_CHARACTERS // len(text) + 1))[: query_limits.TEXT_CHARACTERS]
    return [text] * (ROOM // len(orjson.dumps(text)))


def _requests(bench, records):
    """Yields a name, a path under /v1, and a body or None."""
    prose = _filling(bench.tokenised.read_text()[:1_000_000].encode("ascii", "ignore").decode())
    unknown = _noise(query_limits.BATCH, query_limits.TOKEN_CHARACTERS)
    known = [f"w{at}" for at in range(query_limits.BATCH)]
    joined = [" ".join(unknown[at : at + 3000]) for at in range(0, len(unknown), 3000)]
    for route in ("tokenize", "embed"):
        yield f"`{route}`: prose", f"models/words/{route}", {"texts": prose}
        yield f"`{route}`: combining marks", f"models/words/{route}", {"texts": _filling("\u0301\u0316")}
    yield "`tokenize`: Chinese", "models/words/tokenize", {"texts": _filling("今天的天气很好我们去公园散步")}
    yield "`tokenize`: open tags and dots", "models/words/tokenize", {"texts": _filling("<a a.a-&a")}
    yield "`embed`: one-letter words", "models/words/embed", {"texts": _filling("a ")}
    yield "`embed`: long unknown words, subwords", "models/subwords/embed", {"texts": joined}
    yield "`embed`: 30M numbers", "models/large/embed", {"texts": known}
    yield "`/v1/embeddings`: prose", "embeddings", {"model": "words@1", "input": prose}
    yield "`predict`: prose", "models/sorter/predict", {"texts": [f"t0w0 {text[5:]}" for text in prose]}
    yield "`predict`: 20M labels", "models/sorter/predict", {"texts": ["t0w0"] * query_limits.BATCH, "k": 200}
    yield "`score`: prose", "models/scorer/score", {"texts": prose}
    yield "`vectors`: long unknown words, subwords", "models/subwords/vectors", {"words": unknown}
    yield "`vectors`: words of a million characters", "models/subwords/vectors", {"words": prose}
    yield "`vectors`: 30M numbers", "models/large/vectors", {"words": known}
    pairs = list(zip(unknown[::2], unknown[1::2], strict=True))
    yield "`similarity`: long unknown words", "models/subwords/similarity", {"pairs": pairs}
    yield "`odd-one-out`: prose", "models/subwords/odd-one-out", {"words": prose}
    axis = {"positive": ["good"], "negative": ["bad"], "words": unknown, "k": query_limits.K}
    yield "`axis`: long unknown words", "models/subwords/axis", axis
    for name, model, search in [
        ("3CosMul", "large", {"queries": [{"positive": known[:1000], "method": "mul"}] * 2000}),
        (
            "2M results, exact",
            "large",
            {"queries": [{"word": word} for word in known[:2000]], "k": 1000, "exact": True},
        ),
        ("misspelt words", "words", {"queries": [{"word": word} for word in _noise(query_limits.BATCH, 8)]}),
        ("prose", "words", {"queries": [{"text": text} for text in prose]}),
        ("vectors", "large", {"queries": [{"vector": [0.5] * 300}] * 9000}),
        (
            "word lists",
            "large",
            {"queries": [{"word": "w1"}], "allow": known * 10, "deny": _noise(query_limits.WORD_LIST, 9)},
        ),
        ("empty objects", "words", {"queries": [{}] * (ROOM // 3)}),
        ("550,000 empty objects", "words", {"queries": [{}] * 550_000}),
    ]:
        yield f"`neighbors`: {name}", f"models/{model}/neighbors", search
    yield "`contexts`", "models/subwords/contexts?word=king&k=1000", None
    yield "`vocabulary`: a prefix that nothing has", "models/large/vocabulary?prefix=zz&limit=1000", None
    yield "`map`", "models/large/map?limit=20000", None
    yield "`compare`", "models/words/compare?other=subwords", None
    for format in ("word2vec-text", "npz"):
        yield f"`export`: {format}", f"models/large/export?format={format}", None
    yield "`preview`: records of 400 KB", f"datasets/{records}/preview?rows=1", None
    yield "An upload of 1 GB", "datasets", (b"some words\n" * 100_000 for _ in range(910))
    yield "A job with 500,000 unknown fields", "jobs", {"type": "cbow"} | dict.fromkeys(_noise(500_000, 9), 1)


def _send(url, content):
    """The status, or None if the caller left, and the answer's size."""
    status = None
    size = 0
    deadline = time.monotonic() + PATIENCE_SECONDS
    options = {"content": content, "timeout": PATIENCE_SECONDS}
    with suppress(httpx.TimeoutException), httpx.stream("POST" if content else "GET", url, **options) as answer:
        status = answer.status_code
        for block in answer.iter_raw():
            size += len(block)
            if time.monotonic() > deadline:
                break
    return status, size


def _measure(server, path, body):
    server.stop()
    server.start()  # or memory that an earlier request freed would hide this one's
    server.process.rlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    server.http.get(PLAIN_QUERY).raise_for_status()
    content = orjson.dumps(body) if isinstance(body, dict) else body
    gc.freeze()  # or this process would pause to walk the bodies, and count that as a wait
    slowest = 0
    with ThreadPoolExecutor(1) as pool, peak_memory(server.process.pid) as megabytes:
        sent = pool.submit(timed, _send, f"{server.url}/v1/{path}", content)
        while not sent.done():
            for probe in ("/healthz", PLAIN_QUERY):
                slowest = max(slowest, timed(lambda probe=probe: server.http.get(probe).raise_for_status())[0])
            time.sleep(0.01)
    seconds, (status, size) = sent.result()
    return (
        f"{status} in {seconds:.1f} s, {size / 1e6:,.0f} MB" if status else f"left after {seconds:.0f} s",
        f"{slowest:.2f} s",
        f"{max(megabytes) - megabytes[0]:,.0f} MB",
    )


def run(bench):
    with bench.server() as server:
        records = _stock(bench, server)
        server.settings["workers"] = 0
        for name, path, body in _requests(bench, records):
            yield name, *_measure(server, path, body)
