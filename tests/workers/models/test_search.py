"""Training a search model, and what it then finds."""

from unittest.mock import Mock

import bm25s
import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from nearword import InvalidRequest
from nearword.answers import merged
from nearword.bags import Bags, offsets_of
from nearword.models.documents import ranking
from nearword.models.queries.requests import DocumentSearch
from nearword.models.queries.search import search
from nearword.models.text_vectors import embed
from tests.pretrained import as_tar, save_wordllama
from tests.samples import as_file, as_jsonl, catalogue
from tests.trainers import Trainer
from workers.models.search.corpus import PASSAGE_WORDS, split_passages

ROWS = catalogue()


def ask(model, query, k=10, **options):
    request = DocumentSearch(queries=[query if isinstance(query, dict) else {"text": query}], k=k, **options)
    return merged(search(model, request))["results"][0]


def ids(model, query, k=10, **options):
    return [hit["id"] for hit in ask(model, query, k, **options)["hits"]]


def numbers(model, query, k=10, **options):
    return [int(id[1:]) for id in ids(model, query, k, **options)]


def vectors(model, texts):
    return embed(model, model.space(), texts).vectors


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    trainer = Trainer(tmp_path_factory.mktemp("search") / "models")
    trainer.model = trainer.run(type="search", dataset=as_jsonl(ROWS), text_column=["title", "text"], epochs=60)
    return trainer


def test_vectors_find_documents_of_the_topic_that_lack_the_word(shop):
    is_of_topic = []
    for topic, row in enumerate(ROWS[:8]):
        word = row["title"].split()[0]
        having = numbers(shop.model, word, 100, mode="words")
        lacking = [number for number in numbers(shop.model, word, 100, mode="vectors") if number not in having]
        is_of_topic += [number % 8 == topic for number in lacking[:10]]
    assert len(is_of_topic) == 80 and np.mean(is_of_topic) > 0.9  # by chance it would be a tenth


def test_each_mode_scores_as_an_independent_computation_does(shop):
    query = " ".join(ROWS[3]["title"].split())
    texts = [f"{row['title']} {row['text']}" for row in ROWS]
    cosines = vectors(shop.model, texts) @ vectors(shop.model, [query])[0]
    peer = bm25s.BM25()
    peer.index([3 * text.split() for text in texts], show_progress=False)  # all their words are among the first
    bm25 = peer.get_scores(query.split())
    has_all = np.array([set(query.split()) <= set(text.split()) for text in texts])
    assert 0 < has_all.sum() < 10
    for mode, scores in {
        "vectors": cosines,
        "words": bm25,
        "hybrid": 0.65 * cosines + 0.35 * (bm25 / bm25.max() + has_all),
    }.items():
        hits = ask(shop.model, query, mode=mode)["hits"]
        assert [hit["score"] for hit in hits] == pytest.approx(np.sort(scores)[::-1][:10], abs=1e-5)
        assert [hit["score"] for hit in hits] == pytest.approx([scores[int(hit["id"][1:])] for hit in hits], abs=1e-5)


CONDITIONS = [
    ({"brands": "Maker 2"}, lambda n: n % 5 == 2),
    ({"brands": ["Brand 0", "Maker 1"], "stocked": True}, lambda n: (n % 3 == 0 or n % 5 == 1) and n % 2 == 0),
    ({"price": {"gte": 5, "lt": 20}}, lambda n: 10 <= n < 40),
    ({"price": {"lte": "26"}}, lambda n: n <= 52 and n % 50),
    ({"price": [3, 4.5]}, lambda n: n in (6, 9)),
    ({"price": None}, lambda n: n % 50 == 0),
    ({"added": {"gt": "2024-11-15"}}, lambda n: n % 12 == 11),
    ({"id": ["p7", "p9", "gone"]}, lambda n: n in (7, 9)),
    ({"title": ROWS[5]["title"]}, lambda n: n == 5),
    ({"brands": "brand 0"}, lambda n: False),
    ({"brands": []}, lambda n: False),
]


