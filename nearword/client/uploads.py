"""Whatever a user calls their data, as a file to upload."""

import json
import os
import tarfile
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from nearword.client.datasets import is_dataset_id
from nearword.client.records import Dataset
from nearword.client.values import as_text, as_texts, column_names, plain
from nearword.errors import InvalidRequest
from nearword.pacing import pace

_PIECE_BYTES = 1 << 20
_FRAME_ROWS = 10_000
_FIRST_ROWS = 20  # tell what kind of rows these are


@dataclass
class Upload:
    file: IO[bytes]
    name: str
    format: str | None = None
    tokenizer: str | None = None

    @property
    def size(self) -> int:
        return os.fstat(self.file.fileno()).st_size


@dataclass
class Pieces:
    """Iterable more than once, so that a request can be retried."""

    upload: Upload
    on_sent: Callable[[int], object]  # is told how many bytes have gone

    def __iter__(self) -> Iterator[bytes]:
        file = self.upload.file
        file.seek(0)
        for piece in _pieces_of(file):
            yield piece
            self.on_sent(file.tell())


@contextmanager
def as_upload(data: Any, cells: bool = False) -> Iterator[Upload]:
    """Open or spool the data as a file.

    With `cells`, a row that is a list is one of a table, such as (text, label), and not of tokens.
    """
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and path.is_file():
        with path.open("rb") as file:
            yield Upload(file, path.name)
        return
    with tempfile.TemporaryFile() as spool:
        upload = Upload(spool, "upload")
        if path and path.is_dir():
            _write_archive([path], path.resolve().name, upload)
        elif path:  # a pipe, such as /dev/stdin
            with path.open("rb") as pipe:
                spool.writelines(_pieces_of(pipe))
        elif isinstance(data, bytes):
            spool.write(data)
        elif callable(getattr(data, "read", None)):
            _write_open_file(data, upload)
        elif hasattr(data, "index_to_key") or hasattr(type(data), "build_vocab"):
            _write_keyed_vectors(getattr(data, "wv", data), upload)
        else:
            _write_rows(_rows(data), cells, upload)
        spool.flush()
        yield upload


def _write_open_file(file: Any, upload: Upload) -> None:
    upload.name = Path(str(getattr(file, "name", upload.name))).name
    if isinstance(file.read(0), bytes):
        upload.file.writelines(_pieces_of(file))
        return
    # The byte-order mark outranks an `encoding` that was meant for the file as it is on disk.
    upload.file.write(BOM_UTF8 + file.read(1).lstrip("\ufeff").encode())
    upload.file.writelines(piece.encode() for piece in _pieces_of(file))


def _pieces_of(file: IO[Any]) -> Iterator[Any]:
    while piece := file.read(_PIECE_BYTES):
        pace()
        yield piece


def _write_keyed_vectors(theirs: Any, upload: Upload) -> None:
    upload.name = "vectors"
    words = as_texts(theirs.index_to_key)
    vectors = np.asarray(theirs.vectors[: len(words)], "<f4")
    if any(set(word) & set(" \r\n") for word in words):  # only an archive holds those, by padding every word
        np.savez(upload.file, words=words, vectors=vectors)
        return
    upload.file.write(b"%d %d\n" % vectors.shape)
    upload.file.writelines(
        b"%b %b\n" % (word.encode(), row.tobytes()) for word, row in zip(words, vectors, strict=True)
    )


def _write_archive(paths: Iterable[os.PathLike[str]], name: str, upload: Upload) -> None:
    upload.name = f"{name}.tar"
    with tarfile.open(fileobj=upload.file, mode="w", dereference=True) as archive:
        for path in map(Path, paths):
            archive.add(path, "." if path.is_dir() else path.name, filter=_unless_hidden)


def _unless_hidden(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Leave a hidden file out of an archive. Files such as .env and .git never leave this machine."""
    pace()
    return None if Path(member.name).name.startswith(".") else member


def _rows(data: Any) -> Iterator[Any]:
    if hasattr(data, "iter_rows"):  # polars
        yield from data.iter_rows(named=True)
    elif hasattr(data, "to_batches"):  # Arrow
        for batch in data.to_batches(_FRAME_ROWS):
            yield from batch.to_pylist()
    elif hasattr(data, "iloc"):  # pandas
        for start in range(0, len(data), _FRAME_ROWS):
            part = data.iloc[start : start + _FRAME_ROWS]
            # In a table of nothing but numbers, an index of strings holds the words.
            if (
                part.ndim == 2
                and part.index.inferred_type == "string"
                and part.select_dtypes("number").shape == part.shape
            ):
                part = part.assign(word=part.index)
            part = part.astype(object).where(part.notna(), None)
            yield from part.to_dict("records") if part.ndim == 2 else part
    elif isinstance(data, Mapping):
        raise InvalidRequest("A dict is not a dataset. Give a list of dicts, one for each row.")
    else:
        yield from data


def _write_rows(rows: Iterator[Any], cells: bool, upload: Upload) -> None:
    head = list(islice(rows, _FIRST_ROWS))
    rows = chain(head, rows)
    if head and isinstance(head[0], os.PathLike):
        _write_archive(rows, "files", upload)
    elif any(
        isinstance(row, Dataset) or is_dataset_id(row) or column_names(row) or hasattr(row, "read") for row in head
    ):
        raise InvalidRequest(
            "A list holds rows, not datasets, tables or open files. Give just one of those, "
            "or a list of Path objects, which is read as one dataset."
        )
    elif head and all(isinstance(row, str) and os.path.isfile(row) for row in head):
        # They are not opened: a text that happens to name a file must never send that file.
        raise InvalidRequest(f"{head[0]!r} names a file, but strings in a list are texts. Give a list of Path objects.")
    else:
        upload.name = "records.jsonl"
        upload.format = "jsonl"
        encode = json.JSONEncoder(default=_as_cell).encode
        for number, row in enumerate(rows):
            pace()
            upload.file.write(encode(_record(row, number, cells, upload)).encode() + b"\n")


def _as_cell(value: Any) -> Any:
    """Spell a value that JSON has no type for."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _record(row: Any, number: int, cells: bool, upload: Upload) -> dict[str, Any]:
    if hasattr(row, "_asdict"):  # a named tuple, as itertuples and database drivers give
        row = row._asdict()
    if isinstance(row, Mapping):
        return {str(name): plain(value) for name, value in row.items()}
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        return {"text": as_text(row)}
    if cells:
        return {str(column): plain(cell) for column, cell in enumerate(row, 1)}
    tokens = [token for token in as_texts(row) if token.strip()]
    text = " ".join(tokens)
    upload.tokenizer = "whitespace"
    if len(text.split()) > len(tokens):
        spaced = next(token for token in tokens if len(token.split()) > 1)
        raise InvalidRequest(
            f"The token {spaced!r} in row {number} has a space, and would be split. Join it "
            "with _, or upload a table with `session_column` and `item_column`."
        )
    return {"text": text}
