"""Data that comes through a pipe, and so has no name to tell its format."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

STANDARD_STREAM = "-"


@contextmanager
def path_or_piped(data: str) -> Iterator[str]:
    """Give the path as it is or, for a dash, that of a copy of standard input."""
    if data != STANDARD_STREAM:
        yield data
        return
    from app.readers.pipes import starts_with_header  # slow to import

    with TemporaryDirectory() as folder:
        path = Path(folder, "standard input")
        with path.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield str(path.rename(path.with_suffix(".csv")) if starts_with_header(path) else path)
