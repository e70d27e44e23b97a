"""A model on a server."""

import io
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import Any, NoReturn, Self
from urllib.parse import quote

import numpy as np

from nearword.answers import Fields
from nearword.client.backend import Backend, Download
from nearword.client.jobs import JobCalls, dataset_content
from nearword.errors import InvalidRequest

_ANSWERED_IN_ARRAYS = ("vectors", "embed")


class RemoteBackend:
    def __init__(self, client: JobCalls, ref: str) -> None:
        self.ref = ref
        self._client = client
        self._transport = client.transport
        self._path = f"/v1/models/{quote(ref, safe='@')}"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A model on a server cannot be pickled, since its key would be too. Export it and `load` that.")

    def pinned(self, ref: str) -> Self:
        return type(self)(self._client, ref)

    def ref_on(self, server: str | None) -> str:
        if server != self._transport.url:
            raise InvalidRequest(
                f"{self.ref} is a model of {self._transport.url}, and not of {server}. Export it, and import it there. "
                "If both are one server, give its `.ref`.",
                "model_elsewhere",
            )
        return self.ref

    async def ask(self, route: str, fields: Fields) -> Fields:
        method, name = route.split()
        path = f"{self._path}/{name}"
        if method == "GET":
            return dict(await self._transport.get(path, **fields))
        if name in _ANSWERED_IN_ARRAYS:
            return _fields_of(await self._transport.post(path, fields, {"Accept": "application/x-npz"}))
        return dict(json.loads(await self._transport.post(path, fields)))

    async def info(self) -> Fields:
        return dict(await self._transport.get(self._path))

    async def compare(self, other: str | Backend, fields: Fields) -> Any:
        ref = other if isinstance(other, str) else other.ref_on(self._transport.url)
        return await self._transport.get(f"{self._path}/compare", other=ref, **fields)

    @asynccontextmanager
    async def export(self, fields: Fields) -> AsyncIterator[Download]:
        async with self._transport.stream("GET", f"{self._path}/export", params=fields) as response:
            name = PurePath(response.headers["Content-Disposition"].split('"')[1]).name
            yield Download(name, self._transport.connection.pieces(response), response.headers.get("X-Left-Out", ""))

    @asynccontextmanager
    async def apply(self, fields: Fields) -> AsyncIterator[Download]:
        result = await self._client.run(type="apply", model=self.ref, **fields)
        output = result["output"]
        async with dataset_content(self._transport, output, output) as content:
            yield content._replace(note=" ".join(result.get("notes", [])))
        await self._client.delete_dataset(output)  # only once the file is saved

    async def evaluate(self, fields: Fields) -> Any:
        return await self._client.run(type="evaluate", model=self.ref, **fields)

    async def promote(self) -> Fields:
        return dict(json.loads(await self._transport.post(f"{self._path}/promote")))

    async def delete(self) -> None:
        await self._transport.request("DELETE", self._path, repeatable=False)


def _fields_of(npz: bytes) -> Fields:
    answer: Fields = dict(np.load(io.BytesIO(npz)))
    in_json = {name: json.loads(answer[name].item()) for name in ("unknown", "parts") if name in answer}
    return answer | in_json | {"model": answer["model"].item()}
