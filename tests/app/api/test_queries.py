"""Queries against gensim and exact search, on a model large enough to have a real index."""

import csv
import io
import zipfile

import numpy as np
import openai
import pytest
from gensim.models import KeyedVectors
from numpy.testing import assert_allclose, assert_array_equal

from nearword import InvalidRequest, UnknownWord
from tests.samples import as_file, as_npz, clustered_vectors, topic_lines, topic_of, translated

SIZE = 20_000
WORDS = [f"w{number}" for number in range(SIZE)]
COUNTS = np.arange(SIZE, 0, -1)


@pytest.fixture(scope="module")
def theirs():
    vectors = KeyedVectors(33)
    vectors.add_vectors(WORDS, clustered_vectors(SIZE, 33))
    return vectors


@pytest.fixture(scope="module")
def model(client, theirs):
    return client.import_vectors(as_npz(WORDS, theirs.vectors, counts=COUNTS), model="large")


@pytest.fixture(scope="module")
def awkward(client):
    words = ["Paris", "paris", "new york", "=1+1", "nil", "c"]
    return client.import_vectors(
        as_npz(words, np.array([[1, 0], [0, 1], [1, 1], [1, 2], [0, 0], [2, 1]])), model="awkward"
    )


def same(ours, expected):
    assert [found.word for found in ours] == [word for word, _ in expected]
    assert_allclose([found.score for found in ours], [score for _, score in expected], rtol=1e-4, atol=2e-6)


def test_the_index_finds_the_true_neighbours_with_exact_scores(model, theirs):
    assert model.info().index["kind"] == "ivf-pq" and model.info().index["recall"] >= 0.99
    for asked in (WORDS[:300], WORDS[-300:]):
        hits = 0
        for word, found in zip(asked, model.neighbors_batch(asked), strict=True):
            hits += len(dict(found).keys() & dict(theirs.most_similar(word)).keys())
            assert found[-1].score == pytest.approx(theirs.similarity(word, found[-1].word), abs=2e-6)
        assert hits >= 0.99 * 3000


def test_the_indexs_lists_are_mapped_and_so_shared(server, model):
    model.neighbors("w1")
    job = model.info().job
    [lists] = (part for part in server.process.memory_maps() if job in part.path and part.path.endswith("lists.bin"))
    assert lists.rss and not lists.anonymous


def test_vectors_unlike_any_word_find_their_true_neighbours_too(model, theirs):
    asked = np.random.default_rng(1).normal(size=(50, 33))
    answers = model.neighbors_batch([{"vector": vector.tolist()} for vector in asked])
    truth = [theirs.similar_by_vector(vector) for vector in asked]
    assert sum(len(dict(ours).keys() & dict(true).keys()) for ours, true in zip(answers, truth, strict=True)) >= 495


def test_the_shortcut_route_answers_as_the_ordinary_one(server, model):
    for query in ("word=W7", "word=w7&k=3", "k=25&word=%77%37"):
        answers = [server.http.get(f"/v1/models/large/neighbors?{query}{more}").json() for more in ("", "&exact=false")]
        assert answers[0] == answers[1] and answers[0]["model"] == "large@1"


def test_queries_agree_with_gensim(model, theirs):
    terms = {"positive": ["w1", "w2"], "negative": ["w3"]}
    same(model.neighbors("w5", 1000, exact=True)[:50], theirs.most_similar("w5", topn=50))
    same(model.neighbors(**terms, exact=True), theirs.most_similar(**terms))
    same(model.neighbors(**terms, method="3cosmul"), theirs.most_similar_cosmul(**terms))
    same(model.neighbors(vector=1e30 * theirs["w9"].astype(float)), theirs.similar_by_vector(theirs["w9"]))
    same(model.neighbors(text="W9, unknown!"), theirs.similar_by_vector(theirs["w9"]))
    assert model.similarity("w1", "w2") == pytest.approx(theirs.similarity("w1", "w2"), abs=1e-6)
    assert model.odd_one_out(WORDS[:6]) == theirs.doesnt_match(WORDS[:6])
    axis = theirs.get_mean_vector(["w1", "w2"]) - theirs.get_mean_vector(["w3"])
    assert_allclose(
        model.axis(["w1", "w2"], ["w3"], ["w4", "w1", "no"]),
        [*theirs.cosine_similarities(axis, theirs[["w4", "w1"]]), np.nan],
        atol=1e-5,
    )


