"""Undoing compression and archives: a dataset as a series of plain files.

Containers are recognised by their first bytes. Nothing is extracted: a member's name is only shown.
"""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any

from app import limits
from app.readers.source import Report, Source
from app.readers.table import storable
from app.readers.workbooks import SheetAsCsv
from nearword.errors import BadInput, TooLarge, quoted
from nearword.formats.archive import RECORD_NAME
from nearword.pacing import pace

HEAD_BYTES = 1 << 16
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": zstd.open,
}
_COMPRESSED_SUFFIX = re.compile(r"\.(gz|gzip|bz2|xz|zst|zstd)$", re.IGNORECASE)
# zipfile raises RuntimeError for a password and NotImplementedError, a kind of it, for a method.
_DAMAGE = (
    *(EOFError, OSError, RuntimeError, UnicodeDecodeError, zlib.error, lzma.LZMAError),
    *(zstd.ZstdError, zipfile.BadZipFile, tarfile.TarError),
)
_CLUTTER = re.compile(r"(^|/)(\.[^/.][^/]*|__MACOSX|Thumbs\.db|desktop\.ini)(/|$)")
_SHEET_OF_MEMBER = re.compile(r"(?<=\.xls[xm])/([^/]+)$")  # book.xlsx/Sheet1
_MAX_LAYERS = 3
_DEFLATE64 = 9


@dataclass
class File:
    name: str
    head: bytes  # the first bytes, which `stream` also gives
    stream: IO[bytes]
    source: Source
    report: Report
    in_archive: bool = False
    is_whole_source: bool = False
    is_sheet: bool = False
    is_model_archive: bool = False

    @property
    def suffix(self) -> str:
        name = _COMPRESSED_SUFFIX.sub("", self.name)  # which a file may keep after it was decompressed
        return name.rpartition(".")[2].lower() if "." in name else ""

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """Open the file so that it can be read in any order, for formats that keep their directory at the end."""
        with self.source.path.open("rb") if self.is_whole_source else tempfile.TemporaryFile() as f:
            if not self.is_whole_source:
                shutil.copyfileobj(self.stream, f)
                f.seek(0)
            yield f


@contextmanager
def reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise BadInput(
            f"{quoted(name)} is damaged, cut short or encrypted ({error}). Upload a whole copy.", "damaged_file"
        ) from error


def size_limit(source: Source) -> int:
    by_ratio = limits.EXPANSION_RATIO * source.path.stat().st_size
    return min(source.max_bytes, max(limits.EXPANSION_BYTES, by_ratio))


def check_size(source: Source, size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"{quoted(source.name)} decompresses to more than the limit of {limit:,} bytes. "
            "Upload it uncompressed or in parts, or raise NEARWORD_MAX_DECOMPRESSED_BYTES."
        )


