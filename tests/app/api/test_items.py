"""Recommendations through each interface of a running server."""

import csv
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from nearword import InvalidRequest, JobFailed
from tests.samples import SHOP_COLUMNS, shop_items, shop_rows
from tests.servers import command

HISTORY = ["Shelf 3/001", "Shelf 3/002"]


@pytest.fixture(scope="module")
def model(client):
    items = pd.DataFrame(shop_items())
    return client.train(pd.DataFrame(shop_rows()), "basket", "recommender", items_dataset=items, dim=16, **SHOP_COLUMNS)


def test_the_sdk(model):
    hits = model.recommend(pd.Series([*HISTORY, 404]), 3, where={"price": {"lt": 6}}, explain=True)
    assert [hit.fields["shelf"] for hit in hits] == ["aisle 3"] * 3 and set(hits[0].evidence) == set(HISTORY)
    assert (hits.unknown, hits.popular) == (["404"], False) and "'404'" in repr(hits)
    assert [own.popular for own in model.recommend_batch([HISTORY, []] * 600)] == [False, True] * 600
    [(word, _)] = [neighbor] = model.neighbors(HISTORY[0], 1)
    assert model.find_items(neighbor.fields["title"])[0].id == word
    with pytest.raises(TypeError, match="a list"):
        model.recommend(HISTORY[0])


def test_the_shortcut_answers_as_the_route_does(server, model, topic_model):
    def post(body, ref=model.ref):
        return server.http.post(f"/v1/models/{ref}/recommend", content=body)

    def both_ways(number):
        request = {
            "histories": [[f"Shelf {number % 10}/00{item}" for item in range(number % 4)] + [7]],
            "k": 2 + number % 2,
        }
        return [post(json.dumps(request | more)).json() for more in ({}, {"exact": True})]

    with ThreadPoolExecutor(8) as pool:
        for quick, ordinary in pool.map(both_ways, range(40)):
            for hit in ordinary["results"][0]["hits"]:
                hit["score"] = pytest.approx(hit["score"], abs=1e-5)
            assert quick == ordinary
    for body, cause in {
        "{": "not valid JSON",
        '{"histories": ["a"]}': "histories.0",
        '{"history": []}': "histories",
    }.items():
        assert cause in post(body).json()["error"]["message"]
    assert post('{"histories": [[]]}', topic_model.ref).json()["error"]["code"] == "wrong_model_type"
    assert post('{"histories": [[]]}', "nothing").status_code == 404
    with socket.create_connection(("127.0.0.1", server.settings["port"])) as connection:
        body = b'{"histories": [[], []]}'
        head = f"POST /v1/models/basket/recommend HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
        connection.sendall(head.encode() + body[:5])
        assert server.http.get("/healthz").is_success  # so the rest comes apart from the start
        connection.sendall(body[5:])
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


def test_a_whole_table_is_scored_to_a_file(client, model, tmp_path):
    rows = [("=cmd", HISTORY[1], 2), ("new", "gone", 1), ("=cmd", HISTORY[0], 1)]
    events = pd.DataFrame(rows, columns=["user", "item", "time"])
    dataset = client.upload(events)
    before = client.datasets()
    path = model.apply(dataset, tmp_path, session_column="user", k=2, where={"price": {"gt": 3}}, fields=["title"])
    served = model.recommend_batch([HISTORY, ["gone"]], 2, where={"price": {"gt": 3}})
    with path.open(encoding="utf-8-sig") as file:
        header, *lines = csv.reader(file)
    assert header == ["user", "rank", "item", "score", "popular", "title"]
    assert [[*line[:3], float(line[3]), *line[4:]] for line in lines] == [
        [user, str(rank), hit.id, pytest.approx(hit.score, abs=1e-5), str(hits.popular).lower(), hit.fields["title"]]
        for user, hits in zip(["'=cmd", "new"], served, strict=True)
        for rank, hit in enumerate(hits, 1)
    ]
    assert client.datasets() == before
    result = client.run(type="apply", model=model, dataset=dataset, session_column="user")
    assert result["rows"] == 20 and client.preview(result["output"], text_column="item")["columns"] == header[:5]
    assert len(pd.read_csv(client.download(result["output"], tmp_path / "all.csv.gz"))) == 20
    with pytest.raises(JobFailed, match="no column 'session'"):
        model.apply(dataset, tmp_path)
    with pytest.raises(InvalidRequest, match="needs both"):
        client.train(dataset, "basket", "recommender")


def test_the_command_line(server, model):
    done = command("recommend", "basket", *HISTORY, "gone", "-k", 2, "--explain", "--field", "shelf", url=server.url)
    [id, _, shelf, reasons], _ = (line.split("\t") for line in done.stdout.splitlines())
    assert (id, shelf) == (model.recommend(HISTORY)[0].id, "aisle 3") and HISTORY[0] in reasons
    assert "'gone'" in done.stderr