def test_weights_count_as_in_gensim(model, theirs):
    weighted = {"positive": [("w1", 100), "w2", ("w3", 0.1)], "negative": [("w4", 30)]}
    expected = theirs.most_similar([("w1", 100), "w2", ("w3", 0.1), ("w4", -30)])
    same(model.neighbors(**weighted, exact=True), expected)
    same(model.neighbors({"w1": 100, "w2": 1, "w3": 0.1, "w4": -30}, exact=True), expected)
    twice = model.neighbors(positive={"w1": 2, "w2": 1}, method="3cosmul")
    assert [word for word, _ in twice] == [word for word, _ in theirs.most_similar_cosmul(["w1", "w1", "w2"])]
    assert_allclose(
        model.axis({"w1": 3, "w2": 1}, ["w3"], ["w4"]), model.axis(["w1"] * 3 + ["w2"], ["w3"], ["w4"]), atol=1e-5
    )


def test_filters_apply_inside_the_search(model, theirs):
    ranked = theirs.most_similar("w5", topn=SIZE)
    nearest = [word for word, _ in ranked[:200]]
    same(model.neighbors("w5", deny=nearest), ranked[200:210])
    same(model.neighbors_batch([{"word": "w5", "deny": [*nearest[:3], "no"]}, "w5"])[0], ranked[3:13])
    same(model.neighbors("w5", allow=[*(word for word, _ in ranked[-3:]), "w5", "no"]), ranked[-3:])
    for rows in (100, 15_000):
        same(
            model.neighbors("w5", min_count=COUNTS[rows - 1].item()),
            [pair for pair in ranked if int(pair[0][1:]) < rows][:10],
        )
    same(model.neighbors("w5", min_score=(ranked[3][1] + ranked[4][1]) / 2), ranked[:4])
    assert model.neighbors("w5", allow=[]) == model.neighbors_batch([]) == []


def test_one_bad_query_fails_alone_and_nothing_is_silently_zero(awkward):
    queries = [
        "Paris",
        "Pariss",
        "nil",
        {"vector": [0, 0]},
        {"vector": [1]},
        {"text": "?"},
        {"positive": ["c"], "negative": ["c"]},
        "c++",
    ]
    good, *bad = awkward.neighbors_batch(queries)
    assert [found.word for found in good] == ["c", "new york", "=1+1", "paris"]
    codes = [
        "unknown_word",
        "zero_vector",
        "zero_vector",
        "wrong_dimension",
        "no_known_word",
        "zero_vector",
        "unknown_word",
    ]
    assert [error.code for error in bad] == codes and bad[0].suggestions[0] == "Paris"
    assert_allclose(awkward.similarities([("Paris", "paris"), ("nil", "c"), ("PARIS", "c")]), [0, np.nan, np.nan])
    with pytest.raises(InvalidRequest, match="zero"):
        awkward.neighbors("nil")
    with pytest.raises(InvalidRequest, match="without word counts"):
        awkward.neighbors("c", min_count=2)


def test_vectors_arrive_bit_for_bit_as_json_and_as_arrays(server, model, theirs):
    asked = WORDS + WORDS[:5000]
    assert_array_equal(model.vectors(asked), theirs[asked])
    answer = server.http.post("/v1/models/large/vectors", json={"words": ["w3", "no"]}).json()
    assert (answer["status"], answer["vectors"][1]) == (["known", "unknown"], None)
    assert_array_equal(np.float32(answer["vectors"][0]), theirs["w3"])
    with pytest.raises(UnknownWord, match="'no'"):
        model.vectors(["w3", "no"])
    assert model.vectors([]).shape == (0, 33)


def test_text_vectors(model, theirs):
    weights = 1e-3 / (1e-3 + COUNTS[[0, 19_000, 0]] / COUNTS.sum())
    vectors, coverage = model.embed_with_coverage(["W0, w19000\nw0 what", "", "what"])
    assert_allclose(vectors[0], np.average(theirs[["w0", "w19000", "w0"]], axis=0, weights=weights), atol=1e-5)
    assert np.isnan(vectors[1:]).all() and coverage.tolist() == [0.75, 0, 0]
    assert_allclose(model.embed(["w1 w2"], pooling="mean")[0], theirs[["w1", "w2"]].mean(axis=0), atol=1e-6)
    assert model.tokenize(["W1, w2!", ""]) == [["w1", "w2"], []]


