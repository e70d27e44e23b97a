"""Finding a nearword archive in an upload."""

import shutil
from pathlib import Path

from app.readers.containers import files
from app.readers.source import Report, Source
from app.readers.vectors import several_files


def find_model_archive(source: Source, scratch: Path) -> Path | None:
    """Give the path of the archive that an upload is or holds. One that is packed again is unpacked into `scratch`."""
    found = files(source, Report())
    file = next(found, None)
    if not file or not file.is_model_archive:
        return None
    if file.is_whole_source:
        return source.path
    with (scratch / "archive").open("wb") as unpacked:
        shutil.copyfileobj(file.stream, unpacked)
    if other := next(found, None):
        raise several_files([file.name, other.name])
    return scratch / "archive"
