"""The recommender, from events to the answers that a stored model gives."""

import numpy as np
import pytest

from nearword.answers import merged
from nearword.bags import Bags, offsets_of
from nearword.errors import NearwordError
from nearword.models.items import recommender as serving
from nearword.models.queries.routes import QUERIES
from tests.samples import SHOP_COLUMNS, as_jsonl, shop_items, shop_rows
from tests.trainers import Trainer
from workers.models.recommender import run

SMALL = {"type": "recommender", "dim": 16, "epochs": 8, "threads": 1, **SHOP_COLUMNS}
STOPS = 60


def ask(model, route, **fields):
    request, answer = QUERIES[route]
    return merged(answer(model, request(**fields)))


def recommend(model, history, **options):
    return ask(model, "POST recommend", histories=[history], **options)["results"][0]


def ids(result):
    return [hit["id"] for hit in result["hits"]]


def as_events(sessions, first=0):
    rows = (
        {"session": first + number, "item": item, "time": step}
        for number, items in enumerate(sessions)
        for step, item in enumerate(items)
    )
    return as_jsonl(rows)


def journeys(count=300, prefix="stop", seed=0):
    """Each goes round a ring, one way."""
    starts = np.random.default_rng(seed).integers(STOPS, size=count)
    return [[f"{prefix}{(start + step) % STOPS}" for step in range(8)] for start in starts]


def shop_histories(count=40):
    """Of unequal lengths, with repeats."""
    random = np.random.default_rng(1)
    shelves = random.integers(10, size=count)
    return [
        [f"Shelf {shelf}/00{item}" for item in random.integers(12, size=1 + at % 9)] for at, shelf in enumerate(shelves)
    ]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Items 12 and 13 of each shelf have no events."""
    trainer = Trainer(tmp_path_factory.mktemp("shop") / "models")
    items = as_jsonl(shop_items())
    trainer.model = trainer.run(
        **SMALL, dataset=as_jsonl(shop_rows()), items_dataset=items, holdout_last=1, pair_weight=0.3
    )
    trainer.trained = trainer.result
    return trainer


def test_it_finds_out_whether_order_matters(trainer, shop):
    model = trainer.run(**SMALL, dataset=as_events(journeys()))
    validation = trainer.result["validation"]
    assert trainer.result["order_matters"] and not shop.trained["order_matters"]
    assert [ids(recommend(model, [f"stop{at}", f"stop{at + 1}"], k=1)) for at in range(58)] == [
        [f"stop{at + 2}"] for at in range(58)
    ]
    assert min(validation["ndcg"], validation["item_knn"]["ndcg"]) > 0.95 > 2 * validation["most_popular"]["ndcg"]
    assert len(trainer.history) == 8
    basket = ["Shelf 1/001", "Shelf 2/002", "Shelf 2/003"]
    assert ids(recommend(shop.model, basket)) == ids(recommend(shop.model, basket[::-1]))


def test_held_out_events_are_learned_in_the_end(trainer):
    # Only the last event of a session ever joins its two items, and nearly every such event is held out at first.
    sessions = [[f"stop{step}" for step in range(at % 5, 20, 2)] + [f"key{at}", f"lock{at}"] for at in range(60)]
    model = trainer.run(**SMALL, dataset=as_events(sessions), recency=2, pair_weight=0)
    assert trainer.result["validation"]["score"] < 0.3
    assert np.mean([f"lock{at}" in ids(recommend(model, [f"key{at}"])) for at in range(60)]) > 0.9


def direct_scores(model, history):
    """The documented score of every item, without the library's ranking."""
    info = model.head_config.recommender
    space = model.space()
    recent = list(dict.fromkeys(space.vocabulary.rows(history)[::-1]))
    weights = np.arange(1.0, len(recent) + 1) ** -info.recency
    query = weights @ model.heads["history_vectors"][recent]
    cosines = space.vectors @ query / np.linalg.norm(space.vectors, axis=1) / np.linalg.norm(query)
    cosines[space.vocabulary.counts == 0] *= info.untouched_discount
    paired = np.zeros(len(cosines))
    for row, weight in zip(recent, weights, strict=True):
        np.add.at(paired, model.heads["pair_rows"][row], weight * model.heads["pair_weights"][row])
    paired[recent] = 0
    scores = (1 - info.pair_weight) * cosines + info.pair_weight * paired.clip(0) / (paired.max() or 1)
    scores[recent] = -np.inf
    return scores


