"""Whatever a user calls their data, as a file to upload."""

import json
import os
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from nearword.errors import InvalidRequest
from nearword.progress import Bar

Data = str | os.PathLike[str] | bytes | IO[bytes] | Iterable[Any] | Any
"""A file, a folder, bytes, strings, lists of tokens, dicts, or a pandas, polars or Arrow table."""

_PIECE_BYTES = 1 << 20
_FRAME_ROWS = 10_000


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
    bar: Bar

    def __iter__(self) -> Iterator[bytes]:
        file, size = self.upload.file, self.upload.size
        file.seek(0)
        while piece := file.read(_PIECE_BYTES):
            yield piece
            self.bar.draw("uploading", file.tell() / size, f"{size / 1e6:,.1f} MB")


@contextmanager
def as_upload(data: Data) -> Iterator[Upload]:
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and path.is_file():
        with path.open("rb") as file:
            yield Upload(file, path.name)
        return
    with tempfile.TemporaryFile() as spool:
        upload = Upload(spool, "upload")
        if path and path.is_dir():
            upload.name = f"{path.resolve().name}.tar"
            with tarfile.open(fileobj=spool, mode="w", dereference=True) as archive:
                archive.add(path, ".", filter=_unless_hidden)
        elif path:  # a pipe, such as /dev/stdin
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, spool)
        elif isinstance(data, bytes):
            spool.write(data)
        elif hasattr(data, "read") and isinstance(data.read(0), bytes):
            upload.name = Path(str(getattr(data, "name", upload.name))).name
            shutil.copyfileobj(data, spool)  # type: ignore[arg-type]
        else:
            _write_records(_rows(data), upload)
        spool.flush()
        yield upload


def _unless_hidden(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Files such as .env and .git never leave this machine."""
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
            part = part.astype(object).where(part.notna(), None)
            yield from part.to_dict("records") if part.ndim == 2 else part
    elif isinstance(data, Mapping):
        raise InvalidRequest("A dict is not a dataset. Give a list of dicts, one for each row.")
    else:
        yield from data


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    # A gap turns a data frame's column of ids into floats.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _write_records(rows: Iterator[Any], upload: Upload) -> None:
    upload.name, upload.format = "records.jsonl", "jsonl"
    encode = json.JSONEncoder(default=str).encode
    for number, row in enumerate(rows):
        if isinstance(row, Mapping):
            record = {str(name): _plain(value) for name, value in row.items()}
        elif isinstance(row, bytes):
            record = {"text": row.decode()}
        elif isinstance(row, str) or not isinstance(row, Iterable):
            record = {"text": _plain(row)}
        else:
            tokens = [token for token in map(str, row) if token.strip()]
            record, upload.tokenizer = {"text": " ".join(tokens)}, "whitespace"
            if len(record["text"].split()) != len(tokens):
                spaced = next(token for token in tokens if len(token.split()) > 1)
                raise InvalidRequest(
                    f"The token {spaced!r} in row {number} has a space, and would be split. Join it "
                    "with _, or upload a table with `session_column` and `item_column`."
                )
        upload.file.write(encode(record).encode() + b"\n")
