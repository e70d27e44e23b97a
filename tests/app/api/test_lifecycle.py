"""Datasets, jobs and versions, through the SDK and a real server and worker."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from nearword import Conflict, InvalidRequest, JobFailed, NotFound
from nearword.client.blocking import finish
from tests.samples import SHOP_COLUMNS, as_file, shop_rows, topic_lines, topic_of
from tests.servers import Server, transport_of, wait_until

ENDLESS = {"type": "skipgram", "epochs": 10_000, "dim": 500, "sample": 0}


def test_from_a_file_to_neighbours(client, tmp_path):
    (path := tmp_path / "corpus.txt").write_bytes(as_file(topic_lines()))
    dataset = client.upload(path)
    assert (dataset.name, dataset.sha256) == ("corpus.txt", hashlib.sha256(path.read_bytes()).hexdigest())
    events = list(client.events(client.submit(type="skipgram", model="first", dataset=dataset)))
    job = events[-1]
    assert [event.progress for event in events] == sorted(event.progress for event in events)
    assert (job.state, job.progress, job.result["model"], job.result["live"]) == ("succeeded", 1, "first@1", True)
    assert job.result["read"] == {"rows": 3000, "tokens": 36_000, "dropped": {}}
    assert job.spec["epochs"] == len(job.history) > 15 and job.spec["dim"] == 100
    assert {topic_of(found.word) for found in client.model("first").neighbors("T4W2")} == {"t4"}
    client.delete_dataset(dataset)
    assert dataset.id not in [other.id for other in client.datasets()]
    assert client.model("first").info().dataset_hashes == {dataset.id: dataset.sha256}


def test_versions_go_live_only_when_promoted(client, topics):
    first, second = (client.train(topics, model="shelf", dim=dim, epochs=1) for dim in (4, 6))
    live = client.model("shelf")
    latest = client.model("shelf@latest")
    assert (first.ref, second.ref, live.info().dim, latest.info().dim) == ("shelf@1", "shelf@2", 4, 6)
    assert live.vectors(["t0w0"]).shape == (1, 4)
    third = client.train(topics, model="shelf", dim=8, epochs=1, promote=True)
    assert live.vectors(["t0w0"]).shape == (1, 8)
    first.promote()
    assert live.vectors(["t0w0"]).shape == (1, 4)
    with pytest.raises(Conflict, match="Promote another"):
        first.delete()
    for version in (third, second, first):
        version.delete()
    with pytest.raises(NotFound):
        live.neighbors("t0w0")
    assert client.train(topics, model="shelf", epochs=1).ref == "shelf@4"  # a number is never reused
    assert live.info().model == "shelf@4"


def test_promoting_and_deleting_under_load_fails_no_request(client, server, topics):
    versions = [client.train(topics, model="busy", dim=4, epochs=1) for _ in range(3)]
    answered = set()
    done = []

    def ask():
        while not done:
            answered.add(server.http.get("/v1/models/busy/neighbors?word=t0w0").raise_for_status().json()["model"])

    with ThreadPoolExecutor(3) as pool:
        askers = [pool.submit(ask) for _ in range(3)]
        try:
            for old, new in pairwise(versions):
                wait_until(lambda: old.ref in answered)
                new.promote()
                old.delete()
            wait_until(lambda: new.ref in answered)
        finally:
            done.append(True)
    assert [asker.result() for asker in askers] and answered == {"busy@1", "busy@2", "busy@3"}


def test_cancelling_frees_the_worker_and_its_inputs(client, server, topics, topic_model):
    dataset = client.upload(as_file(topic_lines()))
    running = client.submit(model="never", dataset=dataset, **ENDLESS)
    waiting = client.submit(type="cbow", model="never", dataset=topics, init_from="topics")
    assert waiting.spec["init_from"] == topic_model.ref
    wait_until(lambda: client.job(running).history)
    for delete in (lambda: client.delete_dataset(dataset), topic_model.delete):
        with pytest.raises(Conflict, match="needs the"):
            delete()
    [runner] = server.runners()
    assert client.cancel(waiting).state == client.cancel(running).state == "cancelled"
    wait_until(lambda: not runner.is_running())
    with pytest.raises(JobFailed, match="cancelled"):
        client.wait(running)
    client.delete_dataset(dataset)
    after = client.train(topics, model="never", epochs=1)
    assert after.ref == "never@1"
    with pytest.raises(Conflict, match="already succeeded"):
        client.cancel(after.info().job)


def test_an_idempotency_key_makes_a_retry_safe(client, topics):
    spec = {"type": "cbow", "model": "once", "dataset": topics, "epochs": 1, "idempotency_key": "order-1"}
    with ThreadPoolExecutor(4) as pool:
        [job_id] = set(pool.map(lambda _: client.submit(**spec).id, range(4)))
    assert client.wait(job_id).id == client.submit(**spec).id and len(client.models("once")) == 1
    with pytest.raises(Conflict, match="another spec"):
        client.submit(**spec | {"epochs": 2})


@pytest.mark.parametrize(
    ("content", "spec", "code", "remedy"),
    [
        (b"\x7fELF\0\0\0", {}, "binary_file", "Upload text"),
        (b" \n...\n", {}, "no_text", "preview"),
        (b"each word only once", {}, "empty_vocabulary", "Lower `min_count`"),
        (b"lonely\n" * 9, {}, "no_context", "`document`"),
        (as_file(topic_lines(300)), {"learning_rate": 100}, "diverged", "Lower `learning_rate`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_job_on_bad_input_fails_with_the_remedy(client, content, spec, code, remedy):
    with pytest.raises(JobFailed, match=remedy) as failure:
        client.train(content, model="bad", **spec)
    assert failure.value.code == code and client.job(failure.value.details["job"]).attempts == 1
    assert not client.models("bad")


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "mention"),
    [
        ("POST", "/v1/datasets", b"", 422, "empty"),
        ("POST", "/v1/datasets?encoding=rot13", b"a", 422, "`encoding`"),
        ("POST", "/v1/datasets?nmae=a", b"a", 422, "'nmae'"),
        ("POST", "/v1/jobs", b"{", 422, "not valid JSON"),
        ("POST", "/v1/jobs", {"type": "glove"}, 422, "skipgram"),
        ("POST", "/v1/jobs", {"type": "cbow", "model": "m", "dataset": "d", "size": 3}, 422, "'size'"),
        ("POST", "/v1/jobs", {"type": "cbow", "model": "m", "dataset": "d", "dim": 0}, 422, "dim"),
        ("POST", "/v1/jobs", {"type": "cbow", "model": "../m", "dataset": "d"}, 422, "64 letters"),
        ("POST", "/v1/jobs", {"type": "cbow", "model": "m", "dataset": "/etc/passwd"}, 422, "uploading the file"),
        ("POST", "/v1/jobs", {"type": "cbow", "model": "m", "dataset": "ds_0"}, 404, "Upload"),
        ("GET", "/v1/jobs/%00", None, 404, "no job"),
        ("GET", "/v1/models/nothing/neighbors?word=a", None, 404, "no model"),
        ("GET", "/v1/models/topics@9/neighbors?word=a", None, 404, "topics@1"),
        ("GET", "/v1/models/topics/neighbors?word=t1ww1", None, 404, "Did you mean 't1w"),
        ("GET", "/v1/models/topics/neighbors?word=t1w1&k=1001", None, 422, "1000"),
        ("GET", "/v1/models/topics/neighbors?word=t1w1&topn=3", None, 422, "'topn'"),
        ("POST", "/v1/models/topics/vectors", b'{"words": ["\\ud800"]}', 422, "JSON"),
        ("POST", "/v1/models/topics/vectors", {"words": [""] * 100_001}, 422, "100000"),
        ("POST", "/v1/models/topics/vectors", {"words": [7] * 100_000}, 422, "`words.0`"),
        ("POST", "/v1/models/topics/vectors", dict.fromkeys(range(50_000)), 422, "'0' is not a field"),
        ("POST", "/v1/models/topics/vectors", b"[" + b"1," * 200_000, 422, "not valid JSON"),
        ("POST", "/v1/models/topics/predict", {"texts": ["a"]}, 422, "classifier"),
        ("PUT", "/v1/jobs", None, 405, "/docs"),
        ("GET", "/v2", None, 404, "/docs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_the_cause(server, topic_model, method, path, body, status, mention):
    response = server.http.request(method, path, content=json.dumps(body) if isinstance(body, dict) else body)
    assert response.status_code == status and mention in response.json()["error"]["message"]


def test_lists_page_without_gaps(client, server, topic_model):
    for _ in range(3):
        client.upload(b"a")
    assert [item["id"] for item in finish(transport_of(client).collect("/v1/datasets", limit=2))] == [
        dataset.id for dataset in client.datasets()
    ]
    paged = [
        item["word"]
        for item in finish(transport_of(client).collect("/v1/models/topics/vocabulary", prefix="T1W1", limit=4))
    ]
    assert paged == [word for word in topic_model.vocabulary() if word.startswith("t1w1")] and len(paged) == 11


def test_a_preview_shows_how_a_table_will_be_read(client):
    dataset = client.upload(b"Shop export;\nid;Review\n007;Very good, thanks!\n008;Not so good\n", "shop.csv")
    preview = client.preview(dataset, rows=1)
    assert preview == {
        "format": "csv",
        "columns": ["id", "Review"],
        "text_columns": ["Review"],
        "rows": [{"text": "Very good, thanks!", "tokens": ["very", "good", "thanks"]}],
    }
    assert client.preview(dataset, session_column="review", item_column="ID")["rows"][0]["tokens"] == ["007"]
    with pytest.raises(InvalidRequest, match="'id', 'Review'"):
        client.preview(dataset, text_column="body")


def test_tuning_publishes_only_its_best_trial_and_scores_it_on_other_items(client):
    dataset = client.upload(shop_rows())
    spec = {
        "type": "skipgram",
        "model": "tuned",
        "dataset": dataset,
        "holdout_last": 2,
        "dim": 8,
        "epochs": 20,
        "learning_rate": 1e-6,
        **SHOP_COLUMNS,
    }
    model = client.tune(
        spec,
        {"task": "next_item", "dataset": dataset},
        space={"learning_rate": {"low": 0.02, "high": 0.1}},
        max_trials=3,
    )
    [info] = client.models("tuned")
    result = client.job(info.job).result
    assert len(result["trials"]) == 3 and result["best"] == max(result["trials"], key=lambda trial: trial["score"])
    assert info.spec["learning_rate"] == result["best"]["settings"]["learning_rate"] > 0.01
    assert client.job(result["best"]["job"]).spec["spec"]["holdout_last"] == 4
    assert result["score"] == info.evaluations[0]["score"] == model.evaluate(dataset, "next_item")["score"] > 0.5
    with pytest.raises(JobFailed, match="no column"):
        client.tune(spec | {"item_column": "nothing"}, {"task": "next_item", "dataset": dataset})


def test_everything_survives_a_restart_and_limits_hold(tmp_path):
    with Server(tmp_path, max_upload_bytes=400_000) as server:
        client = server.client
        model = client.train(dataset := client.upload(as_file(topic_lines())), model="kept", epochs=2)
        before = model.neighbors("t0w0"), client.jobs(), client.datasets()
        for content in (b"a" * 400_001, iter([b"a" * 300_000] * 2)):
            assert server.http.post("/v1/datasets", content=content).json()["error"]["code"] == "too_large"
        assert server.http.post("/v1/models/kept/embed", content=iter([b" " * (1 << 20)] * 65)).status_code == 413
        assert not list(server.data_dir.glob("store/staging/*"))
        server.stop()
        server.settings["workers"] = 0
        server.start()
        assert (model.neighbors("t0w0"), client.jobs(), client.datasets()) == before
        job = client.submit(type="cbow", model="kept", dataset=dataset, epochs=1)
        assert server.http.get("/readyz").json() == {"status": "ready", "workers": 0}
        with server.worker("late"):
            assert client.wait(job).result["model"] == "kept@2"