@pytest.mark.parametrize(("where", "holds"), CONDITIONS)
def test_where_gives_the_best_of_those_that_qualify(shop, where, holds):
    query = ROWS[0]["text"]
    expected = list(filter(holds, numbers(shop.model, query, len(ROWS))))
    assert len(expected) == sum(bool(holds(number)) for number in range(len(ROWS)))
    assert numbers(shop.model, query, 20, where=where) == expected[:20]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": {"colour": "red"}}, "no field 'colour'. Use one of: 'title', 'text', 'price'"),
        ({"where": {"title": {"gte": 5}}}, "'title' is text"),
        ({"where": {"price": "cheap"}}, "takes a number"),
        ({"where": {"price": {"lt": True}}}, "takes a number"),
        ({"where": {"added": {"lt": 2024}}}, "takes a date"),
        ({"fields": ["colour"]}, "no field 'colour'"),
    ],
)
def test_a_bad_condition_is_refused_with_its_cause(shop, options, cause):
    with pytest.raises(InvalidRequest, match=cause):
        ask(shop.model, "anything", **options)


def test_documents_like_one_leave_it_out_and_carry_their_fields(shop):
    for mode in ("hybrid", "vectors", "words"):
        found = numbers(shop.model, {"id": "p11"}, mode=mode)
        assert 11 not in found and [number % 8 for number in found] == [3] * 10
    [hit] = ask(shop.model, {"id": "p11"}, where={"id": "p50"})["hits"]
    assert {"id": "p50", **hit["fields"]} == ROWS[50]
    assert ask(shop.model, {"id": "p11"}, 1, fields=["price"])["hits"][0]["fields"].keys() == {"price"}
    assert ask(shop.model, {"id": "nothing"})["error"]["code"] == "unknown_document"


def test_a_misspelt_word_counts_and_is_listed(shop):
    word = ROWS[2]["title"].split()[0]
    slip = word[:2] + word[3:]
    answer = ask(shop.model, f"{slip} Ωmega")
    assert (answer["unknown"], answer["corrections"]) == ([slip, "Ωmega"], {slip: word})
    assert all(word in f"{hit['fields']['title']} {hit['fields']['text']}" for hit in answer["hits"])
    assert ask(shop.model, " ?! ") == {"hits": [], "unknown": [], "corrections": {}}


def test_every_text_with_a_word_has_a_vector_and_unseen_spellings_stay_near(shop):
    embedded = embed(shop.model, shop.model.space(), ["kohlrabi", "kohlrabis", "kohlraby", "東京", "the", "..."])
    np.testing.assert_allclose(np.linalg.norm(embedded.vectors, axis=1), [1, 1, 1, 1, 1, 0], atol=1e-6)
    cosines = embedded.vectors @ embedded.vectors[0]
    assert cosines[1] > 0.99 and cosines[2] > 0.2 > abs(cosines[3])
    assert embedded.unknown[0] == ["kohlrabi"]


@pytest.mark.parametrize("word_weight", [None, 0.0])
def test_a_rare_word_or_a_part_number_always_finds_its_document(trainer, word_weight):
    rows = [dict(row) for row in ROWS]
    filler = " ".join(row["text"] for row in ROWS[1::8] * 4)
    rows[1]["text"] = f"{filler} with the XJ-9000 {filler} runnings {filler}"
    rows[2]["id"] = "QK-7001"
    rows[3]["text"] += " LV4109-RED"
    for row in rows[16:60]:
        row["text"] += " run XJ 9000"
    model = trainer.run(type="search", dataset=as_jsonl(rows), epochs=10, word_weight=word_weight)
    assert model.documents.info.passages > len(rows) + 10
    for rare, id in {"XJ-9000": "p1", "xj9000": "p1", "Runnings": "p1", "qk7001": "QK-7001", "LV4109": "p3"}.items():
        assert ids(model, rare, 1) == [id] and not ask(model, rare)["unknown"]
        assert id in ids(model, f"{ROWS[4]['title']} {rare} {ROWS[4]['text']}")


