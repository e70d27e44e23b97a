"""Each refusal names a remedy. Here every job is refused, changed as its message says, and run again."""

import re

import numpy as np
import pytest

from app.specs import SubmittedSpec, spec_classes
from app.specs.uploads import UploadOptions
from nearword import InvalidRequest, NearwordError, UnknownWord
from nearword.models.queries.requests import (
    DocumentSearch,
    FeaturesRequest,
    NeighborQuery,
    NeighborSearch,
    PredictRequest,
)
from tests.app.readers.test_corpora import workbook, zipped
from tests.samples import as_file, as_npz, topic_lines

PROSE = "the mill is shut in winter"
TEXT = as_file([PROSE] * 9)
CLICKS = as_file(["user,item", *(f"u{number % 3},i{number % 4}" for number in range(36))])
SESSIONS = {"session_column": "user", "item_column": "item"}
VECTORS = b"oak 0.5 0.25\nelm 0.1 0.75\nash 0.3 0.2\n"
CLASSIFIER = {"type": "classifier", "format": "csv"}


def rows(header, *lines):
    return as_file([header, *lines * 9])


# name: (data, the spec that is refused, the changes that its message advises)
CASES = {
    "encoding": (TEXT + "café".encode("cp1252") + b" x", {}, {"encoding": "cp1252"}),
    "utf-16": (TEXT.decode().encode("utf-16-le"), {}, {"encoding": "utf-16-le"}),
    "web page": (b"<html><p\nclass='a'>" + TEXT, {}, {"document": "file"}),
    "xml": (b"<?xml version='1.0'?><a>" + TEXT, {}, {"format": "text"}),
    "not json": (b'{"a": b\n' + TEXT, {}, {"format": "text"}),
    "not json lines": (b'[\n{"text": "%b"}]' % TEXT.replace(b"\n", b" "), {"format": "jsonl"}, {"format": None}),
    "not a workbook": (TEXT, {"format": "xlsx"}, {"format": None}),
    "not an archive": (TEXT, {"member": "a.txt"}, {"member": None}),
    "vectors": (VECTORS, {}, {"type": "import"}),
    "vectors that are text": (VECTORS * 9, {}, {"format": "text"}),
    "vector archive": (zipped({"a.txt": VECTORS, "b.txt": VECTORS}), {"type": "import"}, {"member": "b.txt"}),
    "sheets": (workbook(A=[["notes"]], B=[[PROSE]] * 9), {}, {"member": "B"}),
    "table archive": (zipped({"about.txt": TEXT, "log.csv": CLICKS}), SESSIONS, {"member": "log.csv"}),
    "odd delimiter": (CLICKS.replace(b",", b"\1"), SESSIONS | {"format": "csv"}, {"delimiter": r"\x01"}),
    "two texts": (rows("a,b", f"{PROSE},{PROSE} too"), {"format": "csv"}, {"text_column": "b"}),
    "ids": (CLICKS, {"format": "csv"}, SESSIONS),
    "baskets": (rows("user,item", 'u1,"a,b"', 'u2,"b,a"'), SESSIONS, {"item_separator": ","}),
    "short sessions": (CLICKS, {**SESSIONS, "holdout_last": 12}, {"holdout_last": 1}),
    "rare words": (PROSE.encode(), {}, {"min_count": 1}),
    "a word a line": (TEXT.replace(b" ", b"\n"), {}, {"document": "file"}),
    "no basis": (TEXT, {"type": "count", "basis": ["mill"], "dim": None}, {"weighting": "raw"}),
    "rate": (as_file(topic_lines(300)), {"learning_rate": 100}, {"learning_rate": 0.02}),
    "labels": (rows("text,a,b", f"{PROSE},x,p", f"{PROSE},y,q"), CLASSIFIER, {"label_column": "a"}),
    "flags": (rows("text,a,b", f"{PROSE},1,0", f"{PROSE},0,1"), CLASSIFIER, {"label_column": ["a", "b"]}),
    "bars": (rows("text,label", f"{PROSE},a|b", f"{PROSE},c"), CLASSIFIER, {"label_separator": "|"}),
    "whole bars": (rows("text,label", f"{PROSE},a|b", f"{PROSE},c"), CLASSIFIER, {"label_separator": ""}),
    "sheets in an archive": (zipped({"a.xlsx": workbook(A=[["x"]], B=[[PROSE]] * 9)}), {}, {"member": "a.xlsx/B"}),
    "repeated names": (
        rows("text,tag,tag", f"{PROSE},red,blue", f"{PROSE},blue,"),
        CLASSIFIER,
        {"label_column": ["2", "3"]},
    ),
    "gensim's name": (TEXT, {"vector_size": 8}, {"vector_size": None, "dim": 8}),
    "fastText's name": (TEXT, {"minCount": 2}, {"minCount": None, "min_count": 2}),
    "a slip": (TEXT, {"windwo": 2}, {"windwo": None, "window": 2}),
}