class _Stream(io.RawIOBase):
    """Reads ahead the head of a stream, and tells `on_read` of every byte that passes."""

    def __init__(self, inner: IO[bytes], name: str, on_read: Callable[[int], None]) -> None:
        self._inner = inner
        self._name = name
        self._on_read = on_read
        self.head = self._fetch(HEAD_BYTES)
        self._unread = io.BytesIO(self.head)

    def _fetch(self, size: int) -> bytes:
        pace()
        with reporting_damage(self._name):
            data = self._inner.read(size)
        self._on_read(len(data))
        return data

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread.read(len(buffer)) or self._fetch(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class _Unpacker:
    def __init__(self, source: Source, report: Report, stored: IO[bytes]) -> None:
        self.source = source
        self.report = report
        self.stored = stored
        self.stored_size = max(1, source.path.stat().st_size)
        self.limit = size_limit(source)
        self.sizes = [0] * (_MAX_LAYERS + 1)
        self.found_member = False
        self.passed_over: list[str] = []

    def _open(self, inner: IO[bytes], name: str, layer: int, in_archive: bool) -> File:
        if layer > _MAX_LAYERS:
            raise BadInput(f"{quoted(name)} is packed too many times over. Unpack it first.")

        def count(size: int) -> None:
            self.sizes[layer] += size
            check_size(self.source, self.sizes[layer], self.limit)
            self.report.share_read = self.stored.tell() / self.stored_size

        raw = _Stream(inner, name, count)
        return File(name, raw.head, io.BufferedReader(raw), self.source, self.report, in_archive, layer == 0)

    def unpack(self, inner: IO[bytes], name: str, layer: int, in_archive: bool) -> Iterator[File]:
        file = self._open(inner, name, layer, in_archive)
        for magic, decompress in _DECOMPRESSORS.items():
            if re.match(magic, file.head):
                name = _COMPRESSED_SUFFIX.sub("", name)
                yield from self.unpack(decompress(file.stream), name, layer + 1, in_archive)
                return
        if file.head.startswith((b"PK\3\4", b"PK\5\6")):
            yield from self._unpack_zip(file, layer)
        elif file.head[257:263] in (b"ustar\0", b"ustar "):
            yield from self._unpack_members(self._tar_members(file), layer)
        elif in_archive or not self.source.member:
            yield file

    def _unpack_members(self, members: Iterator[tuple[str, IO[bytes] | None]], layer: int) -> Iterator[File]:
        chooses = bool(self.source.member) and not self.found_member  # it names a file of the outermost archive
        for number, (name, member) in enumerate(members, 1):
            self._check_members(number)
            name = storable(name)
            if member is None or _CLUTTER.search(name):
                self.report.drop("hidden files and links")
            elif chooses and not self._is_chosen(name):
                self.passed_over.append(name)
            else:
                yield from self.unpack(member, name, layer + 1, True)

    def _is_chosen(self, name: str) -> bool:
        """Whether `member` is the file's path, or the end of it."""
        wanted = _SHEET_OF_MEMBER.sub("", self.source.member or "").removeprefix("./")
        if not f"/{name}".endswith(f"/{wanted}"):
            return False
        if self.found_member:
            raise BadInput(
                f"{quoted(self.source.name)} has several files named {quoted(wanted)}. "
                f"Set `member` to the whole path of one, such as {quoted(name)}.",
                "several_files",
            )
        self.found_member = True
        return True

    def _check_members(self, count: int) -> None:
        if count > limits.ARCHIVE_MEMBERS:
            raise TooLarge(
                f"{quoted(self.source.name)} holds more than {limits.ARCHIVE_MEMBERS:,} files. "
                "Join them into fewer files, with a document on each line."
            )

    def _unpack_zip(self, file: File, layer: int) -> Iterator[File]:
        with file.seekable() as data:
            with reporting_damage(file.name):
                # Opening an archive loads its whole directory, so ask for the count first.
                end = zipfile._EndRecData(data)  # type: ignore[attr-defined]
                self._check_members(end[zipfile._ECD_ENTRIES_TOTAL] if end else 0)  # type: ignore[attr-defined]
                archive = zipfile.ZipFile(data)
            check_size(self.source, sum(info.file_size for info in archive.infolist()), self.limit)
            names = set(archive.namelist())
            if RECORD_NAME in names:
                data.seek(0)
                yield replace(file, stream=data, is_model_archive=True)
            elif "xl/workbook.xml" in names:
                if self.source.max_row and "xl/sharedStrings.xml" in names:  # which are all read before any row
                    self.source.check_row(archive.getinfo("xl/sharedStrings.xml").file_size // 8, file.name, "")
                yield self._sheet(data, file, layer)
            elif {"[Content_Types].xml", "META-INF/manifest.xml"} & names:
                raise BadInput(
                    f"{quoted(file.name)} is an office document. Save it as CSV, .xlsx or plain text.",
                    "unsupported_format",
                )
            else:
                yield from self._unpack_members(self._zip_members(archive, file.name), layer)

    def _sheet(self, workbook: IO[bytes], file: File, layer: int) -> File:
        wanted = self.source.member
        if file.in_archive:
            sheet = _SHEET_OF_MEMBER.search(wanted or "")
            wanted = sheet and sheet[1]
        self.found_member = self.found_member or bool(self.source.member)
        self.report.format = self.report.format or "xlsx"
        text = io.BufferedReader(SheetAsCsv(workbook, file.name, wanted, file.in_archive))
        as_csv = replace(self.source, format="csv", delimiter=",", encoding=None)
        return replace(self._open(text, file.name, layer + 1, file.in_archive), source=as_csv, is_sheet=True)

    def _zip_members(self, archive: zipfile.ZipFile, name: str) -> Iterator[tuple[str, IO[bytes] | None]]:
        with reporting_damage(name):
            for info in sorted(archive.infolist(), key=lambda info: info.filename):
                if not info.is_dir():
                    if info.compress_type == _DEFLATE64:
                        raise BadInput(
                            f"{quoted(name)} is packed with Deflate64, as Windows packs large files, and that cannot "
                            "be read here. Unpack it, and upload its files as they are or as a .tar.gz.",
                            "unsupported_format",
                        )
                    is_link = info.external_attr >> 28 == 0o12
                    yield info.filename, None if is_link else archive.open(info)

    def _tar_members(self, file: File) -> Iterator[tuple[str, IO[bytes] | None]]:
        with reporting_damage(file.name), tarfile.open(fileobj=file.stream, mode="r|") as archive:
            while info := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # or it keeps them all
                if not info.isdir():
                    yield info.name, archive.extractfile(info) if info.isfile() else None
        while file.stream.read(HEAD_BYTES):  # reach the checksum of a compressed archive
            pass


def files(source: Source, report: Report) -> Iterator[File]:
    """Yield the dataset's files in order. Each must be read before the next is asked for."""
    with source.path.open("rb") as stored:
        unpacker = _Unpacker(source, report, stored)
        yield from unpacker.unpack(stored, source.name, 0, False)
    if source.member and not unpacker.found_member:
        others = unpacker.passed_over[:50]
        remedy = f"Set `member` to one of: {', '.join(map(quoted, others))}." if others else "Leave out `member`."
        raise BadInput(
            f"{quoted(source.name)} holds no file {quoted(source.member)}. {remedy}", "no_member", members=others
        )
