"""Writing zip and .npy files piece by piece, so that none is ever held whole."""

import io
import struct
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

ALIGNMENT = 64
LOCAL_HEADER_BYTES = 30  # before a member's name and extra fields
_ZIP64_EXTRA_BYTES = 20
_PADDING_FIELD = struct.Struct("<HH")
_PADDING_ID = 0x574E  # an extra field of our own, which other readers skip


class PieceCollector(io.RawIOBase):
    """A file that only collects what is written to it."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(self.pieces[-1])


def zipped(members: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """Stream a zip file as its members are made. They are uncompressed and aligned, so they can be mapped in place."""
    collector = PieceCollector()
    with zipfile.ZipFile(collector, "w") as archive:
        for name, pieces in members:
            with archive.open(_aligned(name, archive.start_dir), "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield from collector.pieces
                    collector.pieces.clear()
    yield from collector.pieces


def _aligned(name: str, offset: int) -> zipfile.ZipInfo:
    """Describe a member whose header, at this offset, is padded so that its data starts on a boundary."""
    header_bytes = LOCAL_HEADER_BYTES + len(name.encode()) + _PADDING_FIELD.size + _ZIP64_EXTRA_BYTES
    padding = -(offset + header_bytes) % ALIGNMENT
    info = zipfile.ZipInfo(name)
    info.extra = _PADDING_FIELD.pack(_PADDING_ID, padding) + bytes(padding)
    return info


def npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": dtype, "fortran_order": False, "shape": shape})
    return header.getvalue()
