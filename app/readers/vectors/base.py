"""What the readers of vector files share."""

from dataclasses import dataclass, field

import numpy as np

from nearword import limits
from nearword.arrays import Floats, norms_of
from nearword.errors import BadInput, TooLarge, quoted
from nearword.text.subwords import Ngrams


@dataclass
class Extras:
    """What a reader finds besides words and vectors."""

    escaped_words: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ngrams: Ngrams | None = None
    ngram_vectors: Floats | None = None

    def decode(self, spelling: bytes) -> str:
        """Decode a word, and escape its bad bytes.

        word2vec cuts long words in the middle of a character. Escaping keeps such words apart.
        """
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
    """Find the first row that has NaN or infinity, or whose length overflows."""
    with np.errstate(all="ignore"):
        bad = np.flatnonzero(~np.isfinite(norms_of(vectors)))
    return int(bad[0]) if len(bad) else None
