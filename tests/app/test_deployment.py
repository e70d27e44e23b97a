"""Shared storage, backups, the compose file, and data from earlier releases."""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import s3fs
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.catalog.database import Database
from app.catalog.tables import SCHEMA_REVISION, VERSION_TABLE, Base
from app.settings import Settings
from app.storage import Storage
from nearword import AccessDenied, Client, load
from nearword.models.manifest import FORMAT_VERSION
from tests.programs import Postgres, program, s3_server
from tests.questions import assert_same_answers
from tests.samples import as_file, topic_lines
from tests.servers import Server, answers, command, environment, free_port, wait_until
from tests.stored.make import answers_of


def test_migrations_give_the_tables_that_the_code_uses(tmp_path, database):
    catalog = Database(Settings(data_dir=tmp_path, **database))
    catalog.migrate()
    with catalog.read() as session:
        ours = {"include_name": lambda name, kind, _: kind != "table" or name in Base.metadata.tables}
        context = MigrationContext.configure(session.connection(), opts=ours | {"version_table": VERSION_TABLE})
        assert context.get_current_revision() == SCHEMA_REVISION and compare_metadata(context, Base.metadata) == []


def test_the_cache_drops_what_was_used_least_recently_but_never_its_last_entry(tmp_path):
    def kept(max_bytes):
        Storage(Settings(data_dir=tmp_path, cache_bytes=max_bytes)).cache.trim()
        return sorted(entry.name for entry in cache.root.iterdir())

    cache = Storage(Settings(data_dir=tmp_path)).cache
    for used_at, name in enumerate("abca"):
        os.utime(cache.get(name, lambda folder: (folder / "file").write_bytes(bytes(10_000))), (used_at, used_at))
    assert [kept(31_000), kept(29_999), kept(0)] == [["a", "b", "c"], ["a", "c"], ["a"]]


def without_new_fields(answer, old):
    """A later release may add fields to an answer."""
    if isinstance(old, dict):
        return {name: without_new_fields(answer[name], value) for name, value in old.items()}
    if isinstance(old, list):
        return [without_new_fields(*pair) for pair in zip(answer, old, strict=True)]
    return answer


def close(value):
    if isinstance(value, dict):
        return {name: close(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(close, value))
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value


@pytest.mark.parametrize("format", range(1, FORMAT_VERSION + 1))
def test_a_data_folder_from_a_released_format_opens_whole(root, tmp_path, format):
    with tarfile.open(root / "tests" / "stored" / f"format-{format}.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "answers.json").read_text())
    with Server(tmp_path, expected["key"]) as server:
        client = server.client
        answers = answers_of(client, expected["answers"])
        assert without_new_fields(answers, expected["answers"]) == close(expected["answers"])
        assert client.wait(expected["queued_job"]).result["model"] == "words@3"
        assert all(client.preview(dataset)["rows"] for dataset in client.datasets() if dataset.name.endswith(".txt"))
        # Each of them also travels, in the present format.
        for ref in {ref for ref, *_ in expected["answers"]}:
            assert_same_answers(load(client.model(ref).export(tmp_path)), client.model(ref))


def test_a_backup_moves_a_server_to_postgres_and_a_bucket(tmp_path, server, topic_model, topics, postgres, monkeypatch):
    expected = topic_model.neighbors("t1w1")
    backup = tmp_path / "backup.zip"
    assert command("backup", backup, data_dir=server.data_dir).returncode == 0
    assert "no catalog" in command("backup", backup, data_dir=tmp_path / "elsewhere").stderr
    (tmp_path / "s3").mkdir()
    with s3_server(tmp_path / "s3") as bucket:
        for name, value in bucket.variables.items():
            monkeypatch.setenv(name, value)
        shared = {
            "database_url": postgres.new_database(),
            "storage_url": "s3://tests/nearword",
            "worker_timeout_seconds": 3,
        }
        (tmp_path / "cut.zip").write_bytes(backup.read_bytes()[:-99])
        outcomes = [
            command("restore", path, data_dir=tmp_path / "admin", **shared).stderr
            for path in (tmp_path / "cut.zip", backup, backup)
        ]
        assert "not a whole" in outcomes[0] and not outcomes[1] and "already has data" in outcomes[2]
        # The API and the worker have no folder in common.
        with (
            Server(tmp_path / "api", workers=0, **shared) as moved,
            moved.worker("worker", data_dir=tmp_path / "worker"),
        ):
            client = moved.client
            assert client.models() == server.client.models() and client.model("topics").neighbors("t1w1") == expected
            child = client.train(topics, model="topics", init_from="topics", freeze=True, epochs=1)
            assert child.neighbors("t1w1") == expected
            assert client.train(as_file(topic_lines(300)), model="new", epochs=1).vectors(["t0w0"]).shape == (1, 100)
            client.delete_dataset(topics)
            assert topics.id not in "".join(s3fs.S3FileSystem(skip_instance_cache=True).find("tests"))
            postgres.control("stop")
            try:
                assert [moved.http.get(path).status_code for path in ("/healthz", "/readyz", "/v1/jobs")] == [
                    200,
                    503,
                    503,
                ]
            finally:
                postgres.control("start")
            wait_until(lambda: answers(f"{moved.url}/readyz"))


def test_the_compose_files_own_commands_and_variables_make_a_working_service(tmp_path, root):
    """As processes, since there may be no Docker. Only the paths, the hosts and the ports are changed."""
    config = subprocess.check_output([program("docker-compose"), "config", "--format", "json"], cwd=root)
    services = json.loads(config)["services"]
    port = free_port()
    dockerfile = (root / "Dockerfile").read_text()
    image = dict(re.findall(r"(NEARWORD_\w+)=(\S+)", dockerfile)) | {
        "NEARWORD_HOST": "127.0.0.1",
        "NEARWORD_PORT": str(port),
    }
    places = {"/secrets": f"{tmp_path}/secrets", "/data": f"{tmp_path}/data"}
    (tmp_path / "secrets").mkdir()

    def local(text):
        return re.sub(r"^/secrets|^/data|postgres:5432", lambda found: places[found[0]], text)

    def start(name, line=None):
        variables = {key: local(value) for key, value in (image | services[name].get("environment", {})).items()}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return subprocess.Popen(
            list(map(local, line or services[name]["command"])), env=environment() | variables | {"PATH": path}
        )

    assert start("init").wait() == 0
    key = (tmp_path / "secrets" / "api_key").read_text()
    assert start("init").wait() == 0 and (tmp_path / "secrets" / "api_key").read_text() == key
    wanted = services["postgres"]["environment"]
    with Postgres(
        wanted["POSTGRES_USER"], Path(local(wanted["POSTGRES_PASSWORD_FILE"])).read_text().strip()
    ) as postgres:
        postgres.new_database(wanted["POSTGRES_DB"])
        places["postgres:5432"] = f"127.0.0.1:{postgres.port}"
        processes = [start("api"), start("worker")]
        try:
            _, *health_check = json.loads(re.search(r"HEALTHCHECK.*?CMD (\[.*?\])\n", dockerfile, re.DOTALL)[1])
            wait_until(
                lambda: not subprocess.run([sys.executable, *health_check], env=image, capture_output=True).returncode,
                pause=0.3,
            )
            assert Client(f"127.0.0.1:{port}", key).train(topic_lines(300), model="m").neighbors("t0w0")
            assert start("worker", services["worker"]["healthcheck"]["test"][1:]).wait() == 0
            with pytest.raises(AccessDenied):
                Client(f"127.0.0.1:{port}").models()
        finally:
            for process in processes:
                process.terminate()
            assert [process.wait(30) for process in processes] == [0, 0]