def test_a_long_document_is_found_by_any_passage_and_only_once(trainer):
    parts = [" ".join(row["text"] for row in ROWS[topic::8] * 2) for topic in range(4)]
    rows = [{"id": "book", "text": " ".join(parts)}, *(row for row in ROWS if int(row["id"][1:]) % 8 >= 4)]
    model = trainer.run(type="search", dataset=as_jsonl(rows), text_column="text", epochs=30)
    for topic in range(4):
        hits = ask(model, ROWS[topic]["text"], mode="vectors")["hits"]
        assert [hit["id"] for hit in hits].count("book") == 1 and len(hits) == 10
        assert hits[0]["id"] == "book" and hits[0]["score"] > 0.5


def test_passages_cover_every_word_with_an_overlap():
    lengths = np.array([0, 5, 400, 401, 39, 1234, 10_000])
    passages, owners = split_passages(Bags(np.arange(lengths.sum()), offsets_of(lengths)))
    assert np.unique(passages.rows).tolist() == list(range(lengths.sum())) and passages.lengths.max() <= PASSAGE_WORDS
    assert (np.repeat(np.arange(7), lengths)[passages.rows] == passages.spread(owners)).all()
    assert np.bincount(owners).tolist() == [1, 1, 1, 2, 1, 4, 28]


def test_the_index_agrees_with_exact_scoring_also_under_a_filter(trainer, monkeypatch):
    rows = catalogue(21_000)
    model = trainer.run(type="search", dataset=as_jsonl(rows), epochs=2, dim=48, text_column=["title", "text"])
    assert model.documents.info.index.kind == "ivf-pq"
    monkeypatch.setattr(ranking, "MOST_SCANNED", 100)
    monkeypatch.setattr(ranking, "_FIRST_WORD_CANDIDATES", 10)
    index = model.documents.searcher.index
    monkeypatch.setattr(index, "scan_is_faster", lambda depth, rows: False)
    monkeypatch.setattr(index, "candidates", used := Mock(wraps=index.candidates))
    for options in ({}, {"mode": "vectors"}, {"where": {"stocked": True}}):
        queries = [{"text": row["title"]} for row in rows[:40:2]] + [{"id": row["id"]} for row in rows[:20:2]]
        shared = [len({*ids(model, q, **options)} & {*ids(model, q, exact=True, **options)}) for q in queries]
        assert np.mean(shared) >= 9.8
    assert used.call_count == 90


def clicks(rows):
    """Queries in words that no document has: each topic has its own five."""
    names = [[f"{chr(97 + topic) * 3}{letter * 3}" for letter in "uvwxy"] for topic in range(8)]
    lines = [f"{names[n % 8][n % 5]} {names[n % 8][n // 40 % 5]},{row['id']}" for n, row in enumerate(rows)]
    return as_file(["query,id", *lines])


def test_pairs_teach_words_that_no_document_has_and_are_scored_on_held_out_queries(trainer):
    model = trainer.run(type="search", dataset=as_jsonl(ROWS), pairs_dataset=clicks(ROWS), epochs=20)
    validation = trainer.result["validation"]
    assert validation["queries"] == 40 and validation["word_weight"] == model.documents.info.word_weight
    assert validation["words"]["ndcg"] == 0 and validation["score"] == validation["hybrid"]["ndcg"] > 0.02
    assert {number % 8 for number in numbers(model, "cccuuu cccvvv")} == {2}
    result = trainer.run(type="evaluate", model=model, task="retrieval", dataset=clicks(ROWS))
    assert (result["also_in_training"], result["score_on_new_queries"]) == (200, None)
    assert "flatters" in trainer.result["notes"][0]


def test_the_evaluation_agrees_with_scikit_learn(shop):
    random = np.random.default_rng(0)
    queries = [row["title"] for row in ROWS[:30]]
    gains = random.integers(1, 4, (30, 400)) * (random.random((30, 400)) < 0.2)
    lines = [f"{queries[query]},p{row},{gains[query, row]}" for query, row in np.argwhere(gains)]
    result = shop.run(
        type="evaluate", model=shop.model, task="retrieval", dataset=as_file(["query,id,relevance", *lines])
    )
    for mode in ("hybrid", "vectors"):
        orders = np.array([numbers(shop.model, query, 400, mode=mode) for query in queries])
        is_hit = np.take_along_axis(gains, orders[:, :10], axis=1) > 0
        expected = {
            "ndcg": ndcg_score(gains, -orders.argsort(axis=1), k=10),
            "recall": np.mean(is_hit.sum(axis=1) / (gains > 0).sum(axis=1)),
            "mrr": np.mean(is_hit.any(axis=1) / (1 + is_hit.argmax(axis=1))),
        }
        for name, value in expected.items():
            low, high = result[mode][f"{name}_interval"]
            assert low < result[mode][name] == pytest.approx(value) and value < high
    assert result["score"] == result["hybrid"]["ndcg"] and result["also_in_training"] == 0


