"""A damaged file gives the old answer or a clear error: never another answer, and never a crash."""

import json
import os
import shutil
import time
import zipfile
from contextlib import contextmanager

import pytest
from numpy.testing import assert_array_equal

from app.storage import checksums
from app.stored_models import StoredModel
from nearword import NearwordError
from nearword.models.manifest import FORMAT_VERSION
from tests.disks import fill, small_disk
from tests.samples import as_file, topic_lines
from tests.servers import Server, command, wait_until
from tests.stored.make import QUESTIONS, answers_of
from tests.stored.make import fill as train_every_kind

CORPUS = as_file(topic_lines(300))


def zero(path):
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(size // 4)
        file.write(bytes(size - size // 4))


def scramble(path):
    with path.open("r+b") as file:
        file.write(b"\xfe" * path.stat().st_size)


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


DAMAGES = [zero, scramble, cut, os.unlink]


@contextmanager
def damaged(path, damage):
    whole = path.read_bytes()
    damage(path)
    try:
        yield
    finally:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(whole)


def files_under(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("stocked")) as server:
        server.corpus = train_every_kind(server.client)
        yield server


def folder_of(server, ref):
    job = server.client.model(ref).info().job
    [folder] = (server.data_dir / "store" / "models").glob(f"{job}*")
    return folder


def outcome(client, questions):
    time.sleep(0.011)  # an open model looks at its files every 10 ms
    try:
        return [answer for *_, answer, _ in answers_of(client, questions)]
    except NearwordError as error:
        return error


@pytest.mark.parametrize("ref", ["words", "counts", "scorer", "sorter", "pair", "aligned", "items"])
def test_each_file_of_an_open_model(stocked, ref):
    questions = [question for question in QUESTIONS if question[0].startswith(ref)]
    expected = outcome(stocked.client, questions)
    for path in files_under(folder_of(stocked, ref)):
        for damage in DAMAGES:
            with damaged(path, damage):
                found = outcome(stocked.client, questions)
            if found != expected:
                assert found.code == "damaged" and path.name in str(found) and ref in str(found)
            elif damage is not os.unlink:  # the model is open again, for the next damage
                continue
            assert outcome(stocked.client, questions) == expected


def test_each_file_of_a_model_that_is_not_open(workshop):
    model = workshop.run(type="skipgram", dataset=CORPUS, subwords=True, phrases=True, dim=8, epochs=1)
    key = f"models/{model.ref}"
    words = ["t0w0", "t1w99"]
    expected = model.space().lookup(words).vectors
    for path in files_under(workshop.storage.local(key).folder):
        for damage in DAMAGES:
            with damaged(path, damage):
                try:
                    found = StoredModel(workshop.storage, key, model.ref).space().lookup(words).vectors
                except Exception as error:
                    assert error.code == "damaged" and path.name in str(error)
                else:
                    assert_array_equal(found, expected)


def test_a_damaged_index_is_rebuilt_and_searches_are_exact_meanwhile(stocked):
    model = stocked.client.model("indexed")
    expected = model.neighbors("w7", k=3, exact=True)
    folder = folder_of(stocked, "indexed") / "spaces" / "0"
    for name in ("lists.bin", "index_centres.npy", "index_codebooks.npy", "list_sizes.npy"):
        for damage in DAMAGES:
            with damaged(folder / name, damage):
                time.sleep(0.011)
                assert [word for word, _ in model.neighbors("w7", k=3)] == [word for word, _ in expected]
    with damaged(folder / "lists.bin", scramble):
        done = command("verify", data_dir=stocked.data_dir)
        assert done.returncode == 0 and "index of indexed@1 was damaged" in done.stdout
        wait_until(lambda: "index rebuilt" in stocked.log.read_text())
        assert [word for word, _ in model.neighbors("w7", k=3)] == [word for word, _ in expected]


def test_each_cached_file_is_made_again(workshop):
    dataset = workshop.stored(CORPUS)

    def train():
        model = workshop.run(type="cbow", dataset=dataset, phrases=True, dim=8, epochs=1, threads=1)
        return model.space().vectors.copy()

    expected = train()
    cached = files_under(workshop.storage.cache.root)
    assert "tokens.i32" in {path.name for path in cached}
    for path in cached + files_under(workshop.settings.data_dir / "checked")[:2]:
        for damage in DAMAGES:
            damage(path) if path.exists() else None
            assert_array_equal(train(), expected)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_dataset_is_refused_by_name(stocked, damage):
    dataset = stocked.client.upload(CORPUS, "mine.txt")
    with damaged(stocked.data_dir / "store" / "datasets" / dataset.id / "data", damage):
        for use in (stocked.client.preview, lambda data: stocked.client.train(data, "never")):
            with pytest.raises(NearwordError, match=f"{dataset.id}.*mine.txt"):
                use(dataset)
    stocked.client.delete_dataset(dataset)


def test_verify_backup_and_restore_check_every_byte(stocked, tmp_path):
    backup = tmp_path / "backup.zip"
    for damage in (zero, os.unlink):
        with damaged(folder_of(stocked, "counts") / "spaces" / "0" / "vectors.npy", damage):
            for arguments in (["verify"], ["backup", backup]):
                done = command(*arguments, data_dir=stocked.data_dir)
                assert done.returncode == 1 and "counts@1" in done.stdout + done.stderr and not backup.exists()
    assert command("verify", data_dir=stocked.data_dir).returncode == 0
    assert command("backup", backup, data_dir=stocked.data_dir).returncode == 0
    with zipfile.ZipFile(backup) as whole, zipfile.ZipFile(tmp_path / "lacking.zip", "w") as lacking:
        for name in whole.namelist():
            if not name.endswith("norms.npy"):
                lacking.writestr(name, whole.read(name))
    done = command("restore", tmp_path / "lacking.zip", data_dir=tmp_path / "new")
    assert done.returncode == 1 and "norms.npy" in done.stderr
    assert command("restore", backup, data_dir=tmp_path / "new").returncode == 0


def test_losing_the_checksums_does_not_turn_checking_off(stocked):
    stocked.client.train(CORPUS, "partial", epochs=1)
    folder = folder_of(stocked, "partial")
    with damaged(folder / "checksums.json", os.unlink), damaged(folder / "spaces" / "0" / "vectors.npy", zero):
        assert "checksums.json" in str(outcome(stocked.client, [("partial", "vectors", {"words": ["t1w1"]})]))


def test_a_rebuilt_index_goes_with_its_model(stocked, tmp_path):
    stocked.client.import_vectors(stocked.client.model("indexed").export(tmp_path), "passing")
    folder = folder_of(stocked, "passing")
    cut(folder / "spaces" / "0" / "lists.bin")
    time.sleep(0.011)
    assert stocked.client.model("passing").neighbors("w7")
    wait_until(rebuilt := (stocked.data_dir / "cache" / f"index.{folder.name}.0.{FORMAT_VERSION}").exists)
    stocked.http.delete("/v1/models/passing").raise_for_status()
    wait_until(lambda: not rebuilt())


def test_an_unchanged_file_is_read_once(workshop, monkeypatch):
    model = workshop.run(type="cbow", dataset=CORPUS, dim=8, epochs=1)
    folder = workshop.storage.local(key := f"models/{model.ref}").folder
    read = []
    sha256 = checksums._sha256
    monkeypatch.setattr(checksums, "_sha256", lambda path: read.append(path.name) or sha256(path))
    (folder / "spaces" / "0" / "norms.npy").touch()
    assert [workshop.storage.local(key).damaged for _ in range(2)] == [[], []] and read == ["norms.npy"]
    assert len(json.loads((folder / "checksums.json").read_text())) == len(files_under(folder)) - 1


def test_on_a_full_disk_deleting_frees_space(tmp_path):
    with small_disk(tmp_path / "data") as mounted:
        if not mounted:
            pytest.skip("mounting needs root")
        with Server(tmp_path, workers=0) as server:
            dataset = server.client.upload(b"word " * 4_000_000)
            fill(server.data_dir / "ballast")
            assert server.http.get("/readyz").json()["status"] == "disk_full"
            server.client.delete_dataset(dataset)
            assert shutil.disk_usage(server.data_dir).free > 19e6 and server.client.datasets() == []
            assert server.http.get("/readyz").json()["status"] == "ready"
