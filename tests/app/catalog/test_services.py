"""PostgreSQL, PgBouncer and a bucket: their rights, their refusals and their silences."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import s3fs

from app.api.catalog_cache import CatalogCache
from app.settings import Settings
from app.storage import Storage
from app.storage.checksums import stamp
from nearword.errors import ServerUnavailable
from tests.programs import Postgres, frozen, pgbouncer, s3_server
from tests.samples import topic_lines
from tests.servers import Server, answers, command, wait_until

GIVE_UP_SECONDS = 10  # what the docs promise


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")) as running, pytest.MonkeyPatch.context() as patch:
        for name, value in running.variables.items():
            patch.setenv(name, value)
        yield running


def statuses(server, *paths):
    with ThreadPoolExecutor(len(paths)) as pool:
        return list(pool.map(lambda path: server.http.get(path, timeout=GIVE_UP_SECONDS).status_code, paths))


def test_pinned_models_answer_while_the_database_or_the_bucket_hangs(tmp_path, bucket):
    with Postgres() as postgres:
        settings = {"database_url": postgres.new_database(), "storage_url": "s3://tests/hanging"}
        key = command("keys", "create", "k", data_dir=tmp_path / "data", **settings).stdout.strip()
        with Server(tmp_path, key, workers=0, **settings) as server:
            with server.worker("worker", data_dir=tmp_path / "worker"):
                for name in ("open", "closed"):
                    spec = {"type": "cbow", "model": name, "dataset": server.client.upload(topic_lines(300))}
                    server.client.wait(server.client.submit(**spec))
            pinned = "/v1/models/open@1/neighbors?word=t0w0"
            assert statuses(server, pinned) == [200]
            with frozen(postgres.process()):
                wait_until(lambda: statuses(server, "/readyz", "/v1/jobs", pinned) == [503, 503, 200], 0)
                assert statuses(server, pinned, f"{pinned}&exact=true", "/healthz") == [200] * 3
                assert server.http.get(pinned, headers={"Authorization": "Bearer wrong"}).status_code == 401
            wait_until(lambda: answers(f"{server.url}/readyz"))
            with frozen(bucket.process):
                waiting = ["/readyz", "/v1/models/closed/neighbors?word=t0w0"] * 30
                assert statuses(server, *waiting, f"{pinned}&exact=true") == [503] * 60 + [200]
            assert server.client.model("closed").neighbors("t0w0")


def test_a_catalog_that_has_come_back_is_asked_before_any_fallback(monkeypatch):
    monkeypatch.setattr("app.api.catalog_cache._OUTAGE_SECONDS", 0)
    monkeypatch.setattr("app.api.catalog_cache._TRY_SECONDS", 60)
    readings = iter([None, "revoked"])

    def read(_):
        time.sleep(0.01)
        if reading := next(readings):
            return reading
        raise ServerUnavailable("It is down.")

    async def ask_twice(cache):
        with pytest.raises(ServerUnavailable):
            await cache.get("", has_fallback=True)
        return await cache.get("", has_fallback=True)

    assert asyncio.run(ask_twice(CatalogCache(read))) == "revoked"


def test_through_pgbouncer_in_transaction_mode(tmp_path, postgres):
    with pgbouncer(postgres, postgres.new_database()) as url, Server(tmp_path, database_url=url) as server:
        for version in (1, 2):
            assert server.client.train(topic_lines(300), "m").ref == f"m@{version}"
        assert command("check-worker", database_url=url).returncode == 0
    assert "No worker" in command("check-worker", database_url=postgres.address + url[url.rindex("/") :]).stderr


def test_a_schema_of_its_own_beside_another_applications_tables(tmp_path, postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE TABLE alembic_version AS SELECT 'theirs' AS version_num")
        connection.execute("CREATE TABLE jobs (id int); CREATE SCHEMA ours")
        assert "another application's tables" in command("keys", "list", data_dir=tmp_path, database_url=url).stderr
        ours = {"data_dir": tmp_path, "database_url": f"{url}?options=-csearch_path%3Dours"}
        assert command("keys", "create", "k", **ours).returncode == 0
        assert connection.execute("SELECT count(*) FROM ours.jobs").fetchone() == (0,)
        connection.execute("DROP TABLE jobs")
        assert command("keys", "list", data_dir=tmp_path, database_url=url).returncode == 0
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("theirs",)]


def test_the_databases_refusals_name_their_cause(tmp_path, postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE USER guest PASSWORD 'only-for-tests'")
    for wrong, cause in {
        url.replace("only-for", "not-for"): "password",
        f"{url}_absent": "does not exist",
        url.replace("//tests", "//guest"): "Grant the user CREATE",
    }.items():
        said = command("serve", data_dir=tmp_path, database_url=wrong).stderr
        assert cause in said and "Traceback" not in said and "-for-tests" not in said


def store(storage, key):
    with storage.staging.folder() as folder:
        (folder / "data").write_bytes(b"content")
        storage.put_sealed(folder, key)


def test_a_key_for_one_prefix_is_enough_and_a_refused_deletion_is_an_error(tmp_path, bucket, monkeypatch):
    def storage(user):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", user)
        return Storage(Settings(data_dir=tmp_path, storage_url="s3://tests/own"), 30)

    storage("prefixed").prepare()
    store(storage("prefixed"), "models/a")
    with pytest.raises(ServerUnavailable, match="access is denied"):
        storage("reader").delete("models/a")
    assert (storage("prefixed").local("models/a").folder / "data").read_bytes() == b"content"
    storage("prefixed").delete("models/a")
    with pytest.raises(FileNotFoundError):
        storage("prefixed").local("models/a")


def test_a_damaged_copy_is_fetched_again_and_unfinished_uploads_are_removed(tmp_path, bucket):
    storage = Storage(Settings(data_dir=tmp_path, storage_url="s3://tests/parts"), 30)
    store(storage, "models/a")
    (storage.local("models/a").folder / "data").write_bytes(b"damaged")
    assert (storage.local("models/a").folder / "data").read_bytes() == b"content"
    files = s3fs.S3FileSystem(skip_instance_cache=True)
    store(storage, "models/c")
    files.pipe("tests/parts/models/c/data", b"damaged")
    copies = [(found := storage.local("models/c")).damaged and stamp(found.folder / "data") for _ in range(3)]
    assert copies[0] != copies[1] == copies[2]  # but not again and again
    for name in "ab":
        files.call_s3("create_multipart_upload", Bucket="tests", Key=f"parts/models/{name}/large")
    storage.delete("models/a")
    assert [upload["Key"] for upload in files.list_multipart_uploads("tests")] == ["parts/models/b/large"]


def test_the_variable_that_kubernetes_sets_for_a_service_is_no_port(monkeypatch):
    monkeypatch.setenv("NEARWORD_PORT", "tcp://192.0.2.1:80")
    assert Settings().port == 8000
