"""A compiled hash table that numbers the space-separated pieces of UTF-8 text."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Ints
from workers.training.kernels.compiler import Integer, inlined, kernel
from workers.training.kernels.sampling import random_bits
from workers.training.kernels.simd import load_bytes, prefetch

LINE_BREAK = 0  # the id of "\n" in every table
_NEWLINE = 10
_SPACE = 32
_INLINE_BYTES = 16  # a piece up to this long is compared inside its slot
_LOOKAHEAD = 24
_ALL_BITS = np.uint64(2**64 - 1)


class Pieces(NamedTuple):
    data: Array
    ends: Ints
    hashes: Array

    @classmethod
    def of(cls, text: str) -> Pieces:
        # Padded, so that eight bytes can be read from anywhere in it.
        data = np.frombuffer(text.encode() + b" " + b"\xff" * _INLINE_BYTES, np.uint8)
        ends = np.flatnonzero((data == _SPACE) | (data == _NEWLINE))
        hashes = np.empty(len(ends), np.uint64)
        _hash_all(data, ends, hashes)
        return cls(data, ends, hashes)


class Interner:
    """Ids count up from 1 in order of first appearance."""

    def __init__(self) -> None:
        self.size = 1
        self.text = np.zeros(1 << 12, np.uint8)  # every piece, each followed by a line break
        self.text[0] = _NEWLINE
        self.offsets = np.array([0, 1], np.int64)
        self._slots = np.zeros((1 << 8, 3), np.uint64)  # 16 bytes of the piece; its length and id

    def text_since(self, first_id: int) -> str:
        return self.text[self.offsets[first_id] : self.offsets[self.size]].tobytes().decode()

    def intern(self, pieces: Pieces) -> Ints:
        """Give the id of each piece and line break."""
        self._reserve(len(pieces.ends), len(pieces.data))
        ids = np.empty(2 * len(pieces.ends), np.int32)
        count, self.size = _intern(*pieces, self._slots, self.text, self.offsets, self.size, ids)
        return ids[:count]

    def _reserve(self, pieces: int, text_bytes: int) -> None:
        self.text = grown(self.text, self.offsets[self.size] + text_bytes + _INLINE_BYTES)
        self.offsets = grown(self.offsets, self.size + pieces + 1)
        if 1.5 * (self.size + pieces) > len(self._slots):
            slots = np.zeros((1 << int(2 * (self.size + pieces)).bit_length(), 3), np.uint64)
            _rehash(self._slots, slots, self.text, self.offsets)
            self._slots = slots


def grown(array: Array, size: int) -> Array:
    """Return the array, with zeros added if it is shorter than `size`."""
    if len(array) >= size:
        return array
    larger = np.zeros(max(size, 2 * len(array)), array.dtype)
    larger[: len(array)] = array
    return larger


@inlined
def _eight_bytes(address: Integer, length: Integer) -> np.uint64:
    """Load the first `length` bytes at the address, at most eight, on a little-endian machine."""
    half_shift = np.uint64(4 * min(max(length, 0), 8))
    return load_bytes(address) & ~(_ALL_BITS << half_shift << half_shift)  # type: ignore[no-any-return]


@inlined
def _hash(address: Integer, length: Integer) -> np.uint64:
    hashed = random_bits(_eight_bytes(address, length), _eight_bytes(address + 8, length - 8))  # type: ignore[arg-type]
    for at in range(_INLINE_BYTES, length, 8):
        hashed = random_bits(hashed, _eight_bytes(address + at, length - at))  # type: ignore[arg-type]
    return hashed


@kernel
def _hash_all(data: Array, ends: Ints, hashes: Array) -> None:
    start = 0
    for piece in range(len(ends)):
        hashes[piece] = _hash(np.int64(data.ctypes.data) + start, ends[piece] - start)
        start = ends[piece] + 1


@inlined
def _same_tail(first: Integer, second: Integer, length: Integer) -> bool:
    for at in range(_INLINE_BYTES, length, 8):  # numba has no generators here
        if _eight_bytes(first + at, length - at) != _eight_bytes(second + at, length - at):
            return False
    return True


@kernel
def _intern(
    data: Array, ends: Ints, hashes: Array, slots: Array, text: Array, offsets: Ints, size: int, ids: Ints
) -> tuple[int, int]:
    base = np.int64(data.ctypes.data)
    mask = np.uint64(len(slots) - 1)
    start = count = 0
    for piece in range(len(ends)):
        coming = hashes[min(piece + _LOOKAHEAD, len(ends) - 1)] & mask
        prefetch(np.int64(slots.ctypes.data) + 24 * np.int64(coming))
        prefetch(np.int64(slots.ctypes.data) + 24 * np.int64(coming) + 16)
        length = ends[piece] - start
        if length:
            head = _eight_bytes(base + start, length)
            rest = _eight_bytes(base + start + 8, length - 8)
            at = hashes[piece] & mask
            while True:
                tag = np.int64(slots[at, 2])
                number: Integer = tag & 0xFFFFFFFF
                if (slots[at, 0] == head) & (slots[at, 1] == rest) & (tag >> 32 == length) and (
                    length <= _INLINE_BYTES
                    or _same_tail(base + start, np.int64(text.ctypes.data) + offsets[number], length)
                ):
                    break
                if tag == 0:
                    number = size
                    size = size + 1
                    slots[at, 0] = head
                    slots[at, 1] = rest
                    slots[at, 2] = length << 32 | number
                    for byte in range(length):
                        text[offsets[number] + byte] = data[start + byte]
                    text[offsets[number] + length] = _NEWLINE
                    offsets[size] = offsets[number] + length + 1
                    break
                at = (at + np.uint64(1)) & mask
            ids[count] = number
            count += 1
        ids[count] = LINE_BREAK
        count += data[ends[piece]] == _NEWLINE
        start = ends[piece] + 1
    return count, size


@kernel
def _rehash(old: Array, new: Array, text: Array, offsets: Ints) -> None:
    mask = np.uint64(len(new) - 1)
    for slot in range(len(old)):
        tag = np.int64(old[slot, 2])
        if tag:
            if tag >> 32 <= _INLINE_BYTES:
                at = random_bits(old[slot, 0], old[slot, 1]) & mask
            else:
                at = _hash(np.int64(text.ctypes.data) + offsets[tag & 0xFFFFFFFF], tag >> 32) & mask
            while new[at, 2]:
                at = (at + np.uint64(1)) & mask
            for part in range(3):
                new[at, part] = old[slot, part]
