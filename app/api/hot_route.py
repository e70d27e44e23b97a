"""A shortcut past the framework for the plainest queries: a known word's neighbours, and one history's items.

Requests that arrive within a few turns of the event loop are searched as one batch. Anything else, errors
included, is left to the ordinary routes, which give the same answers.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

import orjson
from pydantic import ValidationError
from starlette.types import Scope, Send

from app.api.open_models import OpenModels
from nearword.answers import Fields
from nearword.models.model import MappedModel
from nearword.models.queries.items import recommend_plainly
from nearword.models.queries.neighbors import neighbors_of_plain_rows, plain_row
from nearword.models.queries.requests import DEFAULT_K, RecommendRequest

_PATH = re.compile("/v1/models/([^/]+)/(neighbors|recommend)")
_ROUTES = {name: SimpleNamespace(path=f"/v1/models/{{ref}}/{name}") for name in ("neighbors", "recommend")}
_QUERY = re.compile(rb"(?:k=([1-9]\d?)&)?word=([^&]*)(?:&k=([1-9]\d?))?")
# A request takes a turn to be read and another to be run, so callers that were answered apart would stay apart.
# An idle turn costs microseconds.
_GATHERING_TURNS = 3
_MOST_HITS = 99
_LONGEST_HISTORY = 500
_INLINE_FLOATS = 20_000_000  # a larger matrix is searched in a thread, so that the loop stays free
_INLINE_FIELD_BYTES = 2_000  # of an average item


class _Batch(NamedTuple):
    """What the requests that are searched together share."""

    search: Callable[[MappedModel, list[Any], int], list[Any]]
    model: MappedModel
    k: int


_Waiting = list[tuple[Any, asyncio.Future[Any]]]


class HotRoute:
    def __init__(self, models: OpenModels) -> None:
        self._models = models
        self._waiting: dict[_Batch, _Waiting] = {}

    async def answer(self, scope: Scope, small_body: Callable[[], Awaitable[bytes]], send: Send) -> bool:
        """Answer the request if it is a plain one, and say whether it was. `small_body` is empty for a large one."""
        path = _PATH.fullmatch(scope["path"])
        fields = None
        if path and path[2] == "neighbors" and scope["method"] == "GET":
            fields = await self._neighbors(path[1], scope["query_string"])
        elif path and path[2] == "recommend" and scope["method"] == "POST" and not scope["query_string"]:
            fields = await self._recommend(path[1], await small_body())
        if not (path and fields):
            return False
        scope["route"] = _ROUTES[path[2]]
        body = orjson.dumps(fields)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        return True

    async def _neighbors(self, ref: str, query_string: bytes) -> Fields | None:
        if not (query := _QUERY.fullmatch(query_string)):
            return None
        model = await self._models.get(ref)
        space = model.spaces[0]
        row = plain_row(model, unquote_to_bytes(query[2].replace(b"+", b" ")).decode(errors="replace"))
        if row is None or not space.searcher.index or _has_long_fields(model):
            return None
        k = int(query[3] or query[1] or DEFAULT_K)
        batch = _Batch(neighbors_of_plain_rows, model, k)
        return {"model": model.ref, "neighbors": await self._join(batch, row)}

    async def _recommend(self, ref: str, body: bytes) -> Fields | None:
        try:
            request = RecommendRequest.model_validate(orjson.loads(body))
        except ValidationError, orjson.JSONDecodeError:
            return None
        if len(request.histories) != 1 or request.model_fields_set - {"histories", "k"}:
            return None
        if request.k > _MOST_HITS or len(request.histories[0]) > _LONGEST_HISTORY:
            return None
        model = await self._models.get(ref)
        space = model.spaces[0]
        is_small = space.vectors.size <= _INLINE_FLOATS
        if not (space.holds_items and (is_small or space.searcher.index)) or _has_long_fields(model):
            return None
        batch = _Batch(recommend_plainly, model, request.k)
        return {"model": model.ref, "results": [await self._join(batch, request.histories[0])]}

    def _join(self, batch: _Batch, query: Any) -> asyncio.Future[Any]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._search_waiting, _GATHERING_TURNS)
        found = loop.create_future()
        self._waiting.setdefault(batch, []).append((query, found))
        return found

    def _search_waiting(self, turns_to_wait: int) -> None:
        if turns_to_wait:
            asyncio.get_running_loop().call_soon(self._search_waiting, turns_to_wait - 1)
            return
        batches = self._waiting
        self._waiting = {}
        for batch, requests in batches.items():
            _start_search(batch, requests)


def _has_long_fields(model: MappedModel) -> bool:
    records = model.spaces[0].records
    return bool(records and records.bytes_per_row > _INLINE_FIELD_BYTES)


def _start_search(batch: _Batch, requests: _Waiting) -> None:
    loop = asyncio.get_running_loop()

    def search() -> list[Any] | Exception:
        try:
            return batch.search(batch.model, [query for query, _ in requests], batch.k)
        except Exception as error:
            return error

    def deliver(answers: list[Any] | Exception) -> None:
        for at, (_, waiting) in enumerate(requests):
            if waiting.done():
                continue
            if isinstance(answers, Exception):
                waiting.set_exception(answers)
            else:
                waiting.set_result(answers[at])

    if batch.model.spaces[0].vectors.size <= _INLINE_FLOATS:
        deliver(search())
    else:
        loop.run_in_executor(None, search).add_done_callback(lambda done: deliver(done.result()))