def test_the_openai_client(server, model):
    theirs = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0)
    assert ("large@1", "model") in [(listed.id, listed.object) for listed in theirs.models.list()]
    embeddings = theirs.embeddings
    expected = model.embed(["w1 w2", "w3"])
    for options in ({}, {"encoding_format": "float", "dimensions": 33}):
        answer = embeddings.create(model="large@1", input=["w1 w2", "w3"], **options)
        assert_allclose(
            [item.embedding for item in answer.data],
            expected / np.linalg.norm(expected, axis=1, keepdims=True),
            atol=1e-6,
        )
        assert (answer.model, answer.usage.total_tokens) == ("large@1", 3)
    for ref, given, message in [
        ("large", "w1", "large@1"),
        ("large@1", [], "empty"),
        ("large@1", [[5, 6]], "check_embedding_ctx_length"),
        ("large@1", ["w1", "no"], "Input 1"),
    ]:
        with pytest.raises(openai.BadRequestError, match=message):
            embeddings.create(model=ref, input=given)


def test_exports(client, model, theirs, tmp_path):
    for format, options in {
        "word2vec-text": {},
        "word2vec-binary": {"binary": True},
        "glove": {"no_header": True},
    }.items():
        loaded = KeyedVectors.load_word2vec_format(model.export(tmp_path / format, format, limit=9000), **options)
        assert loaded.index_to_key == WORDS[:9000] and loaded.vectors.tobytes() == theirs.vectors[:9000].tobytes()
    with np.load(model.export(tmp_path / "a.npz", "npz")) as arrays:
        assert (
            arrays["words"].tolist() == WORDS
            and (arrays["counts"] == COUNTS).all()
            and (arrays["vectors"] == theirs.vectors).all()
        )
    with zipfile.ZipFile(model.export(tmp_path / "a.zip", "projector", limit=2)) as archive:
        assert archive.read("metadata.tsv") == b"word\tcount\nw0\t20000\nw1\t19999\n"
        assert_array_equal(np.loadtxt(archive.open("vectors.tsv"), np.float32, delimiter="\t"), theirs.vectors[:2])
    table = model.export(tmp_path / "a.csv", "neighbors", k=2, min_count=19_000, min_score=0.5).read_text("utf-8-sig")
    rows = [(row["word"], row["neighbor"]) for row in csv.DictReader(io.StringIO(table))]
    assert rows == [
        (word, near)
        for word in WORDS[:1001]
        for near, score in theirs.most_similar(word, topn=2, restrict_vocab=1001)
        if score >= 0.5
    ]


def test_exports_never_corrupt_a_row_or_run_a_formula(awkward, tmp_path):
    with pytest.raises(InvalidRequest, match="'new york'"):
        awkward.export(tmp_path / "a.vec")
    assert not list(tmp_path.iterdir())
    assert "new_york" in KeyedVectors.load_word2vec_format(awkward.export(tmp_path / "a.vec", spaces="underscore"))
    rows = list(csv.DictReader(io.StringIO(awkward.export(tmp_path / "a.csv", "neighbors").read_text("utf-8-sig"))))
    assert (
        {row["word"] for row in rows}
        == {row["neighbor"] for row in rows}
        == {"Paris", "paris", "new york", "'=1+1", "c"}
    )


def test_a_map_keeps_near_words_near(topic_model):
    words, places = topic_model.map(limit=200)
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1]
    assert (
        np.mean([topic_of(word) == topic_of(words[other]) for word, other in zip(words, nearest, strict=True)]) > 0.95
    )
    around, _ = topic_model.map("t2w0", limit=20)
    assert around[0] == "t2w0" and set(map(topic_of, around)) == {"t2"}