def test_a_frozen_version_takes_new_documents_and_keeps_its_encoder(shop):
    rows = [*ROWS[8:], {"id": "new", "title": "Kohlrabi", "text": ROWS[0]["text"], "brands": ["Acme"]}]
    child = shop.run(type="search", dataset=as_jsonl(rows), init_from=shop.model, freeze=True)
    assert "training" not in shop.stages and "8 of the 400 documents" in shop.result["notes"][0]
    texts = [ROWS[0]["title"], "kohlrabi salad"]
    assert vectors(child, texts).tobytes() == vectors(shop.model, texts).tobytes()
    assert ids(child, "kohlrabi", 1) == ids(child, ROWS[0]["text"], 1) == ["new"]
    assert "p0" not in ids(child, ROWS[0]["text"], 1000) and child.documents.info.text_columns == ["title", "text"]


def test_continuing_from_a_search_model_keeps_words_that_the_new_documents_lack(shop):
    word = ROWS[0]["title"].split()[0]
    rows = [row for row in ROWS if word not in f"{row['title']} {row['text']}"]
    child = shop.run(type="search", dataset=as_jsonl(rows), init_from=shop.model, epochs=5)
    assert {number % 8 for number in numbers(child, word)} == {0} and ask(child, word)["corrections"] == {}
    with pytest.raises(InvalidRequest, match="`language`"):
        shop.run(type="search", dataset=as_jsonl(rows), init_from=shop.model, language="de")


FACTS = [
    "The car needs new tyres.",
    "A doctor treats the patient.",
    "Bake the bread in the oven.",
    "Dogs bark at night.",
]


def test_a_pretrained_table_or_a_word_model_brings_words_that_no_document_has(trainer, tmp_path):
    table = trainer.run(type="import", dataset=as_tar(save_wordllama(tmp_path / "table")))
    model = trainer.run(type="search", dataset=as_file(FACTS), init_from=table)
    child = trainer.run(type="search", dataset=as_file(FACTS), init_from=model, freeze=True)
    for own in (model, child):
        assert [ids(own, query, 1)[0] for query in ("automobile", "physician", "cooking", "puppy")] == list("1234")
    words = trainer.run(type="import", dataset=b"car 1 0 0\nvan 1 0.1 0\ndoctor 0 1 0\nnurse 0 1 0.1\nbread 0 0 1\n")
    model = trainer.run(type="search", dataset=as_file(["car", "doctor", "bread"]), init_from=words, freeze=True)
    assert [ids(model, query, 1)[0] for query in ("vans", "Nurse")] == ["1", "2"]


@pytest.mark.parametrize("lines", [["word"], ["the", "of it"], ["one two", "?!", "two three"]])
def test_the_smallest_collections_work(trainer, lines):
    model = trainer.run(type="search", dataset=as_file(lines))
    found = ids(model, lines[0])
    assert found[0] == "1" and len(found) == len(lines)


def test_one_thread_repeats_its_bits_and_compression_keeps_the_hits(shop):
    spec = {"type": "search", "dataset": as_jsonl(ROWS), "pairs_dataset": clicks(ROWS[:20]), "epochs": 3, "threads": 1}
    first, second = (shop.run(**spec) for _ in range(2))
    assert first.documents.vectors.tobytes() == second.documents.vectors.tobytes()
    small = shop.run(type="compress", source=shop.model)
    assert small.bytes < 0.7 * shop.model.bytes and shop.result["drift"]["search_overlap"] > 0.95
