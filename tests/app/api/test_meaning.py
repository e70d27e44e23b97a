"""No word is answered for another, or left out, without the answer saying so."""

import tarfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nearword import UnknownWord, VocabularyWarning
from nearword.models.model import MappedModel
from tests.samples import SHOP_COLUMNS, as_npz, shop_rows, topic_lines, topic_of

WORDS = ["c++", "c", "c#", "e-mail", "u.s.", "the", "e", "mail", "😍", "sous", "vide", "river_NOUN", "4262"]


@pytest.fixture(scope="module")
def imported(client):
    return client.import_vectors(as_npz(WORDS, np.eye(len(WORDS)) + 0.1), "symbols", tokenizer="words")


def test_names_with_symbols_and_emoji_are_words_of_their_own(client):
    model = client.train(["we hire C++ people", "C# is <b>fine</b>", "plain C"] * 5, "hiring", epochs=1)
    assert {"c++", "c#", "c"} <= set(model.vocabulary()) and "b" not in model.vocabulary()
    assert model.similarity("C++", "c#") < 0.99
    rows = [(f"the {food} {face}", face) for food in ("bread", "toast", "cake", "roll") for face in "😍😡"]
    classifier = client.train(rows, "faces", "classifier")
    assert [found.labels[0].label for found in classifier.predict(["the bread 😍", "the bread 😡"])] == ["😍", "😡"]


def test_language_settles_turkish_casing_in_training_and_in_queries(client):
    model = client.train(["Işık yandı", "bu ışık yandı"], "turkish", language="tr", min_count=1, epochs=1)
    assert model.vocabulary()["ışık"] == 2 and model.tokenize(["IŞIK"], language="tr") == [["ışık"]]
    pair = client.train({"en": ["I go", "I run"], "tr": ["Işık", "ışık"]}, "casings", min_count=1, epochs=1)
    assert [pair.tokenize(["I"], language=language) for language in ("en", "tr")] == [[["i"]], [["ı"]]]


def test_a_piece_that_imported_vectors_have_is_looked_up_as_it_stands(client, imported):
    text = "C++, c# c (E-mail) the U.S., e-mail. mail/e 😍"
    tokens = ["c++", "c#", "c", "e-mail", "the", "u.s.", "e-mail", "mail", "e", "😍"]
    assert imported.tokenize([text]) == [tokens]
    assert_allclose(imported.embed(WORDS), imported.vectors(WORDS), rtol=1e-6)
    continued = client.train([text] * 5, "symbols", init_from=imported, epochs=1)
    assert {word for word, count in continued.vocabulary().items() if count} == set(tokens)


def test_a_word_of_several_tokens_is_answered_from_its_parts_and_says_so(server, imported):
    parts = {"Sous-vide": ["sous", "vide"]}
    found = imported.neighbors("Sous-vide")
    assert found.parts == parts and not {"sous", "vide"} & dict(found).keys() and "answered from" in repr(found)
    with pytest.warns(VocabularyWarning, match="'Sous-vide' was answered from 'sous', 'vide'"):
        assert_allclose(imported.vectors(["Sous-vide"])[0], imported.vectors(["sous", "vide"]).mean(axis=0))
    for route, body in {
        "vectors": {"words": ["Sous-vide", "C"]},
        "similarity": {"pairs": [["c", "Sous-vide"]]},
        "odd-one-out": {"words": ["c", "e", "Sous-vide"]},
        "axis": {"positive": ["Sous-vide"], "negative": ["c"]},
    }.items():
        answer = server.http.post(f"/v1/models/{imported.ref}/{route}", json=body).json()
        assert answer["parts"] == parts and answer.get("status") in (None, ["parts", "known"])
    with pytest.raises(UnknownWord, match="nor is its part 'vidde'") as raised:
        imported.neighbors("sous vidde")
    assert raised.value.suggestions == ["sous vide"]


def test_a_dropped_symbol_is_owned_up_to(topic_model):
    assert topic_model.neighbors("$t1w1").parts == {"$t1w1": ["t1w1"]} and not topic_model.neighbors("T1W1").parts
    with pytest.warns(VocabularyWarning):
        topic_model.contexts("t1w1 t1w2")


def test_every_answer_lists_the_words_that_it_left_out(server, client, topic_model, topics):
    text = "t1w1 Kohlrabi t1w2 kohlrabi swede"
    unknown = ["kohlrabi", "swede"]
    assert topic_model.neighbors(text=text).unknown == unknown
    assert topic_model.embed_with_coverage([text, "t1w1"]).unknown == [unknown, []]
    classifier = client.train([(line, topic_of(line)) for line in topic_lines(500)], "lister", "classifier", epochs=1)
    assert classifier.predict([text])[0].unknown == unknown
    for ask in (topic_model.embed, client.train(topics, "windows", "cw", dim=4, epochs=1).score):
        with pytest.warns(VocabularyWarning) as warned:
            ask([text])
        assert warned[0].message.unknown == unknown
    post = server.http.post
    assert post("/v1/models/topics/embed", json={"texts": [text]}).json()["unknown"] == [unknown]
    assert post("/v1/embeddings", json={"model": "topics@1", "input": text}).json()["data"][0]["unknown"] == unknown
    assert post("/v1/models/topics/similarity", json={"pairs": [["t1w1", "swede"]]}).json()["unknown"] == ["swede"]


def test_what_is_said_of_an_unknown_word_fits_the_model(client, imported):
    def error(model, word):
        with pytest.raises(UnknownWord) as raised:
            model.neighbors(word)
        return raised.value

    assert error(imported, "river").suggestions == ["river_NOUN"]
    assert error(imported, "4261").suggestions == [] and "train" not in str(error(imported, "qwxz"))
    items = client.train(shop_rows(), "shelves", epochs=1, **SHOP_COLUMNS)
    assert error(items, "Shelf 1/0099").suggestions == [] and "subwords" not in str(error(items, "Shelf 1/0099"))
    assert error(items, "shelf 1/001").suggestions == ["Shelf 1/001"]


def test_stored_models_and_their_children_keep_their_tokenizer(root, tmp_path, workshop):
    with tarfile.open(root / "tests" / "stored" / "format-1.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    stored = (
        MappedModel.of_folder(path.parent, "old@1")
        for path in sorted(tmp_path.glob("data/store/models/*/manifest.json"))
    )
    parent = next(model for model in stored if model.manifest.spec["type"] == "skipgram")
    workshop.adopt(parent.ref, min(tmp_path.glob("data/store/models/*")))
    text = "New York: C++ <br> 3/4 😍 ﬁn"
    tokens = ["new_york", "c", "br", "3", "4", "ﬁn"]
    child = workshop.run(type="skipgram", dataset=f"{text}\n".encode() * 9, init_from=parent, epochs=1)
    assert parent.space().pipeline.tokenize(text) == child.space().pipeline.tokenize(text) == tokens
    assert (child.space().vocabulary.counts[child.space().vocabulary.rows(tokens[1:])] == 9).all()
