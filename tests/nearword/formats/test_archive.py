"""Models travel whole: to another server, and into this process."""

import gzip
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import psutil
import pytest

import nearword
from nearword import ExportWarning, InvalidRequest, JobFailed
from tests.questions import assert_same_answers
from tests.samples import as_file, topic_lines, topic_of, translated
from tests.stored.make import fill

REFS = ["words@1", "words@2", "counts", "scorer", "sorter", "pair", "aligned", "items", "indexed", "small@1", "small@2"]
REFS += ["both", "reduced", "table", "shop@1", "shop@2", "small@3", "basket", "small@4", "tagger", "small@5"]


@pytest.fixture(scope="module")
def staging(client):
    corpus = fill(client)
    rows = [(line, topic_of(line)) for line in topic_lines(100, 6, topics=3, words=8)]
    client.train(rows, "both", "classifier", init_from="pair", freeze=True, language="en", epochs=5)
    client.train(corpus, "reduced", "count", dim=4)
    return client


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    with nearword.local(tmp_path_factory.mktemp("production")) as client:
        yield client


@pytest.mark.parametrize("ref", REFS)
def test_every_type_answers_the_same_after_import_and_after_load(staging, production, ref, tmp_path):
    original = staging.model(ref)
    path = original.export(tmp_path)
    moved = production.import_vectors(path, "moved")
    loaded = nearword.load(path)
    assert_same_answers(moved, original)
    assert_same_answers(loaded, original)
    info = original.info()
    assert path.name == f"{info.model.replace('@', '-')}.nearword" and loaded.ref == info.model
    assert moved.info().origin == {"model": info.model, "job": info.job, "created_at": info.created_at}
    assert info.bytes == loaded.info().bytes < path.stat().st_size < info.bytes + 20_000
    assert loaded.export(tmp_path / "again.nearword").read_bytes() == path.read_bytes()


def test_an_imported_model_keeps_its_evaluations_and_can_be_evaluated_and_trained_on(staging, production, tmp_path):
    moved = production.import_vectors(staging.model("words@1").export(tmp_path), "evaluated")
    [evaluation] = moved.info().evaluations
    assert evaluation == staging.model("words@1").info().evaluations[0]
    assert moved.evaluate(b"t0w0 t0w1 9\nt0w0 t1w1 2\nt2w0 t1w1 1\n", "similarity")["score"] == evaluation["score"]
    assert len(moved.info().evaluations) == 2
    child = production.train(as_file(topic_lines(50)), "evaluated", init_from=moved, epochs=1)
    assert child.tokenize(["New York"]) == [["new_york"]]
    again = staging.import_vectors(moved.export(tmp_path), "returned")
    assert again.info().origin == moved.info().origin


def test_an_archive_that_was_packed_again_is_still_read(staging, production, tmp_path):
    original = staging.model("indexed")
    path = original.export(tmp_path)
    with zipfile.ZipFile(path) as ours, zipfile.ZipFile(tmp_path / "re.zip", "w", zipfile.ZIP_DEFLATED) as repacked:
        assert ours.testzip() is None
        for name in reversed(ours.namelist()):
            repacked.writestr(name, ours.read(name))
    assert nearword.load(tmp_path / "re.zip").neighbors("w7") == original.neighbors("w7")
    for data in (tmp_path / "re.zip", gzip.compress(path.read_bytes(), 1), [path]):
        assert production.import_vectors(data, "repacked").neighbors("w7") == original.neighbors("w7")


def test_an_archive_is_taken_whole_or_not_at_all(staging, production, tmp_path):
    with pytest.raises(InvalidRequest, match="Leave out `limit`"):
        staging.model("sorter").export(tmp_path / "a.nearword", limit=5)
    assert not list(tmp_path.iterdir())
    path = staging.model("sorter").export(tmp_path)
    with pytest.raises(JobFailed, match="Leave out `limit`"):
        production.import_vectors(path, "refused", limit=5)
    with pytest.raises(JobFailed, match=r"is a nearword archive.*`import`"):
        production.train(path, "refused")
    with pytest.raises(JobFailed, match="several files"):
        production.import_vectors([path, staging.model("counts").export(tmp_path)], "refused")
    with pytest.raises(JobFailed, match=r"damaged|not a whole"):
        production.import_vectors(path.read_bytes()[:-100], "refused")
    assert not production.models("refused")


