"""Where each inverted list stands in lists.bin: its codes, then its rows, both padded to whole blocks."""

from typing import NamedTuple

from nearword.arrays import Ints
from nearword.bags import offsets_of

BLOCK_ROWS = 32  # FAISS's fast scan packs this many codes together
CODES_PER_PART = 16
ROW_BYTES = 8


class ListLayout(NamedTuple):
    capacities: Ints
    code_starts: Ints
    row_starts: Ints
    total_bytes: int

    @classmethod
    def of(cls, sizes: Ints, parts: int) -> ListLayout:
        code_bytes = (parts + 1) // 2
        capacities = -(-sizes // BLOCK_ROWS) * BLOCK_ROWS
        offsets = offsets_of(capacities * (code_bytes + ROW_BYTES))
        return cls(capacities, offsets[:-1], offsets[:-1] + capacities * code_bytes, int(offsets[-1]))