@pytest.mark.parametrize("most_scanned", [10**9, 0])
@pytest.mark.parametrize("where", [{}, {"price": {"gte": 11}}, {"shelf": ["aisle 3", "aisle 4"], "price": 13}])
def test_hits_are_the_best_by_the_documented_score(shop, monkeypatch, most_scanned, where):
    monkeypatch.setattr(serving, "MOST_SCANNED_FLOATS", most_scanned)
    monkeypatch.setattr(serving, "HISTORY_DEPTH", 1)
    model = shop.model
    histories = shop_histories()
    results = ask(model, "POST recommend", histories=histories, k=4, where=where, explain=True)["results"]
    assert model.head_config.recommender.untouched_discount < 1
    for history, result in zip(histories, results, strict=True):
        scores = np.where(model.space().records.matching(where), direct_scores(model, history), -np.inf)
        best = np.sort(scores[scores > -np.inf])[::-1][:4]
        assert [hit["score"] for hit in result["hits"]] == pytest.approx(best, abs=1e-5)
        assert scores[model.space().vocabulary.rows(ids(result))] == pytest.approx(best, abs=1e-5)
        hits = model.space().vocabulary.rows(ids(result))
        _, shares = model.recommender.evidence(model.space().vocabulary.rows(history), hits)
        assert shares.sum(axis=1) == pytest.approx(best, abs=1e-5)
        for hit, own in zip(result["hits"], shares, strict=True):
            assert {item["id"] for item in hit["evidence"]} <= set(history)
            assert [item["weight"] for item in hit["evidence"]] == pytest.approx(
                np.sort(own[own > 0])[:-4:-1], abs=1e-5
            )


def test_histories_are_taken_as_they_come(shop):
    model = shop.model
    known = ["Shelf 1/001", "Shelf 1/002"]
    plain = recommend(model, known)
    messy = recommend(model, ["gone", f" {known[0]}", "gone", "", known[1], known[1]])
    assert messy == plain | {"unknown": ["gone", ""]} and not plain["popular"]
    popular = model.space().vocabulary.words(range(3))
    for history in ([], ["gone"]):
        assert (ids(found := recommend(model, history, k=3)), found["popular"]) == (popular, True)
    assert ids(recommend(model, [], k=2, deny=popular[:1])) == popular[1:]
    assert ids(recommend(model, known, allow=[known[0], "Shelf 7/003", "gone"])) == ["Shelf 7/003"]
    assert ids(recommend(model, known, allow=[])) == ids(recommend(model, [], where={"price": 99})) == []
    assert ids(recommend(model, known, k=1, allow=["gone"])) == []
    everything = model.space().vocabulary.words(range(140))
    assert ids(recommend(model, everything[1:] * 500)) == everything[:1]
    assert ask(model, "POST recommend", histories=[]) == {"results": []}


def test_an_item_without_events_is_recommended_and_has_neighbours(shop):
    assert (shop.trained["items"], shop.trained["items_without_events"]) == (140, 20)
    assert shop.trained["feature_columns"] == ["title", "shelf"]
    for shelf in range(10):
        new = [f"Shelf {shelf}/0012", f"Shelf {shelf}/0013"]
        history = [f"Shelf {shelf}/00{item}" for item in range(4)]
        assert set(ids(recommend(shop.model, history, k=2, where={"price": {"gte": 12}}))) == set(new)
        found = ask(shop.model, "GET neighbors", word=new[0], k=5)["neighbors"]
        assert {neighbor["fields"]["shelf"] for neighbor in found} == {f"aisle {shelf}"}
        assert ids(recommend(shop.model, new, k=1))[0].startswith(f"Shelf {shelf}/")


def test_a_catalogue_that_is_mostly_unsold_does_not_crowd_out_the_rest(trainer):
    model = trainer.run(**SMALL, dataset=as_jsonl(shop_rows()), items_dataset=as_jsonl(shop_items(100)), pair_weight=0)
    histories = [history[:2] for history in shop_histories()]
    hits = [
        hit for result in ask(model, "POST recommend", histories=histories, k=5)["results"] for hit in result["hits"]
    ]
    assert np.mean([hit["fields"]["price"] >= 12 for hit in hits]) < 0.05


@pytest.mark.parametrize("kind", ["recommender", "skipgram"])
def test_similar_items_carry_fields_take_where_and_are_found_by_title(shop, trainer, kind):
    model = shop.model
    if kind == "skipgram":
        spec = {"type": kind, "dataset": as_jsonl(shop_rows()), "dim": 8, "epochs": 20, **SHOP_COLUMNS}
        model = trainer.run(**spec, items_dataset=as_jsonl(shop_items()[1:]))
        assert "no row for 1 of the 120 items" in trainer.result["notes"][0]
        assert recommend(model, [], allow=["Shelf 0/000"])["hits"][0]["fields"]["title"] is None
    queries = [{"word": "Shelf 3/004"}, {"word": "CAFE-lamp d4"}, {"word": "lamp d"}]
    where = {"price": {"lt": 2}}
    by_id, by_title, vague = ask(model, "POST neighbors", queries=queries, k=2, where=where, fields=["shelf"])[
        "results"
    ]
    assert {(own["word"], own["fields"]["shelf"]) for own in by_id["neighbors"]} == {
        ("Shelf 3/000", "aisle 3"),
        ("Shelf 3/001", "aisle 3"),
    }
    assert by_title == by_id | {"parts": {"CAFE-lamp d4": ["Shelf 3/004"]}}
    assert " for 'Café lamp d" in vague["error"]["message"]
    found = ask(model, "GET items", title="d1 café")["items"]
    assert {item["id"] for item in found} - {"Shelf 3/0012", "Shelf 3/0013"} == {f"Shelf 3/00{n}" for n in (1, 10, 11)}
    assert ask(model, "GET items", title="amp")["items"] == ask(model, "GET items", title="?")["items"] == []
    assert recommend(model, ["Café lamp d4"])["unknown"] == ["Café lamp d4"]


