"""What the readers and writers of vector files share."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import orjson

from app import limits
from app.arrays import Floats, Ints, batches, norms_of
from app.errors import BadInput, TooLarge, quoted
from app.text.subwords import Ngrams

BLOCK_FLOATS = 1 << 18
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|['\t\r]")


class Batch(NamedTuple):
    words: list[str]
    vectors: Floats
    counts: Ints | None = None


@dataclass
class Extras:
    """What a reader finds besides words and vectors."""

    escaped_words: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ngrams: Ngrams | None = None
    ngram_vectors: Floats | None = None

    def decode(self, spelling: bytes) -> str:
        """word2vec cuts long words in the middle of a character. Escaping keeps such words apart."""
        word = spelling.decode(errors="backslashreplace")
        if "\\" in word and word.encode() != spelling:
            self.escaped_words.append(word)
        return word


def malformed(name: str, problem: str, remedy: str = "Export or download the file again.") -> BadInput:
    return BadInput(f"{quoted(name)} {problem}. {remedy}", "bad_vectors")


def check_dim(name: str, dim: int) -> None:
    if dim < 1:
        raise malformed(name, "has no vectors", "Upload word2vec, GloVe, fastText or .npz vectors.")
    if dim > limits.DIM:
        raise TooLarge(f"{quoted(name)} has {dim:,} dimensions. The limit is {limits.DIM:,}: reduce them first.")


def check_count(name: str, promised: int, found: int) -> None:
    if promised != found:
        raise malformed(
            name,
            f"has a header that says {promised} words, but it holds {found}",
            "It may be cut short: download it again, or correct the header.",
        )


def first_unusable(vectors: Floats) -> int | None:
    """The first row that has NaN or infinity, or whose length overflows."""
    with np.errstate(all="ignore"):
        bad = np.flatnonzero(~np.isfinite(norms_of(vectors)))
    return int(bad[0]) if len(bad) else None


def blocks(table: Batch) -> Iterator[Batch]:
    for part in batches(len(table.words), BLOCK_FLOATS // table.vectors.shape[1]):
        yield Batch(table.words[part], table.vectors[part], None if table.counts is None else table.counts[part])


def number_lines(vectors: Floats, separator: bytes) -> list[bytes]:
    """Each row in the fewest digits that give back the same float32."""
    text = orjson.dumps(np.ascontiguousarray(vectors), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def as_cell(word: str) -> str:
    """A spreadsheet would run =cmd as a formula. A leading ' makes it text; strip one to undo it."""
    return f"'{word}" if _FORMULA.match(word) else word


class Outlet(io.RawIOBase):
    """A file that only collects what is written to it."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(self.pieces[-1])


def zipped(members: dict[str, Iterable[bytes]]) -> Iterator[bytes]:
    """An archive, streamed as its members are made."""
    outlet = Outlet()
    with zipfile.ZipFile(outlet, "w") as archive:
        for name, pieces in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                for piece in pieces:
                    member.write(piece)
                    yield from outlet.pieces
                    outlet.pieces.clear()
    yield from outlet.pieces
