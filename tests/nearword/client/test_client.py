"""The SDK's own logic."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas
import pyarrow
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose

from nearword import Client, InvalidRequest, NearwordError, ServerUnavailable
from tests.samples import topic_lines, topic_of

TEXTS = ["One fine day", "Two\nwet nights"]


@pytest.mark.parametrize(
    "data",
    [
        TEXTS,
        iter(TEXTS),
        [{"id": 1, "text": text} for text in TEXTS],
        pandas.DataFrame({"n": [1, 2, 3], "review": [*TEXTS, None]}),
        pandas.DataFrame({"read": [1, 2], "review": TEXTS}),
        pandas.Series([float("nan"), *TEXTS]),
        pyarrow.table({"text": TEXTS}),
        [["one", None, "fine", "day"], ("two", "wet", float("nan"), "nights")],
    ],
    ids=lambda data: type(data).__name__,
)
def test_data_in_memory(client, data):
    assert [row["tokens"] for row in client.preview(client.upload(data))["rows"]] == [
        ["one", "fine", "day"],
        ["two", "wet", "nights"],
    ]


def test_tokens_and_ids_stay_as_given(client):
    assert set(client.train([["C++", "U.S.", 7]] * 5, model="verbatim", epochs=1).vocabulary()) == {"C++", "U.S.", "7"}
    frame = pandas.DataFrame({"user": [1, 1, 2], "item": [7, None, 8]})
    assert [
        row["tokens"] for row in client.preview(client.upload(frame), session_column="user", item_column="item")["rows"]
    ] == [["7"], ["8"]]
    with pytest.raises(InvalidRequest, match="'New York'"):
        client.upload([["New York"]])


def test_lists_of_tokens_stay_as_given_when_their_dataset_is_named_by_id(client):
    dataset = client.upload([["C++", "U.S."]] * 5).id
    assert set(client.train(dataset, "by-id", epochs=1).vocabulary()) == {"C++", "U.S."}
    assert client.preview(dataset)["rows"][0]["tokens"] == ["C++", "U.S."]
    assert set(client.train(dataset, "by-id", epochs=1, tokenizer="words").vocabulary()) == {"c++", "u.s"}


def test_a_table_gives_its_texts_and_never_its_column_names(topic_model):
    texts = ["t1w1 t1w2", "t2w1"]
    tables = [
        pandas.DataFrame({"id": [1, 2], "Text": texts}),
        pandas.DataFrame({"a": texts}),
        pyarrow.table({"a": texts}),
    ]
    for given in [*tables, tables[2]["a"]]:
        assert_allclose(topic_model.embed(given), topic_model.embed(texts))
    pairs = pandas.DataFrame({"a": ["t1w1"], "b": ["t1w2"]})
    assert topic_model.similarities(pairs) == topic_model.similarity("t1w1", "t1w2")
    assert topic_model.neighbors_batch(pairs[["a"]]) == [topic_model.neighbors("t1w1")]
    with pytest.raises(InvalidRequest, match="It has 'a', 'b'"):
        topic_model.embed(pairs)
    for given in ({"text": texts}, b"t1w1", [object()]):
        with pytest.raises(TypeError):
            topic_model.embed(given)


def test_weights_may_be_a_series_or_any_pairs(client):
    model = client.import_vectors({number: [np.cos(number), np.sin(number)] for number in range(1, 9)}, "weighted")
    weights = {7: 1, 3: 2}
    for given in (pandas.Series(weights), pandas.Series([3, 7, 3]).value_counts(), weights.items()):
        assert model.neighbors(positive=given) == model.neighbors(positive=weights)
    assert model.neighbors(positive=pandas.Series([7, 3], [5, 9], name="item")) == model.neighbors(positive=[7, 3])


def test_each_language_keeps_the_tokenizer_of_its_own_upload(client):
    model = client.train({"en": ["C++ U.S.", "a b"], "de": [["C++", "U.S."], ["a", "b"]]}, "two-ways", min_count=1)
    assert [model.tokenize(["C++"], language=language) for language in ("en", "de")] == [[["c++"]], [["C++"]]]


def test_what_is_not_a_row_is_never_trained_on_as_its_printed_form(client, topics):
    for data in ([topics, topics], [topics.id], [pandas.DataFrame({"text": TEXTS})]):
        with pytest.raises(InvalidRequest, match="not datasets"):
            client.train(data, "printed")
    with pytest.raises(InvalidRequest, match="already uploaded"):
        client.train(topics, "printed", member="a.txt")


def test_a_mistake_in_a_spec_is_found_before_anything_is_uploaded(client):
    def unread():
        raise AssertionError("the data was read")
        yield

    for spec, message in [
        ({"epoch": 5}, "`epochs`"),
        ({"sg": 1}, "`type` set to skipgram"),
        ({"sep": ";"}, "`delimiter` is an option of the upload"),
        ({"dim": 0}, "dim"),
        ({"encoding": "utf-9"}, "not a text encoding"),
        ({"init_from": "nothing"}, "no model"),
    ]:
        with pytest.raises(NearwordError, match=message):
            client.train(unread(), "mistyped", **spec)


def test_ids_stay_whole_from_gensim_to_continued_training(client):
    theirs = KeyedVectors(4)
    theirs.add_vectors([f"sku-{number}" for number in range(30)], np.random.default_rng(0).normal(size=(30, 4)))
    imported = client.import_vectors(theirs, "skus")
    assert_allclose(imported.embed(["sku-1 sku-2"], pooling="mean")[0], theirs[["sku-1", "sku-2"]].mean(axis=0))
    assert [word for word, _ in imported.neighbors(["sku-1", "sku-2"])] == [
        word for word, _ in theirs.most_similar(["sku-1", "sku-2"])
    ]
    continued = client.train([["sku-1", "sku-2", "sku-99"]] * 20, "skus", init_from=imported, epochs=1)
    assert set(continued.vocabulary()) == {*theirs.index_to_key, "sku-99"}


def test_numbers_and_numpy_values_serve_as_ids_and_options(client):
    model = client.train(np.tile([1.0, 2, 3], (9, 1)), "numbered", epochs=1)
    vectors = model.vectors(np.array([1, 2]))
    assert [word for word, _ in model.neighbors(1, np.int64(5), deny={2})] == ["3"]
    assert model.neighbors_batch([1]) == [model.neighbors("1")]
    assert model.neighbors(vector=list(vectors[0]))[0].word == model.neighbors(vectors[0])[0].word == "1"
    assert model.embed_with_coverage(pandas.Series([None, "1"]))[1].tolist() == [0, 1]


@pytest.mark.parametrize(
    "row", [lambda text, label: f"__label__{label} {text}", lambda *cells: cells], ids=["lines", "pairs"]
)
def test_labelled_texts_in_memory(client, row):
    lines = topic_lines(100, 4, topics=2)
    model = client.train([row(line, topic_of(line)) for line in lines], "in-memory", "classifier", epochs=9)
    assert client.job(model.info().job).result["read"]["rows"] == 100
    assert model.evaluate([row(line, topic_of(line)) for line in lines], "classification")["score"] == 1


def test_a_dictionary_in_memory(client):
    first = client.train(topic_lines(200), "side", dim=2, epochs=1, min_count=1)
    pairs = [(f"t{topic}w0",) * 2 for topic in range(8)]
    aligned = client.align({"a": first, "b": first}, "sides", pairs)
    assert client.job(aligned.info().job).result["pairs"] == 8


@pytest.mark.parametrize("row", [" ".join, tuple], ids=["lines", "cells"])
def test_evaluations_in_memory(topic_model, row):
    pairs = [("t0w0", "t0w1", "9"), ("t0w0", "t1w1", "1")]
    assert topic_model.evaluate(map(row, pairs), "similarity")["score"] == 1
    assert topic_model.evaluate([row(["t0w0", "t0w1", "t1w0", "t1w1"])], "analogy")["covered"] == 1


def test_files_that_are_open_or_listed(client, tmp_path):
    (path := tmp_path / "a.csv").write_text("id,review\n17,Très bon\n", encoding="cp1252")
    with path.open(encoding="cp1252") as file:
        assert client.preview(client.upload(file))["rows"] == [{"text": "Très bon", "tokens": ["très", "bon"]}]
    assert len(client.preview(client.upload([path, path], encoding="cp1252"))["rows"]) == 2
    with pytest.raises(InvalidRequest, match="Path objects"):
        client.upload([str(path)])


def test_a_batch_past_the_size_limit_is_split(topic_model):
    texts = [f"t{topic}w0{' ' * 900_000}" for topic in range(40)]
    assert topic_model.tokenize(texts) == [[text.strip()] for text in texts]


@pytest.mark.parametrize("name", ["a.vec", "a.txt.gz", "a.bin", "a.bin.bz2"])
def test_an_export_is_what_its_name_says(topic_model, tmp_path, name):
    theirs = KeyedVectors.load_word2vec_format(topic_model.export(tmp_path / name), binary=".bin" in name)
    assert_allclose(theirs.vectors, topic_model.vectors(theirs.index_to_key), rtol=0)


def test_a_folder_goes_without_its_hidden_files(client, tmp_path):
    (tmp_path / "deep").mkdir()
    for name, text in {"a.txt": "first", "deep/b.txt": "second", ".env": "secret"}.items():
        (tmp_path / name).write_text(text)
    assert [row["text"] for row in client.preview(client.upload(tmp_path))["rows"]] == ["first", "second"]


def test_progress_bars(server, capsys):
    Client(server.url, progress=True).train(topic_lines(300), model="shown", epochs=2)
    shown = capsys.readouterr().err
    assert "uploading" in shown and "100%, epoch 2, loss" in shown


def test_only_safe_requests_are_sent_again():
    seen = []

    class Failing(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            seen.append(self.headers["Idempotency-Key"])
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Failing) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        client = Client(f"127.0.0.1:{proxy.server_port}", retries=2)
        for call in (lambda: client.upload(b"text"), lambda: client.submit(type="cbow")):
            with pytest.raises(ServerUnavailable):
                call()
        proxy.shutdown()
    assert seen == [None, seen[1], seen[1], seen[1]] and seen[1]