def test_next_item_scores_what_is_served(shop):
    report = shop.run(type="evaluate", model=shop.model, task="next_item", dataset=as_jsonl(shop_rows()), k=3)
    sessions = np.reshape([row["item"] for row in shop_rows()], (-1, 8)).tolist()
    results = ask(shop.model, "POST recommend", histories=[items[:-1] for items in sessions], k=3)["results"]
    served = list(map(ids, results))
    counts = shop.model.space().vocabulary.counts[shop.model.space().vocabulary.rows(np.ravel(served).tolist())]
    assert report["score"] == np.mean([items[-1] in own for items, own in zip(sessions, served, strict=True)]) > 0.4
    assert report["catalogue_coverage"] == len(np.unique(served)) / 140
    assert (
        report["median_hit_count"]
        == np.quantile(counts, 0.5, method="higher")
        < report["most_popular"]["median_hit_count"]
    )


def test_seen_items_come_back_only_with_repeats(trainer):
    random = np.random.default_rng(0)
    sessions = [[f"i{item}" for item in random.choice(random.choice(200, 3, replace=False), 12)] for _ in range(200)]
    spec = SMALL | {"dataset": as_events(sessions), "holdout_last": 1}
    assert "i5" not in ids(recommend(trainer.run(**spec), ["i5"], k=1000))
    assert "`repeats`" in trainer.result["notes"][0]
    model = trainer.run(**spec, repeats=True)
    report = trainer.run(type="evaluate", model=model, task="next_item", dataset=spec["dataset"], k=3)
    assert report["predictions"] == 200 and report["score"] > 0.85


def test_init_from_inherits_the_columns_and_fields_and_forgets_nothing(shop):
    new_shelf = [row | {"item": row["item"].replace("Shelf 0", "Shelf X")} for row in shop_rows(600, 1)]
    events = [row | {"session": f"new{row['session']}"} for row in new_shelf if "Shelf X" in row["item"]]
    child = shop.run(type="recommender", dataset=as_jsonl(events), init_from=shop.model, threads=1)
    assert {name: shop.spec[name] for name in SHOP_COLUMNS} == SHOP_COLUMNS and shop.spec["dim"] == 16
    assert all(id.startswith("Shelf X") for id in ids(recommend(child, ["Shelf X/001", "Shelf X/002"], k=8)))
    for history in shop_histories(20):
        before, after = (recommend(model, history, k=3)["hits"] for model in (shop.model, child))
        assert {hit["fields"]["shelf"] for hit in after} == {hit["fields"]["shelf"] for hit in before}
    renamed = as_jsonl([{"item": "Shelf 0/000", "title": "Renamed"}])
    again = shop.run(type="recommender", dataset=as_jsonl(events), init_from=child, items_dataset=renamed, epochs=1)
    assert "validation" not in shop.result  # its parent has seen every event
    assert again.space().info.total_count == child.space().info.total_count
    assert [ask(again, "GET items", title=title)["items"][0]["id"] for title in ("renamed", "lamp d4")] == [
        "Shelf 0/000",
        "Shelf 3/004",
    ]


def test_a_few_new_rows_take_the_types_of_the_parents_columns(trainer, source):
    spec = SMALL | {"dataset": as_events([["1", "2", "3"]]), "epochs": 1}
    films = "item,plot,Film Title,genres,price\n1,A tale of four toys,Toys,Comedy|Kids,5\n"
    films += "2,A tale of a big heist,Heat,Crime,7\n"
    parent = trainer.run(**spec, items_dataset=source(films + films.splitlines()[1] + "\n,,Nameless,,\n", "a.csv"))
    assert trainer.result["read_items"]["dropped"] == {"copies of earlier rows": 1, "rows with no id": 1}
    child = trainer.run(
        **spec,
        init_from=parent,
        items_dataset=source("item,Film Title,genres,price,new\n3,1917,Crime,N/A,x\n", "a.csv"),
    )
    assert {hit["id"]: list(hit["fields"].values())[1:] for hit in recommend(child, [])["hits"]} == {
        "1": ["Toys", ["Comedy", "Kids"], 5, None],
        "2": ["Heat", ["Crime"], 7, None],
        "3": ["1917", ["Crime"], None, "x"],
    }
    assert ask(child, "GET items", title="heat")["items"][0]["id"] == "2"
    with pytest.raises(NearwordError, match=r"'price' is a number.*'dear'"):
        trainer.run(**spec, init_from=parent, items_dataset=source("item,price\n3,dear\n", "a.csv"))


