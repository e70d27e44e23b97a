"""Answers that carry a matrix: as JSON, or as a NumPy archive for clients that ask."""

import io
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import Header, Response

from app.api.routing import FastJson
from app.arrays import Array, Flags, Floats

NPZ = "application/x-npz"
Accept = Annotated[str, Header(include_in_schema=False)]
OR_NPZ: dict[int | str, Any] = {
    200: {"content": {NPZ: {}}, "description": f"With `Accept: {NPZ}`, the same fields as arrays; null rows are NaN"}
}


def vector_answer(
    accept: str, ref: str, vectors: Floats, found: Flags, notes: dict[str, Any], **columns: Array
) -> Response:
    """`notes` are the fields that fit no array. An archive has each as a string of JSON."""
    if NPZ not in accept:
        rows = [row if is_found else None for row, is_found in zip(np.ascontiguousarray(vectors), found, strict=True)]
        lists = {name: (c.astype(str) if c.dtype.kind == "S" else c).tolist() for name, c in columns.items()}
        return FastJson({"model": ref, "vectors": rows, **lists, **notes})
    vectors[~found] = np.nan
    archive = io.BytesIO()
    columns |= {name: np.array(orjson.dumps(value)) for name, value in notes.items()}
    np.savez(archive, allow_pickle=False, model=ref, vectors=vectors, **columns)
    return Response(archive.getbuffer(), media_type=NPZ)
