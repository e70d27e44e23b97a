"""Answers that are made a slice of the batch at a time, so that no more than their bytes is ever held."""

import asyncio
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
import orjson
from fastapi import Header, Response
from pydantic import BaseModel
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app import limits
from app.errors import Busy
from nearword.answers import Fields, merged
from nearword.formats.streaming import npy_header, zipped
from nearword.models.model import MappedModel

NPZ = "application/x-npz"
Accept = Annotated[str, Header(include_in_schema=False)]
OR_NPZ: dict[int | str, Any] = {
    200: {"content": {NPZ: {}}, "description": f"With `Accept: {NPZ}`, the same fields as arrays; null rows are NaN"}
}
_JOINED_BYTES = 1 << 20  # a smaller answer goes out in one write


class Encoded[Schema: BaseModel](Response):
    """An answer of some schema that is already encoded, since building its objects would cost more than the query.

    Its pieces are never joined, and each is let go as it is sent.
    """

    _unsent_bytes: ClassVar[int] = 0  # of all the answers on their way

    def __init__(self, pieces: list[bytes], media_type: str) -> None:
        self._size = sum(map(len, pieces))
        self._pieces = deque([b"".join(pieces)] if self._size < _JOINED_BYTES else pieces)
        super().__init__(headers={"content-length": str(self._size)}, media_type=media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._size >= _JOINED_BYTES and Encoded._unsent_bytes > limits.UNSENT_ANSWER_BYTES:
            self._pieces.clear()
            raise Busy("Too many large answers are waiting to be read. Try again shortly.")
        Encoded._unsent_bytes += self._size
        try:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            while self._pieces:
                piece = self._pieces.popleft()
                async with asyncio.timeout(limits.BODY_SILENCE_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": bool(self._pieces)})
        except TimeoutError:
            raise ClientDisconnect from None
        finally:
            Encoded._unsent_bytes -= self._size
            self._pieces.clear()


class _JsonFields:
    """Collects the slices of an answer as JSON. `parts` is left out if it is empty."""

    def __init__(self) -> None:
        self._lists: dict[str, list[bytes]] = {}
        self._values: Fields = {}

    def extend(self, fields: Fields) -> None:
        for name, value in fields.items():
            if name == "parts":
                if value:
                    self._values.setdefault(name, {}).update(value)
            elif isinstance(value, list | np.ndarray):
                pieces = self._lists.setdefault(name, [])
                if len(value):
                    pieces += [b"," if pieces else b"", _dumps(_for_json(value))[1:-1]]
            else:
                self._values[name] = value

    def encoded(self) -> dict[str, list[bytes]]:
        values = {name: [_dumps(value)] for name, value in self._values.items()}
        return values | {name: [b"[", *pieces, b"]"] for name, pieces in self._lists.items()}


def _dumps(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def _for_json(items: Any) -> Any:
    """Prepare what orjson would not write as we want it: an array of strings, and a matrix's rows of NaN."""
    if isinstance(items, list):
        return items
    if items.dtype.kind == "S":
        return items.astype(str).tolist()
    if items.ndim == 1:
        return items
    rows = zip(np.ascontiguousarray(items), np.isnan(items[:, 0]), strict=True)
    return [None if is_missing else row for row, is_missing in rows]


def as_json(model: MappedModel, slices: Iterable[Fields]) -> Encoded[Any]:
    fields = _JsonFields()
    for one in slices:
        fields.extend(one)
    pieces = [b'{"model":', _dumps(model.ref)]
    for name, value in fields.encoded().items():
        pieces += [b',"%b":' % name.encode(), *value]
    return Encoded([*pieces, b"}"], "application/json")


def as_json_or_npz(model: MappedModel, slices: Iterable[Fields], rows: int, accept: str) -> Encoded[Any]:
    """Encode an answer that has a matrix of `vectors`: as a NumPy archive for clients that ask."""
    return Encoded(_npz_pieces(model, slices, rows), NPZ) if NPZ in accept else as_json(model, slices)


def _npz_pieces(model: MappedModel, slices: Iterable[Fields], rows: int) -> list[bytes]:
    """Write the fields as arrays. Those that fit no array become strings of JSON."""
    arrays: list[Fields] = [{"model": np.array(model.ref)}]
    others = _JsonFields()

    def vector_pieces() -> Iterator[bytes]:
        yield npy_header("<f4", (rows, model.manifest.dim))
        for fields in slices:
            yield fields.pop("vectors").astype("<f4", copy=False).tobytes()
            arrays.append({name: value for name, value in fields.items() if isinstance(value, np.ndarray)})
            others.extend({name: value for name, value in fields.items() if name not in arrays[-1]})

    def members() -> Iterator[tuple[str, Iterable[bytes]]]:
        yield "vectors.npy", vector_pieces()
        for name, array in merged(arrays).items():
            yield f"{name}.npy", [npy_header(array.dtype.str, array.shape), array.tobytes()]
        for name, pieces in others.encoded().items():
            yield f"{name}.npy", [npy_header(f"|S{sum(map(len, pieces))}", ()), *pieces]

    return list(zipped(members()))
