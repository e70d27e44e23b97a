"""Sessions as one stream of rows, mapped from disk, and the windows that training cuts from it."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from nearword.arrays import Array, Ints, batches
from nearword.bags import Bags
from workers.training.corpus.token_file import BREAK, TokenFile
from workers.training.inputs import Inputs
from workers.training.kernels.compiler import kernel

_BLOCK = 1 << 20
_CHOICE = 20  # events to draw among, for each that is drawn
_FEWEST_CHUNKS = 24
_CHUNK_BOUNDS = (64, 1 << 15)


class Events:
    def __init__(self, file: TokenFile, rows: Ints, items: int, inputs: Inputs) -> None:
        """Translate a token file. `rows` has each token id's row."""
        self.items = items
        with inputs.scratch() as folder:
            with (folder / "stream").open("wb") as stream:
                stream.write(np.int32(BREAK).data)
                for tokens in file.blocks():
                    stream.write(rows[tokens].data)
            self.stream: Ints = np.asarray(np.memmap(folder / "stream", np.int32, "r+"))
            """Each session's rows in order, with a BREAK before and after it."""
        self._file = file
        self._chunk = int(np.clip(len(self.stream) // _FEWEST_CHUNKS, *_CHUNK_BOUNDS))
        self.chunks = -(-len(self.stream) // self._chunk)

    def blocks(self) -> Iterator[slice]:
        return batches(len(self.stream), _BLOCK)

    def chunk(self, number: int) -> slice:
        """Give a stretch of the stream. Sessions stand in a random order, so it is a fair sample."""
        return slice(number * self._chunk, min(len(self.stream), (number + 1) * self._chunk))

    def counts(self) -> Ints:
        counts = np.zeros(self.items + 1, np.int64)
        for block in self.blocks():
            counts += np.bincount(self.stream[block] - BREAK, minlength=len(counts))
        return counts[1:]

    def targets(self, part: slice, is_ordered: bool) -> Ints:
        """Find the events that have something to be predicted from."""
        positions = part.start + np.flatnonzero(self.stream[part] != BREAK)
        has_context = self.stream[positions - 1] != BREAK
        if not is_ordered:
            has_context |= self.stream[positions + 1] != BREAK
        return np.compress(has_context, positions)

    def some_targets(self, count: int, random: np.random.Generator) -> Ints:
        """Draw up to so many events that have one before them."""
        found: list[Ints] = [np.empty(0, np.int64)]
        for chunk in random.permutation(self.chunks).tolist():
            found.append(self.targets(self.chunk(chunk), is_ordered=True))
            if sum(map(len, found)) > _CHOICE * count:
                break
        return random.permutation(np.concatenate(found))[:count]

    def histories(self, positions: Ints, longest: int) -> Bags:
        """Give what came before each event, oldest first."""
        return self.windows(positions, longest).reversed()

    def fingerprints(self, positions: Ints) -> Array:
        return self._file.fingerprints()[positions - 1]

    def windows(self, positions: Ints, before: int, after: int = 0, most: int | None = None) -> Bags:
        """Give the rows of each event's session that stand before it, nearest first, and then those after it."""
        most = most or before + after
        found = Bags(np.empty(len(positions) * most, np.int32), np.zeros(len(positions) + 1, np.int64))
        _fill_windows(self.stream, positions, before, after, most, found)
        return Bags(found.rows[: found.offsets[-1]], found.offsets)

    @contextmanager
    def without(self, positions: Ints) -> Iterator[None]:
        """Hide some events for a while, each of which is among the last of its session."""
        rows = self.stream[positions]
        self.stream[positions] = BREAK
        yield
        self.stream[positions] = rows


@kernel
def _fill_windows(stream: Ints, positions: Ints, before: int, after: int, most: int, found: Bags) -> None:
    size = 0
    for bag, position in enumerate(positions):
        limit = size + most
        for step, reach in ((-1, before), (1, after)):
            for distance in range(1, reach + 1):
                row = stream[position + step * distance]
                if row == BREAK or size == limit:
                    break
                found.rows[size] = row
                size += 1
        found.offsets[bag + 1] = size
