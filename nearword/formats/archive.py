"""A version as one file: a zip of its model folder, with its record and a checksum for each file.

Members are uncompressed and aligned, so a model is mapped straight from the archive. Nothing is ever extracted by a
name that the archive gives, and nothing in it is trusted until nearword.models.checks has seen it.
"""

import json
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from pydantic import ConfigDict, Field, ValidationError
from xxhash import xxh3_128, xxh3_128_hexdigest

from nearword.arrays import batches
from nearword.errors import BadInput, NearwordError, quoted
from nearword.formats.streaming import ALIGNMENT, LOCAL_HEADER_BYTES, zipped
from nearword.models.checks import checked_model
from nearword.models.checks.arrays import parse_json
from nearword.models.files import Files, map_file
from nearword.models.manifest import Origin, Stored
from nearword.models.model import MappedModel
from nearword.validation import as_error

SUFFIX = ".nearword"
RECORD_NAME = "nearword.json"
_PIECE_BYTES = 1 << 20
_MOST_MEMBERS = 200
_MOST_GROWTH = 10  # of an archive that was packed again with compression
_LAST_HEADER_FIELDS = struct.Struct("<HH")  # the lengths of a member's name and of its extra fields
# What zipfile, json and NumPy's reader raise for bytes that are not what they expect.
_MALFORMED = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    RuntimeError,
    ArithmeticError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
)


class Evaluation(Stored):
    """The fields that every evaluation has. The others depend on its task."""

    model_config = ConfigDict(extra="allow", strict=True)
    job: str
    task: str
    dataset_name: str
    part: str
    score: float | None
    coverage: float


class Version(Origin):
    """What a server's catalog knows of a model."""

    evaluations: list[Evaluation] = Field([])


class _Record(Version):
    checksums: dict[str, str] = Field(max_length=_MOST_MEMBERS)  # XXH3-128, by name


class Archive(NamedTuple):
    model: MappedModel
    version: Version
    digest: str  # of the model's files


def write(model: MappedModel, version: Version) -> Iterator[bytes]:
    """Stream an archive. The same version always gives the same bytes."""
    checksums: dict[str, str] = {}

    def pieces(name: str, data: memoryview) -> Iterator[bytes]:
        checksum = xxh3_128()
        for part in batches(len(data), _PIECE_BYTES):
            checksum.update(data[part])
            yield bytes(data[part])
        checksums[name] = checksum.hexdigest()

    def members() -> Iterator[tuple[str, Any]]:
        for name, data in sorted(model.files().items()):
            yield name, pieces(name, data)
        record = version.model_dump() | {"checksums": checksums}
        yield RECORD_NAME, [json.dumps(record, indent=1).encode()]

    return zipped(members())


def size_of(model: MappedModel) -> int:
    """Measure a model's archive, with no evaluations and the longest names that a version may have."""
    return sum(map(len, write(model, Version(model="m" * 80, job="j" * 64, created_at="0" * 40))))


def read(path: Path, name: str) -> Archive:
    """Map an archive, and check all of it. `name` is what messages call the file."""
    if path.is_dir():
        raise BadInput(f"{quoted(name)} is a folder. Import it, and export that model as an archive.", "bad_archive")
    with path.open("rb") as file:
        try:
            return _read(file)
        except NearwordError:
            raise
        except ValidationError as error:
            cause = as_error(error.errors()).message.rstrip(".")
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
    raise BadInput(
        f"{quoted(name)} is not a whole nearword archive: {ascii(cause[:300])[1:-1]}. "
        "Unpack it if it is compressed, or export the model again with the format `archive`.",
        "bad_archive",
    )


def _read(file: IO[bytes]) -> Archive:
    whole = map_file(file)
    with zipfile.ZipFile(file) as archive:
        members = [info for info in archive.infolist() if not info.is_dir()]
        if len(members) > _MOST_MEMBERS or sum(info.file_size for info in members) > _MOST_GROWTH * len(whole):
            raise ValueError("it unpacks to too much")
        if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in members):
            raise ValueError("it was packed again by another method")
        if any(not 0 <= info.header_offset < len(whole) for info in members):
            raise ValueError("its directory points outside it")
        files = Files({info.filename: _member_bytes(archive, whole, info) for info in members})
        record = _Record.model_validate(parse_json(_unpacked(archive, archive.getinfo(RECORD_NAME))))
    del files[RECORD_NAME]
    for name in sorted(files.keys() | record.checksums.keys()):
        if xxh3_128_hexdigest(files[name]) != record.checksums.get(name):
            raise ValueError(f"{name} does not match its checksum")
    version = Version(**record.model_dump(exclude={"checksums"}))
    digest = xxh3_128_hexdigest(json.dumps(record.checksums, sort_keys=True).encode())
    return Archive(checked_model(files, record.model), version, digest)


def _member_bytes(archive: zipfile.ZipFile, whole: memoryview, info: zipfile.ZipInfo) -> memoryview:
    """Map a member in place or, if the archive was packed again, read it into memory."""
    header_end = info.header_offset + LOCAL_HEADER_BYTES
    start = header_end + sum(_LAST_HEADER_FIELDS.unpack_from(whole, header_end - _LAST_HEADER_FIELDS.size))
    if info.compress_type == zipfile.ZIP_STORED and start % ALIGNMENT == 0:
        return whole[start : start + info.file_size]
    return memoryview(_unpacked(archive, info))


def _unpacked(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    with archive.open(info) as member:
        return member.read(info.file_size)  # without a size, zipfile would inflate past the stated one