def test_a_narrow_continuation_still_places_its_new_item(shop):
    events = as_events([["Shelf 3/004", "bulb"]] * 30, first=1000)
    child = shop.run(type="recommender", dataset=events, init_from=shop.model, pair_weight=0, threads=1)
    assert "bulb" in ids(recommend(child, ["Shelf 3/004"], k=3))


def test_continuing_starts_from_the_parents_vectors_and_pairs(shop):
    two = as_events([["Shelf 0/000", "Shelf 0/001"]])
    child = shop.run(type="recommender", dataset=two, init_from=shop.model, learning_rate=1e-9, epochs=1)
    for history in [own for own in shop_histories() if not own[0].startswith("Shelf 0")]:
        before, after = (
            dict(zip(model.space().vocabulary.words(range(140)), direct_scores(model, history), strict=True))
            for model in (shop.model, child)
        )
        touched = shop.model.space().vocabulary.words(range(120))
        assert [after[id] for id in touched] == pytest.approx([before[id] for id in touched], abs=1e-4)


def test_the_index_agrees_with_exact_scoring(trainer, monkeypatch):
    for module in (serving, run):
        monkeypatch.setattr(module, "MOST_SCANNED_FLOATS", 0)
    random = np.random.default_rng(0)
    sessions = 20 * random.integers(450, size=(4000, 1)) + random.integers(20, size=(4000, 8))
    model = trainer.run(**SMALL | {"dim": 64, "epochs": 3}, dataset=as_events(sessions.tolist()), pair_weight=0.1)
    rows = model.space().vocabulary.rows(sessions[:300].astype(str).ravel().tolist())
    histories = Bags(rows, offsets_of(np.full(300, 8)))
    assert model.space().info.index.kind == "ivf-pq"
    for allowed in (None, random.random(len(model.space().norms)) < 0.5):
        found, exact = (model.recommender.recommend(histories, 10, allowed, exact) for exact in (False, True))
        assert (found.scores >= exact.scores[:, -1:] - 1e-5).mean() > 0.99


def test_one_thread_repeats_its_bits_and_compression_keeps_the_answers(shop):
    spec = SMALL | {"dataset": as_events(journeys(100)), "epochs": 2}
    first, second = (shop.run(**spec).files() for _ in range(2))
    assert {name for name in first if first[name] != second[name]} == {"manifest.json"}  # for its dataset's id
    small = shop.run(type="compress", source=shop.model)
    assert shop.result["drift"]["recommendation_overlap"] > 0.9 and small.bytes < shop.model.bytes
    assert recommend(small, ["Shelf 3/004"], k=1)["hits"][0]["fields"]["shelf"] == "aisle 3"


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"dataset": as_events([["a", "a"], ["b", "b"]])}, "two different items"),
        ({"feature_columns": ["title"]}, "`items_dataset`"),
        ({"items_dataset": as_jsonl(shop_items()), "feature_columns": ["colour"]}, "no column 'colour'"),
        ({"items_dataset": as_jsonl(shop_items()), "id_column": "title"}, "such as 'Shelf 0/00"),
        ({"items_dataset": as_jsonl([*shop_items(), shop_items()[0] | {"price": 9}])}, "is also that of"),
        ({"items_dataset": as_jsonl([{"name": "A lamp", "colour": "red"}])}, "`id_column`"),
    ],
)
def test_what_cannot_be_learned_from_is_refused_with_its_cause(trainer, spec, cause):
    with pytest.raises(NearwordError, match=cause):
        trainer.run(**SMALL | {"dataset": as_jsonl(shop_rows(20))} | spec)


def test_a_tiny_log_trains_and_one_that_is_sorted_by_id_is_pointed_out(trainer):
    model = trainer.run(type="recommender", dataset=as_events([["a", "b"]]), **SHOP_COLUMNS)
    assert ids(recommend(model, ["a"])) == ["b"] and "no score" in trainer.result["notes"][0]
    with pytest.raises(NearwordError, match="no fields for `where`"):
        recommend(model, ["a"], where={"price": 1})
    sessions = [sorted(items) for items in np.random.default_rng(0).integers(500, size=(40, 5)).tolist()]
    trainer.run(**SMALL | {"time_column": None, "epochs": 1}, dataset=as_events(sessions))
    assert "order of their ids" in trainer.result["notes"][0]
