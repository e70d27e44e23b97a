"""No caller takes the API from the others. `benchmarks/isolation.py` has the times and sizes."""

import json
import resource
import socket
import stat
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import limits
from app.api import bodies
from nearword import Client
from nearword import limits as query_limits
from nearword.client.blocking import finish
from nearword.text.rules import new_tokenizer
from tests.samples import as_npz, clustered_vectors
from tests.servers import Server, transport_of, wait_until

ENDLESS = {"queries": [{"positive": [f"w{number}" for number in range(20)], "method": "mul"}] * 20_000}


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("crowded")) as server:
        server.client.import_vectors(as_npz([f"w{at}" for at in range(30_000)], clustered_vectors(30_000, 32)), "m")
        yield server


def connect(server):
    return socket.create_connection(("127.0.0.1", httpx.URL(server.url).port), timeout=30)


def send(server, path, body):
    """Send a request, and leave its answer unread."""
    connection = connect(server)
    content = orjson.dumps(body)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(content)}\r\n\r\n"
    connection.sendall(head.encode() + content)
    return connection


def is_idle(server):
    return server.process.cpu_percent(0.3) < 20


def test_endless_headers_are_refused(crowded):
    with connect(crowded) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\n" + b"X-Filler: 0123456789\r\n" * 3500)
        assert connection.recv(100).startswith(b"HTTP/1.1 431")
    assert crowded.http.get("/healthz", headers={"Cookie": "x" * 60_000}).status_code == 200


def test_silent_sockets_give_way_and_time_out(crowded):
    before = crowded.process.rlimit(resource.RLIMIT_NOFILE)
    crowded.process.rlimit(resource.RLIMIT_NOFILE, (500, before[1]))
    try:
        with ExitStack() as stack:
            silent = [stack.enter_context(connect(crowded)) for _ in range(600)]
            assert Client(crowded.url, retries=0).model("m").neighbors("w1")
            assert [silent[0].recv(12), silent[-1].recv(12)] == [b"HTTP/1.1 503", b"HTTP/1.1 408"]
    finally:
        crowded.process.rlimit(resource.RLIMIT_NOFILE, before)


def test_heavy_requests_wait_in_a_bounded_queue_and_stop_with_their_callers(crowded):
    heavy = {"queries": ENDLESS["queries"][:1300]}  # a small body, and a long search
    path = "/v1/models/m/neighbors"

    def refusals():
        return crowded.log.read_text().count('"status": 429')

    with ThreadPoolExecutor(1) as pool, ExitStack() as callers:
        earlier = refusals()
        for _ in range(limits.HEAVY_REQUESTS + 10):
            callers.enter_context(send(crowded, path, heavy))
        wait_until(lambda: refusals() > earlier)  # the queue is full, so the next request cannot take a place in it
        moderate = {"queries": heavy["queries"][:100]}
        refusal = wait_until(lambda: (answer := crowded.http.post(path, json=moderate)).is_error and [answer])[0]
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
        assert crowded.client.jobs() and crowded.client.model("m").neighbors("w1", min_count=0)
        refused = refusals()
        patient = pool.submit(finish, transport_of(crowded.client).post(path, moderate))
        wait_until(lambda: refusals() > refused)
        callers.close()
        assert len(json.loads(patient.result())["results"]) == 100
    with send(crowded, path, ENDLESS):
        wait_until(lambda: not is_idle(crowded))
    wait_until(lambda: is_idle(crowded), 10)  # the whole search would take minutes


def test_announced_bodies_cost_nothing_and_unread_answers_are_bounded(crowded):
    path = "/v1/models/m/vectors"
    words = {"words": ["w1"] * query_limits.BATCH}
    with ExitStack() as callers:
        for _ in range(3):
            head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {limits.REQUEST_BYTES}\r\n\r\n{{"
            callers.enter_context(connect(crowded)).sendall(head.encode())
        statuses = [callers.enter_context(send(crowded, path, words)).recv(12)[-3:] for _ in range(18)]
        assert (statuses[0], statuses[-1]) == (b"200", b"429") and crowded.client.model("m").vectors(["w1"]).any()
    wait_until(lambda: crowded.http.post(path, json=words).is_success)


def test_bodies_that_would_swell_are_refused_before_they_are_parsed(crowded):
    answer = crowded.http.post("/v1/models/m/neighbors", content=b'{"queries":[' + b"{}," * 2_000_000 + b"{}]}")
    assert answer.status_code == 413 and "values" in answer.text
    assert crowded.http.post("/v1/models/m/tokenize", json={"texts": ['{},"\\' * 100_000] * 20}).status_code == 200


@given(st.lists(st.text('ab,:[{"\\'), min_size=1))
def test_marks_inside_strings_are_not_counted_as_values(texts):
    assert bodies._count_values(orjson.dumps(texts)) == bodies._count_values(orjson.dumps([""] * len(texts)))


def test_long_runs_of_combining_marks_are_never_sorted_whole(monkeypatch):
    """Sorting them takes quadratic time."""
    longest = []
    normalize = unicodedata.normalize
    monkeypatch.setattr(unicodedata, "normalize", lambda form, text: longest.append(len(text)) or normalize(form, text))
    assert "word" in new_tokenizer().tokenize("a" + "\u0301\u0316" * 20_000 + " word")
    assert 0 < max(longest) < 1000


def test_event_streams_share_one_query(crowded):
    client = crowded.client
    job = client.submit(type="cbow", model="endless", dataset=client.upload(b"a b c d\n" * 20_000), epochs=10_000)
    waiting = client.submit(type="cbow", model="waiting", dataset=job.spec["dataset"])
    with ExitStack() as stack:
        streams = []
        for _ in range(200):  # each asks at once, since a silent socket times out
            streams.append(stream := stack.enter_context(connect(crowded)))
            stream.sendall(f"GET /v1/jobs/{waiting.id}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert stream.recv(12) == b"HTTP/1.1 200"
        wait_until(lambda: crowded.process.cpu_percent(0.5) < 10, 10)
        client.cancel(waiting), client.cancel(job)
        for stream in streams:
            assert any(b"cancelled" in line for line in stream.makefile("rb"))


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For"])
def test_without_keys_nothing_comes_through_a_proxy(crowded, header):
    for path in ("/v1/jobs", "/v1/models/m/neighbors?word=w1"):
        answer = crowded.http.get(path, headers={header: "for=192.0.2.1"})
        assert (answer.status_code, answer.json()["error"]["code"]) == (403, "proxied_without_key")


def test_a_data_folder_that_others_can_read_shows_them_nothing(crowded):
    for path in crowded.data_dir.iterdir():
        assert path.name == "reserve" or path.suffix == ".lock" or not stat.S_IMODE(path.stat().st_mode) & 0o077, path