@pytest.mark.parametrize(
    ("ref", "lost"),
    [("sorter", "labels"), ("words@1", "phrases"), ("words@2", "subwords"), ("scorer", "window scorer")],
)
def test_other_exports_say_what_they_leave_out(server, staging, tmp_path, ref, lost):
    with pytest.warns(ExportWarning, match=f"leaves out the model's {lost}.*`archive`"):
        staging.model(ref).export(tmp_path / "a.vec")
    assert lost in server.http.get(f"/v1/models/{ref}/export").headers["X-Left-Out"]
    assert "X-Left-Out" not in server.http.get("/v1/models/indexed/export?limit=1").headers


def test_a_loaded_model_is_mapped_pickles_by_path_and_outlives_its_file(staging, tmp_path):
    path = staging.model("indexed").export(tmp_path / "a.nearword")
    model = nearword.load(path)
    expected = model.neighbors("w7")
    assert str(path) in {mapping.path for mapping in psutil.Process().memory_maps()}
    assert len(pickle.dumps(model)) < 1000 and pickle.loads(pickle.dumps(model)).neighbors("w7") == expected
    unasked = nearword.load(path)
    staging.model("sorter").export(path)
    assert unasked.neighbors("w7") == expected
    with pytest.raises(nearword.Conflict, match="another model"):
        pickle.loads(pickle.dumps(model))
    with pytest.raises(TypeError, match="its key"):
        pickle.dumps(staging.model("indexed"))


def test_what_takes_a_server_says_so(staging, tmp_path):
    model = nearword.load(staging.model("sorter").export(tmp_path))
    for call in (model.promote, model.delete, lambda: model.evaluate([], "classification")):
        with pytest.raises(InvalidRequest, match="takes a server"):
            call()
    for first, second in ((model, staging.model("sorter")), (staging.model("sorter"), model)):
        with pytest.raises(InvalidRequest, match="load"):
            first.compare(second)


def test_a_model_from_elsewhere_is_never_taken_for_the_servers_own_of_that_name(staging, production, tmp_path):
    loaded = nearword.load(staging.model("words@1").export(tmp_path))
    production.import_vectors({"oak": [1, 2]}, "words")
    for model in (loaded, staging.model("words@1")):
        with pytest.raises(InvalidRequest, match=r"[Ii]mport"):
            production.compress(model, "refused")
        with pytest.raises(InvalidRequest, match=r"[Ii]mport"):
            production.train(["oak"], "refused", init_from=model)
    namesake = nearword.load(production.model("words@1").export(tmp_path / "other.nearword"))
    found = loaded.compare(namesake)
    assert [len(found["evaluations"][found[side]]) for side in ("model", "other")] == [1, 0]


def test_words_as_keys(staging):
    model = staging.model("words@1")
    assert "t1w1" in model and "T1W1" in model and "zebra" not in model and len(model) == len(model.vocabulary())
    assert np.array_equal(model[["t1w1", "t1w2"]][1], model["t1w2"]) and model["t1w2"].shape == (6,)
    with pytest.raises(KeyError):
        model["zebra"]
    assert translated("t1w1") in staging.model("pair") and "zebra" not in staging.model("pair")


def test_load_needs_neither_the_server_nor_http_nor_faiss(staging, tmp_path):
    paths = [staging.model(ref).export(tmp_path) for ref in ("sorter", "indexed")]
    script = """
import sys
sys.modules.update(dict.fromkeys(["app", "workers", "httpx", "faiss", "numba", "scipy", "pyarrow"]))
import nearword
print(nearword.load(sys.argv[1]).predict(["t1w1 t1w2"])[0].labels[0].label)
print(*(word for word, _ in nearword.load(sys.argv[2]).neighbors("w7")))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).split()
    assert printed == ["t1", *(word for word, _ in staging.model("indexed").neighbors("w7", exact=True))]
