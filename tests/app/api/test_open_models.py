"""The parts of an API process that answer without the routers: its cache of open models, and its shortcut."""

import asyncio
import shutil

import httpx
import pytest

from app.api.application import create_app
from app.api.service import Service
from app.settings import Settings
from nearword import NearwordError


@pytest.fixture(scope="module")
def refs(client):
    return [client.import_vectors({"oak": [1, number], "elm": [2, 1]}, "cached").ref for number in range(4)]


def test_the_model_used_longest_ago_is_closed_and_each_is_opened_once(server, refs):
    async def use():
        get = Service(Settings(data_dir=server.data_dir, open_models=2)).models.get
        first, *at_once = await asyncio.gather(*(get(refs[0]) for _ in range(5)))
        assert all(model is first for model in at_once) and await get("cached") is first
        second = await get(refs[1])
        await get(refs[0])
        third = await get(refs[2])
        assert await get(refs[0]) is first and await get(refs[2]) is third and await get(refs[1]) is not second
        assert second.space().row("oak") == 0  # whoever holds a closed model finishes with it

    asyncio.run(use())


def test_a_model_that_fails_to_open_pushes_out_no_other(server, refs):
    [folder] = server.data_dir.glob(f"store/models/{server.client.models('cached')[0].job}*")
    shutil.rmtree(folder / "spaces")

    async def use():
        get = Service(Settings(data_dir=server.data_dir, open_models=1)).models.get
        first = await get(refs[0])
        with pytest.raises(NearwordError, match="damaged"):
            await get(refs[3])
        assert await get(refs[0]) is first

    try:
        asyncio.run(use())
    finally:
        server.client.model(refs[3]).delete()


def test_the_plainest_query_and_no_other_takes_the_shortcut(server, topic_model, monkeypatch):
    monkeypatch.setattr("app.logs.configure", lambda: None)
    gate = create_app(Settings(data_dir=server.data_dir))
    routers = gate.app
    routed = []

    async def counting(scope, receive, send):
        routed.append(scope["query_string"].decode())
        await routers(scope, receive, send)

    async def ask(queries):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(gate), base_url="http://127.0.0.1") as http:
            answers = await asyncio.gather(*(http.get(f"/v1/models/topics/neighbors?{query}") for query in queries))
        return [answer.json() for answer in answers]

    gate.app = counting
    plain = ["word=T1W1", "word=t1w1&k=3", "k=25&word=%741w2"]
    others = [f"{query}&exact=false" for query in plain]
    assert asyncio.run(ask([*plain, *others]))[:3] == asyncio.run(ask(others))
    assert sorted(routed) == sorted(2 * others)
