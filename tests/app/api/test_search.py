"""Search through each interface of a running server."""

import gc
import json
import threading
import warnings
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from openai import OpenAI

from nearword import InvalidRequest, JobFailed, NotFound
from nearword.client.hub import hub_name
from tests.pretrained import save_small_table
from tests.samples import catalogue
from tests.servers import command

ROWS = catalogue(120)
JUDGED = [(row["title"], row["id"]) for row in ROWS]


@pytest.fixture(scope="module")
def model(client):
    return client.train(pd.DataFrame(ROWS), "products", "search", epochs=10)


def test_http_the_sdk_and_the_command_line_agree(server, model):
    title = ROWS[9]["title"]
    hits = model.search(f"{title} kohlrabi", 3)
    assert hits[0].id == "p9" and {"id": "p9", **hits[0].fields} == ROWS[9] and hits.unknown == ["kohlrabi"]
    expected = [hit._asdict() for hit in hits]
    answer = server.http.get("/v1/models/products/search", params={"q": f"{title} kohlrabi", "k": 3}).json()
    assert answer == {"model": "products@1", "hits": expected, "unknown": ["kohlrabi"], "corrections": {}}
    printed = command("search", "products", title, "kohlrabi", "-k", "3", "--json", url=server.url)
    assert json.loads(printed.stdout) == expected and "No document has 'kohlrabi'" in printed.stderr
    printed = command(
        "search", "products", "--id", "p9", "--where", '{"price": 2}', "--field", "brands", url=server.url
    )
    assert printed.stdout.split("\t")[::2] == ["p4", "Brand 1, Maker 4\n"]


def test_a_batch_keeps_its_order_and_a_bad_query_fails_alone(server, model, topic_model):
    first, missing, like = model.search_batch([ROWS[5]["title"], {"id": 17}, {"id": "p5"}], 2, where={"stocked": False})
    assert (
        first[0].id == "p5"
        and isinstance(missing, NotFound)
        and like == model.search(id="p5", k=2, where={"stocked": False})
    )
    assert model.search_batch([]) == []
    with pytest.raises(InvalidRequest, match=r"`where.price`: Give a value, a list"):
        model.search("a", where={"price": {"under": 3}})
    with pytest.raises(InvalidRequest, match="exactly one"):
        model.search()
    with pytest.raises(InvalidRequest, match="holds no documents"):
        topic_model.search("a")


def test_an_unknown_text_does_not_stop_an_indexing_run(server, model):
    texts = [ROWS[0]["text"], "entirely unheard words"]
    gc.collect()  # or a socket that an earlier test left open could warn in the middle of this one
    with warnings.catch_warnings(record=True, action="always") as warned:
        with OpenAI(base_url=f"{server.url}/v1", api_key="none") as openai:
            answer = openai.embeddings.create(model=model.ref, input=texts)
        vectors = model.embed(texts)
    np.testing.assert_allclose([item.embedding for item in answer.data], vectors, atol=1e-6)
    assert [str(warning.message) for warning in warned] == []


def test_tuning_for_retrieval(client):
    spec = {"type": "search", "model": "tuned-search", "dataset": ROWS, "dim": 32, "epochs": 2}
    tuned = client.tune(spec, {"task": "retrieval", "dataset": JUDGED}, max_trials=3)
    result = client.job(tuned.info().job).result
    assert len(result["trials"]) == 3 and result["part"] == "held_out" and 40 < result["queries"] < 80
    assert result["score"] > 0.5
    with pytest.raises(InvalidRequest, match="its own `pairs_dataset`"):
        client.tune(spec | {"pairs_dataset": JUDGED}, {"task": "retrieval", "dataset": JUDGED})
    with pytest.raises(JobFailed, match="no document has the id 'p999'"):
        client.run(**spec, pairs_dataset=[*JUDGED, ("a query", "p999")])


@pytest.fixture
def hub(tmp_path):
    """Files at the addresses that Hugging Face gives them."""
    root = tmp_path / "hub"
    save_small_table(root / "maker/table/resolve/main")
    (transformer := root / "maker/transformer/resolve/main").mkdir(parents=True)
    (transformer / "modules.json").write_text('[{"type": "sentence_transformers.models.Transformer"}]')
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_static_model_is_fetched_by_its_name(server, hub, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", hub)
    assert "fetched@1 is live" in command("import", "maker/table", "--model", "fetched", url=server.url).stdout
    from_folder = server.client.import_vectors(tmp_path / "hub/maker/table/resolve/main", "from-folder")
    assert server.client.model("fetched").embed(["river bank"]).tolist() == from_folder.embed(["river bank"]).tolist()
    for name, cause in {"maker/other": "did not give a model", "maker/transformer": "no static model"}.items():
        with pytest.raises(InvalidRequest, match=cause):
            server.client.import_vectors(name, "fetched")


def test_a_mistyped_path_is_not_taken_for_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    names = ["minishlab/potion-base-8M", "hf://data/table", "data/table", "dta/vectors.bin", "./a", "a/b/c", tmp_path]
    assert list(map(hub_name, names)) == ["minishlab/potion-base-8M", "data/table", *[None] * 5]
