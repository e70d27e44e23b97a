"""Checks of a search model's encoder and collection."""

from itertools import pairwise

import numpy as np
import orjson

from nearword import limits
from nearword.arrays import Array, batches
from nearword.models.checks.arrays import (
    ANY,
    FLOATS,
    INTEGERS,
    LONG_HASHES,
    check_array,
    check_index,
    check_matrix,
    check_words,
    require,
    within,
)
from nearword.models.documents.collection import Documents
from nearword.models.files import Files
from nearword.models.manifest import RecordsInfo
from nearword.models.model import MappedModel
from nearword.models.records import ORDERED_TYPES

DOCUMENT_FILES = (
    r"lists\.bin|records/cells\.bin|(records/ids|words/spellings)/words\.bin"
    r"|(records/|records/ids/|words/|words/spellings/)?[a-z_]{1,40}(\.[a-z]{1,20})?\.npy"
)
_CELLS_AT_ONCE = 100_000
_CELL_TYPES = {"text": (str,), "time": (str,), "list": (list,), "number": (int, float), "boolean": (bool,)}


def check_encoder(model: MappedModel) -> None:
    if not model.documents:
        return
    require(len(model.spaces) == 1 and model.spaces[0].info.terms, "its documents have no encoder")
    require(model.manifest.dim <= limits.DIM, "it has too many dimensions")
    check_array("trained_queries", model.heads["trained_queries"], LONG_HASHES, ANY)


def check_documents(documents: Documents, dim: int) -> None:
    info = documents.info
    check_matrix({"vectors": documents.vectors}, "vectors", info.passages, dim)
    check_array("norms", documents.norms, FLOATS, info.passages)
    check_index(documents, dim)
    check_array("owners", documents.owners, ("<i4",), info.passages)
    steps = np.diff(documents.owners, prepend=-1)
    require(within(steps, 2) and steps[0] and steps.sum() == info.count, "its passages do not fit its documents")
    check_records(documents.files.under("records"), info)
    _check_word_index(documents.files.under("words"), info.passages, info.count)


def _check_offsets(name: str, offsets: Array, runs: int, entries: int) -> None:
    check_array(name, offsets, ("<i8",), runs + 1)
    fits = within(offsets, entries + 1) and offsets[0] == 0 and (np.diff(offsets) >= 0).all()
    require(fits, f"{name} is out of order")


def _check_lookup(files: Files, hashes_name: str, rows_name: str, rows: int) -> None:
    """Check sorted hashes, and the row that each stands for."""
    check_array(hashes_name, files.array(hashes_name), LONG_HASHES, ANY)
    check_array(rows_name, files.array(rows_name), ("<i4",), len(files.array(hashes_name)))
    require(within(files.array(rows_name), rows), f"{rows_name} names rows that it lacks")


def check_records(files: Files, info: RecordsInfo) -> None:
    require(len(info.fields) <= limits.FIELDS, "it has too many fields")
    check_words(files.under("ids"), info.count)
    _check_lookup(files, "value_hashes", "value_rows", info.count)
    numbers = files.array("numbers")
    ordered = sum(kind in ORDERED_TYPES for kind in info.fields.values())
    require(numbers.dtype.str == "<f8" and numbers.shape == (ordered, info.count), "numbers has the wrong shape")
    offsets = files.array("cell_offsets")
    cells = files["cells.bin"]
    _check_offsets("cell_offsets", offsets, len(info.fields) * info.count, len(cells))
    for place, kind in enumerate(info.fields.values()):
        for part in batches(info.count, _CELLS_AT_ONCE):
            spans = pairwise(offsets[place * info.count + part.start :][: part.stop - part.start + 1].tolist())
            values = [orjson.loads(cells[start:stop]) for start, stop in spans if stop > start]
            items = (item for value in values for item in value) if kind == "list" else iter(())
            fits = set(map(type, values)) <= set(_CELL_TYPES[kind]) and set(map(type, items)) <= {str}
            require(fits, "its fields do not have their types")


def _check_word_index(files: Files, passages: int, documents: int) -> None:
    check_array("term_hashes", files.array("term_hashes"), LONG_HASHES, ANY)
    rows = files.array("posting_rows")
    check_array("posting_rows", rows, INTEGERS, ANY)
    require(within(rows, passages), "posting_rows names passages that it lacks")
    check_array("posting_scores", files.array("posting_scores"), FLOATS, len(rows))
    _check_offsets("posting_offsets", files.array("posting_offsets"), len(files.array("term_hashes")), len(rows))
    _check_lookup(files, "rare_hashes", "rare_documents", documents)
    spellings = files.under("spellings")
    check_words(spellings, len(spellings.array("counts")))