def follow(run, spec, changes):
    """Run what must be refused, check that the message names each change, and run it again with them."""
    with pytest.raises(NearwordError) as refusal:
        run(**spec)
    for name, value in changes.items():
        assert any(said in str(refusal.value) for said in (f"`{name}`", f"'{name}'", f"`{value}`")), refusal.value
    left_out = {name for name, value in changes.items() if value is None}
    return run(**{name: value for name, value in (spec | changes).items() if name not in left_out})


@pytest.mark.parametrize("name", CASES)
def test_training(client, name):
    data, spec, changes = CASES[name]
    model = follow(lambda **fields: client.train(data, "advised", **fields), spec, changes)
    assert len(model.vocabulary()) >= 2


def test_continued_training(client, topics, topic_model):
    for option, value in {"dim": 7, "tokenizer": "cased", "language": "tr", "keep_markup": True}.items():
        spec = {"init_from": topic_model, "epochs": 1, option: value}
        child = follow(lambda **fields: client.train(topics, "advised", **fields), spec, {option: None})
        assert child.info().parent == topic_model.ref


def test_two_languages(client):
    side = client.import_vectors(as_npz(["oak", "elm", "ash"], np.eye(3)[:, :2] + 0.1), "advised")
    table = client.upload(b"a,b,kind\noak,oak,tree\nelm,elm,tree\nash,ash,tree\n", "words.csv")
    changes = {"text_column": ["a", "b"]}
    aligned = follow(lambda **fields: client.align({"x": side, "y": side}, "advised", table, **fields), {}, changes)
    assert follow(lambda **fields: aligned.evaluate(table, "translation", **fields), {}, changes)["coverage"] == 1
    assert follow(lambda **fields: aligned.neighbors("oak", **fields), {}, {"language": "x"})
    assert follow(lambda **fields: side.neighbors("oak", **fields), {"min_count": 2}, {"min_count": None})
    pair = follow(
        lambda **fields: client.train({"x": table, "y": table}, "advised", min_count=1, **fields), {}, changes
    )
    assert len(pair.vocabulary(language="y")) == 3
    files = {"x": table, "y": client.upload(b"a,b\noak,Eiche\nelm,Ulme\nash,Esche\n", "other.csv")}
    with pytest.raises(NearwordError, match="a column for each"):
        client.train(files, "advised")
    assert "ulme" in client.train(files, "advised", min_count=1, **changes).vocabulary(language="y")


def test_an_unknown_word(client):
    def ask(data, word, **spec):
        return client.train(data, "advised", **spec).neighbors(word)

    text = TEXT + b"the windmill is shut\n"
    assert follow(lambda **fields: ask(text, "windmill", **fields), {}, {"min_count": 1})
    assert follow(lambda **fields: ask(text, "windmill", **fields), {}, {"subwords": True})
    assert follow(lambda **fields: ask(VECTORS, "ash", type="import", **fields), {"limit": 2}, {"limit": None})
    with pytest.raises(UnknownWord, match=r"to see what it has\.$"):
        ask(text, "qwxz", type="count", min_count=1)


def test_tuning_leaves_out_what_the_loss_does_not_use(client, topics):
    spec = {"type": "skipgram", "model": "advised", "dataset": topics, "loss": "hierarchical"}
    tune = {"type": "tune", "spec": spec, "objective": {"task": "similarity", "dataset": topics}}
    job = client.submit(**tune)
    client.cancel(job)
    assert set(job.spec["space"]) == {"window", "learning_rate", "sample", "epochs"}
    with pytest.raises(InvalidRequest, match="'negative', which has no effect with this `loss`"):
        client.submit(**tune, space={"negative": [2, 5]})


def test_every_name_that_a_message_gives_exists(root):
    models = [*spec_classes(SubmittedSpec).values(), UploadOptions, NeighborSearch, NeighborQuery, DocumentSearch]
    models += [PredictRequest, FeaturesRequest]
    names = {name for model in models for name in model.model_fields}
    names |= {"import", "classifier", "bilingual", "align", "next_item", "low", "high", "log"}  # values, and `space`'s
    names |= {"dimensions", "input", "spaces", "counts", "save", "import_vectors", "wiki", "next"}
    names |= {"search", "embed", "retrieval", "score_on_new_queries", "query", "id", "doc_id", "relevance", "score"}
    for path in [*root.glob("app/**/*.py"), *root.glob("nearword/models/**/*.py"), *root.glob("workers/**/*.py")]:
        code = re.sub(r'(?s)""".*?"""|  # .*?\n|\n *# .*?\n', "", path.read_text())
        assert set(re.findall(r"`([a-z_]+)`", code)) <= names, path
