"""Answers that are made a slice of the batch at a time, so that no more than their bytes is ever held."""

import asyncio
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, ClassVar

import numpy as np
import orjson
from fastapi import Header, Response
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app import limits
from app.arrays import Flags, Floats
from app.errors import Busy
from app.formats.base import Outlet
from app.formats.npz import npy_header

NPZ = "application/x-npz"
Accept = Annotated[str, Header(include_in_schema=False)]
OR_NPZ: dict[int | str, Any] = {
    200: {"content": {NPZ: {}}, "description": f"With `Accept: {NPZ}`, the same fields as arrays; null rows are NaN"}
}
_JOINED_BYTES = 1 << 20  # a smaller answer goes out in one write

Fields = dict[str, Any]  # lists and arrays, which the slices continue, and `parts`


class Pieces(Response):
    """A body that is never joined. Each piece is let go as it is sent."""

    _unsent_bytes: ClassVar[int] = 0  # of all the answers on their way

    def __init__(self, pieces: list[bytes], media_type: str) -> None:
        self._size = sum(map(len, pieces))
        self._pieces = deque([b"".join(pieces)] if self._size < _JOINED_BYTES else pieces)
        super().__init__(headers={"content-length": str(self._size)}, media_type=media_type)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._size >= _JOINED_BYTES and Pieces._unsent_bytes > limits.UNSENT_ANSWER_BYTES:
            self._pieces.clear()
            raise Busy("Too many large answers are waiting to be read. Try again shortly.")
        Pieces._unsent_bytes += self._size
        try:
            await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
            while self._pieces:
                piece = self._pieces.popleft()
                async with asyncio.timeout(limits.BODY_SILENCE_SECONDS):
                    await send({"type": "http.response.body", "body": piece, "more_body": bool(self._pieces)})
        except TimeoutError:
            raise ClientDisconnect from None
        finally:
            Pieces._unsent_bytes -= self._size
            self._pieces.clear()


class _JsonFields:
    def __init__(self) -> None:
        self._lists: dict[str, list[bytes]] = {}
        self._parts: dict[str, list[str]] = {}

    def extend(self, fields: Fields) -> None:
        self._parts |= fields.pop("parts", {})
        for name, items in fields.items():
            pieces = self._lists.setdefault(name, [])
            if len(items):
                pieces += [b","] if pieces else []
                pieces.append(orjson.dumps(items, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1])

    def encoded(self) -> dict[str, list[bytes]]:
        lists = {name: [b"[", *pieces, b"]"] for name, pieces in self._lists.items()}
        return lists | ({"parts": [orjson.dumps(self._parts)]} if self._parts else {})


def sliced_json(slices: Iterable[Fields], **whole: Any) -> Response:
    """`whole` are the fields that belong to no slice. They are encoded last, so the slices may fill them."""
    fields = _JsonFields()
    for one in slices:
        fields.extend(one)
    pieces = [orjson.dumps(whole, option=orjson.OPT_SERIALIZE_NUMPY)[:-1]]
    for name, value in fields.encoded().items():
        pieces += [b',"%b":' % name.encode(), *value]
    return Pieces([*pieces, b"}"], "application/json")


def vector_answer(
    accept: str, ref: str, shape: tuple[int, int], slices: Iterable[tuple[Floats, Flags, Fields]]
) -> Response:
    """Answer with a matrix and other fields: as JSON, or as a NumPy archive for clients that ask."""
    if NPZ in accept:
        return Pieces(_archive(ref, shape, slices), NPZ)
    return sliced_json(_with_null_rows(slices), model=ref)


def _with_null_rows(slices: Iterable[tuple[Floats, Flags, Fields]]) -> Iterator[Fields]:
    for vectors, found, fields in slices:
        rows = [row if is_found else None for row, is_found in zip(np.ascontiguousarray(vectors), found, strict=True)]
        yield {"vectors": rows} | {name: _for_json(items) for name, items in fields.items()}


def _for_json(items: Any) -> Any:
    """orjson writes arrays of numbers, but not of strings."""
    return items.astype(str).tolist() if isinstance(items, np.ndarray) and items.dtype.kind == "S" else items


def _archive(ref: str, shape: tuple[int, int], slices: Iterable[tuple[Floats, Flags, Fields]]) -> list[bytes]:
    """The fields that fit no array are strings of JSON."""
    arrays: dict[str, list[Any]] = {"model": [np.array(ref)]}
    others = _JsonFields()
    outlet = Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        with archive.open("vectors.npy", "w", force_zip64=True) as member:
            member.write(npy_header("<f4", shape))
            for vectors, found, fields in slices:
                vectors[~found] = np.nan
                member.write(vectors.astype("<f4", copy=False).tobytes())
                for name in [name for name, value in fields.items() if isinstance(value, np.ndarray)]:
                    arrays.setdefault(name, []).append(fields.pop(name))
                others.extend(fields)
        for name, parts in arrays.items():
            array = parts[0] if len(parts) == 1 else np.concatenate(parts)
            archive.writestr(f"{name}.npy", npy_header(array.dtype.str, array.shape) + array.tobytes())
        for name, pieces in others.encoded().items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                member.writelines([npy_header(f"|S{sum(map(len, pieces))}", ()), *pieces])
    return outlet.pieces
