"""A NumPy archive: `words` as strings, `vectors` as a matrix, and perhaps `counts`."""

import io
import tokenize
from collections.abc import Iterable, Iterator

import numpy as np

from app.arrays import Array
from app.formats.base import Batch, blocks, check_dim, malformed, zipped
from app.readers.containers import File

MAGIC = b"\x93NUMPY"
_HOW = "Save it with `np.savez(path, words=np.array(words, dtype=str), vectors=vectors)`."


def write(table: Batch) -> Iterator[bytes]:
    text = f"<U{max(map(len, table.words), default=1)}"
    members = {
        "words.npy": _member(text, (len(table.words),), (part.words for part in blocks(table))),
        "vectors.npy": _member("<f4", table.vectors.shape, (part.vectors for part in blocks(table))),
    }
    if table.counts is not None:
        members["counts.npy"] = _member("<i8", table.counts.shape, [table.counts])
    return zipped(dict(members))


def npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()


def _member(dtype: str, shape: tuple[int, ...], parts: Iterable[object]) -> Iterator[bytes]:
    yield npy_header(dtype, shape)
    for part in parts:
        yield np.asarray(part, dtype).tobytes()


def read(files: Iterable[File]) -> Iterator[Batch]:
    arrays: dict[str, Array] = {}
    for file in files:
        try:
            array = np.lib.format.read_array(file.stream, allow_pickle=False)
        except (ValueError, TypeError, OverflowError, SyntaxError, MemoryError, tokenize.TokenError) as error:
            raise malformed(file.name, f"is not a plain array ({str(error)[:100]})", _HOW) from None
        arrays[file.name.removesuffix(".npy")] = array
    name = file.source.name

    def pick(usual_name: str, kinds: str, ndim: int) -> Array:
        fits = {key: a for key, a in arrays.items() if a.dtype.kind in kinds and a.ndim == ndim and a.itemsize}
        if usual_name not in fits and len(fits) != 1:
            raise malformed(name, f"has no one array of {usual_name} among {', '.join(map(repr, arrays))[:200]}", _HOW)
        return fits[usual_name] if usual_name in fits else next(iter(fits.values()))

    vectors, words = (pick("vectors", "fiu", 2), pick("words", "USiu" if "words" in arrays else "US", 1))
    counts = arrays.get("counts")
    check_dim(name, vectors.shape[1])
    if len(words) != len(vectors):
        raise malformed(name, f"has {len(words)} words but {len(vectors)} vectors", _HOW)
    if counts is not None and (
        counts.shape != words.shape or counts.dtype.kind not in "iuf" or not (counts >= 0).all()
    ):
        raise malformed(name, "has `counts` that are not one count for each word", _HOW)
    spelt = [w.decode(errors="backslashreplace") if isinstance(w, bytes) else str(w) for w in words.tolist()]
    yield from blocks(Batch([w.encode(errors="backslashreplace").decode() for w in spelt], vectors, counts))
