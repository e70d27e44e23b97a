import re

import httpx
import pytest

from nearword import Client
from tests.samples import topic_lines, topic_of
from tests.servers import Server, command, wait_until

PUBLIC = {"/healthz", "/readyz"}
CHANGING = {
    ("POST", "/v1/datasets"),
    ("DELETE", "/v1/datasets/{id}"),
    ("GET", "/v1/datasets/{id}/content"),  # it changes nothing, but gives a whole upload
    ("POST", "/v1/jobs"),
    ("POST", "/v1/jobs/check"),  # it changes nothing, but so a read-only key is refused before its upload
    ("POST", "/v1/jobs/{id}/cancel"),
    ("POST", "/v1/models/{ref}/promote"),
    ("DELETE", "/v1/models/{ref}"),
}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("locked"), workers=0, api_processes=2) as server:
        server.keys = {
            name: command("keys", "create", name, *options, data_dir=server.data_dir).stdout.strip()
            for name, options in (("reader", ["--read-only"]), ("writer", []))
        }
        yield server


def status(server, method, path, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return server.http.request(method, re.sub(r"{\w+}", "x", path), headers=headers).status_code


def test_every_route_checks_its_key(locked):
    routes = [
        (method.upper(), path)
        for path, methods in locked.http.get("/openapi.json").json()["paths"].items()
        for method in methods
    ]
    assert len(routes) > 25 and set(routes) >= CHANGING
    for method, path in [*routes, ("GET", "/v1/models/{ref}/neighbors?word=a")]:
        found = [
            status(locked, method, path, key)
            for key in (None, "nw_wrong", locked.keys["reader"], locked.keys["writer"])
        ]
        assert found[:2] == ([200, 200] if path in PUBLIC else [401, 401]), (method, path)
        assert (found[2] == 403) == ((method, path) in CHANGING) and found[3] not in (401, 403), (method, path)
    assert [
        status(locked, "GET", path) for path in ("/", "/docs", "/static/main.js", "/static/%2e%2e/settings.py")
    ] == [200, 200, 200, 404]


def test_metrics_add_up_over_processes_and_logs_carry_request_ids(locked):
    headers = {"Authorization": f"Bearer {locked.keys['reader']}", "Connection": "close", "X-Request-ID": "trace-7"}
    for _ in range(20):
        assert locked.http.get("/v1/jobs?limit=0", headers=headers).headers["X-Request-ID"] == "trace-7"
    wait_until(lambda: locked.log.read_text().count('"request": "trace-7", "method": "GET", "path": "/v1/jobs"') == 20)
    for _ in range(5):
        metrics = locked.http.get("/metrics", headers=headers).text
        assert 'nearword_request_seconds_count{method="GET",route="/v1/jobs",status="422"} 20.0' in metrics
    assert 'nearword_jobs{state="queued"} 0.0' in metrics


def test_keys_are_stored_hashed_and_revoking_the_last_keeps_the_server_locked(locked):
    stored = b"".join(path.read_bytes() for path in locked.data_dir.glob("catalog.sqlite*"))
    assert locked.keys["writer"].encode() not in stored
    for line in command("keys", "list", data_dir=locked.data_dir).stdout.splitlines():
        command("keys", "revoke", line.split()[0], data_dir=locked.data_dir)
    assert [status(locked, "GET", "/v1/jobs", key) for key in (None, *locked.keys.values())] == [401] * 3


def test_no_key_means_no_listening_beyond_loopback(tmp_path):
    done = command("serve", "--host", "0.0.0.0", "--port", 0, data_dir=tmp_path)
    assert done.returncode == 1 and "nearword keys create" in done.stderr


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, True),
        ({"Host": "[::1]:9"}, True),
        ({"Host": "rebound.example"}, False),
        ({"Host": "127.0.0.1.example"}, False),
        ({"Origin": "https://page.example"}, False),
        ({"Origin": "http://127.0.0.1:1"}, False),
        ({"Origin": "null"}, False),
    ],
)
def test_without_keys_a_web_page_cannot_drive_it(server, headers, allowed):
    assert httpx.get(f"{server.url}/v1/jobs", headers=headers).status_code == (200 if allowed else 403)


def test_only_a_key_that_may_download_a_dataset_sees_its_suspects(locked):
    rows = [*((line, topic_of(line)) for line in topic_lines(60, 4, topics=2, words=4)), ("t0w0 t0w1 private", "t1")]
    keys = (
        command("keys", "create", "judge", *own, data_dir=locked.data_dir).stdout.strip()
        for own in ([], ["--read-only"])
    )
    with Client(locked.url, next(keys)) as writer, Client(locked.url, next(keys)) as reader:
        with locked.worker("judge"):
            model = writer.train(rows, "judged", "classifier", epochs=1, dim=8)
            job = writer.wait(writer.submit(type="evaluate", model=model, task="label_errors", dataset=rows))
        assert job.result["suspects"][0]["text"] == "t0w0 t0w1 private"
        assert reader.job(job).result["suspect_count"] == model.info().evaluations[0]["suspect_count"] == 1
        assert "private" not in repr([reader.job(job), reader.wait(job), reader.jobs(), reader.models(), model.info()])