def test_a_comparison_tells_change_from_chance(client):
    lines = topic_lines(6000, topics=30, words=20)
    changed = [
        line.replace("t0w0 ", "t9w0x ").replace("t9w0 ", "t0w0 ").replace("t9w0x ", "t9w0 ")
        for line in map("{} ".format, lines)
    ]
    train = {"model": "drift", "dim": 24, "epochs": 8}
    first, moved = (client.train(as_file(text), **train) for text in (lines, [*changed, *["t3w1 fresh"] * 9]))
    found = first.compare(moved)
    assert found["vocabulary"]["commonest_gained"] == ["fresh"] and found["bands"][0]["verdict"] == "unknown"
    assert {word["word"] for word in found["moved"]} == {"t0w0", "t9w0"}
    twin = client.train(as_file(lines), **train, seed=2)
    [band] = (found := first.compare(twin))["bands"]
    assert found["same_recipe"] and not found["moved"] and band["overlap"] < 0.9 and band["verdict"] == "noise"
    assert first.compare(moved)["bands"][0]["verdict"] == "noise"
    unrelated = client.train(
        as_file(
            topic_lines(6000, topics=1, words=20) + [" ".join(f"t{t}w{w}" for t in range(30)) for w in range(20)] * 50
        ),
        **train,
    )
    assert first.compare(unrelated)["bands"][0]["verdict"] == "changed"


def test_a_comparison_sees_swapped_languages_and_sets_one_language_beside_two(client, topic_model):
    lines = topic_lines(200)
    sides = [client.upload(lines), client.upload(map(translated, lines))]
    first, twin, swapped = (
        client.train(dict(zip(("en", "xx"), order, strict=True)), "swap", epochs=1, seed=seed)
        for seed, order in enumerate((sides, sides, sides[::-1]))
    )
    assert [first.compare(other, language="en")["same_recipe"] for other in (twin, swapped)] == [True, False]
    assert topic_model.compare(first, language="en")["vocabulary"]["gained"] == 0


def test_task_models_are_served(server, client, topics):
    lines = topic_lines(600, 4)
    classifier = client.train(
        [{"text": line, "label": topic_of(line)} for line in lines], model="sorter", type="classifier"
    )
    known, unknown = classifier.predict(["t2w1\nt2w2 zebra", "zebra"], k=8)
    assert (known.labels[0].label, round(known.coverage, 2), unknown) == ("t2", 0.67, ([], 0))
    assert sum(label.probability for label in known.labels) == pytest.approx(1, abs=1e-4)
    assert classifier.predict(["t2w1 t5w1"], threshold=0.99)[0].labels == []
    assert topic_of(classifier.neighbors("t2w1", 1)[0].word) == "t2"
    pair = client.train({"en": lines, "xx": list(map(translated, lines))}, model="pair", dim=32, epochs=20)
    assert pair.neighbors("t2w1", 1, language="en", to="xx")[0].word == "xt2w1"
    assert pair.similarity("xt2w1", "t2w1", language="xx", to="en") > 0.5
    with pytest.raises(InvalidRequest, match="'en' or 'xx'"):
        pair.neighbors("t2w1")
    scorer = client.train(topics, model="scorer", type="cw", dim=16, epochs=8)
    real, mixed, empty = scorer.score(["t1w0 t1w1 t1w2 t1w3", "t1w0 t2w1 t3w2 t4w3", "zebra"])
    assert real > mixed and np.isnan(empty)
    guesser = client.train(topics, model="guesser", subwords=True, dim=16, epochs=10)
    assert server.http.post("/v1/models/guesser/vectors", json={"words": ["t3w99"]}).json()["status"] == ["subword"]
    assert (
        {topic_of(found.word) for found in guesser.neighbors("t3w99")}
        == set(map(topic_of, guesser.contexts("t3w1")))
        == {"t3"}
    )


def test_csls_agrees_with_its_definition_and_can_be_turned_off(client):
    words = [f"w{number}" for number in range(200)]
    sides = {name: clustered_vectors(200, 8, seed) for seed, name in enumerate("ab")}
    model = client.align(
        {name: client.import_vectors(as_npz(words, own), "side") for name, own in sides.items()}, "hubs"
    )
    first, second = (model.vectors(words, language=name) for name in sides)
    cosines = first @ second.T / np.outer(*(np.linalg.norm(side, axis=1) for side in (first, second)))
    csls = (
        2 * cosines
        - np.sort(cosines, axis=1)[:, -10:].mean(axis=1)[:, None]
        - np.sort(cosines, axis=0)[-10:].mean(axis=0)
    )
    assert (csls.argmax(axis=1) != cosines.argmax(axis=1)).any()
    for options, scores in (({}, csls), ({"csls": False}, cosines)):
        found = [best for [best] in model.neighbors_batch(words, 1, language="a", to="b", **options)]
        assert [word for word, _ in found] == [words[row] for row in scores.argmax(axis=1)]
        assert [score for _, score in found] == pytest.approx(scores.max(axis=1), abs=1e-5)
