"""python -m tests.stored.make saves a small data folder of the present format, with its answers.

Run it once when a format version is released. Never write an existing archive again.
"""

import json
import tarfile
import tempfile
from pathlib import Path

from nearword.client.blocking import finish
from nearword.models.manifest import FORMAT_VERSION
from tests.pretrained import save_small_table
from tests.samples import (
    SHOP_COLUMNS,
    as_file,
    as_npz,
    catalogue,
    clustered_vectors,
    shop_items,
    shop_rows,
    topic_lines,
    topic_of,
    translated,
)
from tests.servers import Server, command, transport_of

QUESTIONS = [
    ("words", "neighbors", {"queries": [{"word": "New York"}, {"text": "t1w1 t1w2"}], "k": 3}),
    ("words@2", "vectors", {"words": ["t1w1", "t1w99"]}),
    ("words@2", "contexts?word=t1w1&k=3", None),
    ("counts", "vectors", {"words": ["t1w1"]}),
    ("scorer", "score", {"texts": ["t1w1 t1w2 t0w1"]}),
    ("sorter", "predict", {"texts": ["t1w1 t1w2 t0w11"], "k": 2}),
    ("pair", "neighbors?word=t1w1&language=en&to=xx&k=2", None),
    ("pair", "embed", {"texts": ["t1w1 t1w2"], "language": "en"}),
    ("aligned", "neighbors?word=t1w1&language=a&to=b&k=2", None),
    ("items", "vocabulary?limit=3", None),
    (
        "words@2",
        "tokenize",
        {"texts": ["<b>C++</b> &amp; Node.js, AB-12-X ½ İ 東京タワー 😍 @Bob https://a.example/b."]},
    ),
    ("words@2", "embed", {"texts": ["t1w1 t1w99 zzz"]}),
    ("words", "vectors", {"words": ["t1w1-t1w2", "zzz"]}),
    ("indexed", "neighbors?word=w7&k=3", None),
    ("small@1", "neighbors?word=w7&k=3", None),
    ("small@2", "predict", {"texts": ["t1w1 t1w2 t0w11"], "k": 2}),
    ("moved", "neighbors?word=New+York&k=3", None),
    ("table", "embed", {"texts": ["Banking by the river."]}),
    ("shop", "search", {"queries": [{"text": "Running rivers"}, {"id": "p1"}], "k": 2, "where": {"brands": "Brand 1"}}),
    ("shop", "embed", {"texts": ["Running rivers, XJ-9000 kohlrabi"]}),
    ("shop", "tokenize", {"texts": ["Generously getUserNames, the café's universities"]}),
    ("shop@2", "search?q=money+bank&k=2", None),
    ("small@3", "search?q=running+rivr&k=2", None),
    ("tagger", "predict", {"texts": ["t1w1 t1w2 rivers", "the money"], "k": 2, "explain": True}),
    ("tagger", "predict", {"texts": ["t1w1 t1w2"], "precision": 0.9}),
    ("tagger", "features?k=2", None),
    ("small@5", "predict", {"texts": ["t1w1 t1w2 rivers"]}),
    ("basket", "recommend", {"histories": [["Shelf 1/001", "Shelf 1/0013"], []], "k": 3, "explain": True}),
    ("basket", "neighbors?word=cafe+lamp+d4&k=2", None),
    ("small@4", "recommend", {"histories": [["Shelf 1/001"]], "k": 2, "where": {"price": {"gt": 11}}}),
]


def answers_of(client, asked):
    """`asked` is an earlier result, or the questions with no answers yet."""
    found = []
    for ref, route, body, *_ in asked:
        request = transport_of(client).request("POST" if body else "GET", f"/v1/models/{ref}/{route}", json=body)
        answer = json.loads(finish(request))
        found.append([ref, route, body, answer, [e["score"] for e in client.model(ref).info().evaluations]])
    return found


def fill(client):
    lines = topic_lines(200, 6, topics=3, words=8)
    small = {"dim": 6, "epochs": 5}
    corpus = client.upload(as_file([*lines, *["New York"] * 20]), "corpus.txt")
    client.train(corpus, "words", phrases=True, **small).evaluate(
        b"t0w0 t0w1 9\nt0w0 t1w1 2\nt2w0 t1w1 1\n", "similarity"
    )
    client.train(corpus, "words", "cbow", subwords=True, loss="hierarchical", **small)
    client.train(corpus, "counts", "count", dim=None, basis=4)
    client.train(corpus, "scorer", "cw", hidden=4, **small)
    client.train([{"text": line, "label": topic_of(line)} for line in lines], "sorter", "classifier", **small)
    client.train({"en": lines, "xx": list(map(translated, lines))}, "pair", composition="bigram", **small)
    client.align({"a": "words@2", "b": "words@1"}, "aligned")
    client.train(shop_rows(40), "items", holdout_last=1, min_count=1, **SHOP_COLUMNS, **small)
    vectors = clustered_vectors(5100, 100).round().astype("i1")  # whole numbers, which pack well
    dataset = client.upload(as_npz([f"w{number}" for number in range(5100)], vectors))
    assert client.import_vectors(dataset, "indexed").info().index["kind"] == "ivf-pq"
    client.delete_dataset(dataset)
    client.compress("indexed", "small")
    client.compress("sorter", "small")
    with tempfile.TemporaryDirectory() as folder:
        client.import_vectors(client.model("words").export(folder), "moved")
        client.import_vectors(save_small_table(Path(folder) / "table", normalize=True), "table")
    products = [*catalogue(24), {"id": "boat", "text": "It runs on rivers.", "brands": ["Brand 1", "Acme"]}]
    client.train(products, "shop", "search", pairs_dataset=[("a ship", "boat")], **small)
    client.train(products, "shop", "search", init_from="table", epochs=2)
    client.compress("shop@2", "small")
    client.train(
        shop_rows(80), "basket", "recommender", items_dataset=shop_items(), pair_weight=0.3, **SHOP_COLUMNS, **small
    )
    client.compress("basket", "small")
    client.train([(line, topic_of(line)) for line in lines], "tagger", "classifier", init_from="table", **small)
    client.compress("tagger", "small")
    return corpus


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        key = command("keys", "create", "fixture", data_dir=folder / "data").stdout.strip()
        with Server(folder, key, workers=0) as server:
            with server.worker("worker"):
                corpus = fill(server.client)
            queued = server.client.submit(type="cbow", model="words", dataset=corpus, init_from="words", epochs=1)
            expected = {"key": key, "queued_job": queued.id, "answers": answers_of(server.client, QUESTIONS)}
        (folder / "answers.json").write_text(json.dumps(expected))
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz"), "x:xz") as archive:
            for path in [folder / "answers.json", folder / "data" / "store", *folder.glob("data/catalog.sqlite*")]:
                archive.add(path, path.relative_to(folder))


if __name__ == "__main__":
    main()
