"""Checks of the arrays that several parts of a model have. Each raises ValueError with what is wrong."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from nearword import limits
from nearword.arrays import Array
from nearword.models.files import Files
from nearword.models.manifest import MOST_FLOATS_ENCODED_ON_OPENING, fits_flat_index
from nearword.models.nearest.indexed_rows import IndexedRows
from nearword.models.nearest.list_layout import CODES_PER_PART, ROW_BYTES, ListLayout
from nearword.models.vocabulary import find_marks
from nearword.vector_store import CODES_PER_PART as QUANTIZED_CODES
from nearword.vector_store import QuantizedMatrix

_LARGEST_NUMBER = 2e19  # its square still fits a float32
ANY = -1  # in a shape
FLOATS = ("<f4",)
SHORT_FLOATS = ("<f2", "<f4")
INTEGERS = ("<i4", "<i8")
HASHES = ("<u4", "<u8")
LONG_HASHES = ("<u8",)


def parse_json(data: bytes | memoryview) -> Any:
    """Parse JSON that can also be written again: no NaN, no halves of characters and no endless nesting."""
    value = orjson.loads(data)
    orjson.dumps([[[[value]]]])  # as deep as an answer may put it
    return value


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def check_array(name: str, array: Any, dtypes: tuple[str, ...], *shape: int) -> None:
    """Check an array's type and shape, and that its numbers are finite."""
    require(isinstance(array, np.ndarray) and array.dtype.str in dtypes, f"{name} has the wrong type")
    fits = array.ndim == len(shape) and all(want in (ANY, size) for want, size in zip(shape, array.shape, strict=True))
    require(fits, f"{name} has the wrong shape")
    if array.dtype.kind == "f" and array.size:
        largest = max(float(array.max()), -float(array.min()))
        require(largest < _LARGEST_NUMBER, f"{name} has NaN, infinity or a huge number")


def check_matrix(arrays: Mapping[str, Any], name: str, rows: int, dim: int) -> None:
    matrix = arrays[name]
    if not isinstance(matrix, QuantizedMatrix):
        check_array(name, matrix, FLOATS, rows, dim)
        return
    require(dim <= limits.DIM, f"{name} has too many dimensions to be quantised")
    check_array(name, matrix.codebooks, SHORT_FLOATS, ANY, QUANTIZED_CODES, ANY)
    parts, _, width = matrix.codebooks.shape
    require(0 < parts * width <= 2 * dim, f"{name} has the wrong shape")
    check_array(name, matrix.codes, ("|u1",), rows, parts)
    check_array(name, matrix.basis, FLOATS, parts * width, dim)
    check_array(name, matrix.scales, SHORT_FLOATS, rows)


def within(numbers: Array, stop: int) -> bool:
    return bool(not len(numbers) or 0 <= numbers.min() <= numbers.max() < stop)


def check_words(files: Files, size: int) -> None:
    """Check the files of a `Vocabulary`."""
    for name, length in {"counts": size, "marks": size + 1, "hash_rows": size}.items():
        check_array(name, files.array(name), INTEGERS, length)
    check_array("hashes", files.array("hashes"), ("<u8",), size)
    require(within(files.array("hash_rows"), size), "hash_rows names words that it lacks")
    require(files.array("counts").min(initial=0) >= 0, "its counts do not add up")
    text = files["words.bin"]
    require(np.array_equal(find_marks(text), files.array("marks")), "its words and their marks differ")
    bytes(text).replace(b"\xff", b" ").decode()


def check_index(rows: IndexedRows, dim: int) -> None:
    """Check all that FAISS will rely on, since it checks nothing itself."""
    info = rows.info.index
    size = len(rows.norms)
    require(info.kind == "none" or dim <= limits.DIM, "it has too many dimensions for an index")
    if rows.sample_queries is not None:
        check_array("sample_queries", rows.sample_queries, FLOATS, ANY, dim)
    if info.kind == "flat":
        require(fits_flat_index(int(np.count_nonzero(rows.norms > 0)), dim), "it is too large for a flat index")
    if info.kind != "ivf-pq":
        return
    codebooks = rows.files.array("index_codebooks")
    check_array("index_codebooks", codebooks, FLOATS, ANY, CODES_PER_PART, ANY)
    parts, _, width = codebooks.shape
    centres = rows.files.array("index_centres")
    check_array("index_centres", centres, FLOATS, ANY, parts * width)
    require(info.bands and dim <= parts * width < 2 * dim, "its index does not fit its vectors")
    require(0 < len(centres) ** 2 <= 5 * size, "its index does not fit its rows")
    if not info.has_stored_lists:
        require(rows.vectors.size <= MOST_FLOATS_ENCODED_ON_OPENING, "its index lacks its lists")
        return
    sizes = rows.files.array("list_sizes")
    check_array("list_sizes", sizes, ("<i8",), len(centres))
    require(within(sizes, size + 1), "its index does not fit its rows")
    layout = ListLayout.of(sizes, parts)
    lists = rows.files["lists.bin"]
    require(len(lists) == layout.total_bytes, "lists.bin has the wrong length")
    spans = zip(layout.row_starts.tolist(), sizes.tolist(), strict=True)
    listed = np.concatenate([np.frombuffer(lists[start : start + ROW_BYTES * count], "<i8") for start, count in spans])
    require(within(listed, size), "its index names rows that it lacks")
