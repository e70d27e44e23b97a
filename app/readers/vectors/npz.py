"""A NumPy archive: `words` as strings, `vectors` as a matrix, and perhaps `counts`."""

import tokenize
from collections.abc import Iterable, Iterator

import numpy as np

from app.readers.containers import File
from app.readers.vectors.base import check_dim, malformed
from nearword.arrays import Array
from nearword.errors import NearwordError
from nearword.formats.vector_files import Batch, blocks

MAGIC = b"\x93NUMPY"
_HOW = "Save it with `np.savez(path, words=np.array(words, dtype=str), vectors=vectors)`."


def read(files: Iterable[File]) -> Iterator[Batch]:
    arrays: dict[str, Array] = {}
    for file in files:
        try:
            array = np.lib.format.read_array(file.stream, allow_pickle=False)
        except NearwordError:
            raise
        except (ValueError, TypeError, OverflowError, SyntaxError, MemoryError, tokenize.TokenError) as error:
            raise malformed(file.name, f"is not a plain array ({str(error)[:100]})", _HOW) from None
        arrays[file.name.removesuffix(".npy")] = array
    name = file.source.name

    def pick(usual_name: str, kinds: str, ndim: int) -> Array:
        fits = {key: a for key, a in arrays.items() if a.dtype.kind in kinds and a.ndim == ndim and a.itemsize}
        if usual_name not in fits and len(fits) != 1:
            raise malformed(name, f"has no one array of {usual_name} among {', '.join(map(repr, arrays))[:200]}", _HOW)
        return fits[usual_name] if usual_name in fits else next(iter(fits.values()))

    vectors = pick("vectors", "fiu", 2)
    words = pick("words", "USiu" if "words" in arrays else "US", 1)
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
