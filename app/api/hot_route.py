"""A shortcut past the framework for the plainest neighbour query: a known word, and perhaps `k`.

Requests that arrive in one turn of the event loop are searched as one batch. Anything else, errors
included, is left to the ordinary route in neighbors.py, which gives the same answers.
"""

import asyncio
import re
from types import SimpleNamespace
from urllib.parse import unquote_to_bytes

import orjson
from starlette.types import Scope, Send

from app.api.open_models import OpenModels
from nearword.models.model import MappedModel
from nearword.models.queries.neighbors import Neighbors, neighbors_of_plain_rows, plain_row
from nearword.models.queries.requests import DEFAULT_K

_ROUTE = SimpleNamespace(path="/v1/models/{ref}/neighbors")
_PATH = re.compile("/v1/models/([^/]+)/neighbors")
_QUERY = re.compile(rb"(?:k=([1-9]\d?)&)?word=([^&]*)(?:&k=([1-9]\d?))?")
_INLINE_FLOATS = 20_000_000  # a larger matrix is searched in a thread, so that the loop stays free


class HotRoute:
    def __init__(self, models: OpenModels) -> None:
        self._models = models
        self._waiting: dict[tuple[MappedModel, int], list[tuple[int, asyncio.Future[Neighbors]]]] = {}

    async def answer(self, scope: Scope, send: Send) -> bool:
        """Answer the request if it is a plain one, and say whether it was."""
        if not ((path := _PATH.fullmatch(scope["path"])) and (query := _QUERY.fullmatch(scope["query_string"]))):
            return False
        model = await self._models.get(path[1])
        row = plain_row(model, unquote_to_bytes(query[2].replace(b"+", b" ")).decode(errors="replace"))
        if row is None or not model.spaces[0].searcher.index:
            return False
        scope["route"] = _ROUTE
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._search_waiting)
        found = loop.create_future()
        self._waiting.setdefault((model, int(query[3] or query[1] or DEFAULT_K)), []).append((row, found))
        body = orjson.dumps({"model": model.ref, "neighbors": await found})
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
        return True

    def _search_waiting(self) -> None:
        batches = self._waiting
        self._waiting = {}
        for (model, k), requests in batches.items():
            _start_search(model, k, requests)


def _start_search(model: MappedModel, k: int, requests: list[tuple[int, asyncio.Future[Neighbors]]]) -> None:
    loop = asyncio.get_running_loop()

    def search() -> list[Neighbors] | Exception:
        try:
            return neighbors_of_plain_rows(model, [row for row, _ in requests], k)
        except Exception as error:
            return error

    def deliver(answers: list[Neighbors] | Exception) -> None:
        for at, (_, waiting) in enumerate(requests):
            if waiting.done():
                continue
            if isinstance(answers, Exception):
                waiting.set_exception(answers)
            else:
                waiting.set_result(answers[at])

    if model.spaces[0].vectors.size <= _INLINE_FLOATS:
        deliver(search())
    else:
        loop.run_in_executor(None, search).add_done_callback(lambda done: deliver(done.result()))
