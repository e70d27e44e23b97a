"""Saving an export under a name that says what it is."""

import os
import uuid
from importlib import import_module
from pathlib import Path

from nearword.client.backend import Download
from nearword.errors import InvalidRequest
from nearword.options import ExportFormat

_FORMATS: dict[str, ExportFormat] = {
    ".nearword": "archive",
    ".bin": "word2vec-binary",
    ".npz": "npz",
    ".zip": "projector",
    ".csv": "neighbors",
}
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
_OTHER_TABLES = (".tsv", ".json", ".jsonl", ".parquet", ".xlsx", ".npy", ".npz")


def format_for(path: Path) -> ExportFormat:
    """Choose a format by a file's ending. A folder gets an archive."""
    if path.is_dir():
        return "archive"
    return _FORMATS.get(_plain_suffix(path), "word2vec-text")


def _plain_suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSORS else path).suffix.lower()


def table_target(path: str | os.PathLike[str], ref: str, data: object) -> Path:
    """Check where the table that a model makes of `data` is to go, so that a wrong path need not wait for the job."""
    target = Path(path).expanduser()
    if target.is_dir():
        target /= f"{ref.replace('@', '-')}-applied.csv"  # a model is often named after its training file
    if isinstance(data, str | os.PathLike) and Path(data).expanduser().resolve() == target.resolve():
        raise InvalidRequest(f"The new table would replace {target.name!r}, from which it is made. Give another path.")
    target.parent.stat()
    if _plain_suffix(target) in _OTHER_TABLES:
        raise InvalidRequest(f"The table is saved as CSV, so {target.name!r} would mislead. End its name with .csv.")
    return target


async def save(download: Download, path: Path) -> Path:
    """Write a download, compressed if the name asks for it.

    The file takes its place only once it is whole, so a process that has the old one mapped keeps that.
    """
    target = path / download.file_name if path.is_dir() else path
    partial = target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with import_module(_COMPRESSORS.get(target.suffix.lower(), "io")).open(partial, "wb") as file:
            async for piece in download.pieces:
                file.write(piece)
        return partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
