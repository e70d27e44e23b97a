"""Writing words and their vectors in other programs' formats. app/readers/vectors reads them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson

from nearword.arrays import Floats, Ints, batches
from nearword.formats.streaming import npy_header, zipped

BLOCK_FLOATS = 1 << 18
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|['\t\r]")


class Batch(NamedTuple):
    words: list[str]
    vectors: Any  # a VectorStore, which may have more rows than there are words
    counts: Ints | None = None


def blocks(table: Batch) -> Iterator[Batch]:
    for part in batches(len(table.words), BLOCK_FLOATS // table.vectors.shape[1]):
        yield Batch(table.words[part], table.vectors[part], None if table.counts is None else table.counts[part])


def number_lines(vectors: Floats, separator: bytes) -> list[bytes]:
    """Spell each row in the fewest digits that give back the same float32."""
    text = orjson.dumps(np.ascontiguousarray(vectors), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def as_cell(word: str) -> str:
    """Make a word safe as a spreadsheet's cell.

    A spreadsheet would run =cmd as a formula. A leading ' makes it text; strip one to undo it.
    """
    return f"'{word}" if _FORMULA.match(word) else word


def word2vec_text(table: Batch, header: bool = True) -> Iterator[bytes]:
    if header:
        yield b"%d %d\n" % (len(table.words), table.vectors.shape[1])
    for words, vectors, _ in blocks(table):
        lines = zip(words, number_lines(vectors, b" "), strict=True)
        yield b"".join([b"%b %b\n" % (word.encode(), numbers) for word, numbers in lines])


def word2vec_binary(table: Batch) -> Iterator[bytes]:
    yield b"%d %d\n" % (len(table.words), table.vectors.shape[1])
    for words, vectors, _ in blocks(table):
        rows = zip(words, vectors.astype("<f4"), strict=True)
        yield b"".join([b"%b %b\n" % (word.encode(), row.tobytes()) for word, row in rows])


def npz(table: Batch) -> Iterator[bytes]:
    text = f"<U{max(map(len, table.words), default=1)}"
    members = {
        "words.npy": _npy_pieces(text, (len(table.words),), (part.words for part in blocks(table))),
        "vectors.npy": _npy_pieces(
            "<f4", (len(table.words), table.vectors.shape[1]), (part.vectors for part in blocks(table))
        ),
    }
    if table.counts is not None:
        members["counts.npy"] = _npy_pieces("<i8", table.counts.shape, [table.counts])
    return zipped(members.items())


def _npy_pieces(dtype: str, shape: tuple[int, ...], parts: Iterable[object]) -> Iterator[bytes]:
    yield npy_header(dtype, shape)
    for part in parts:
        yield np.asarray(part, dtype).tobytes()


def projector(table: Batch) -> Iterator[bytes]:
    """Write the two files that TensorFlow's Embedding Projector loads, in one zip file."""
    vectors = (b"\n".join(number_lines(part.vectors, b"\t")) + b"\n" for part in blocks(table))
    return zipped([("vectors.tsv", vectors), ("metadata.tsv", _metadata(table))])


def _metadata(table: Batch) -> Iterator[bytes]:
    # The projector wants a header exactly when there are several columns.
    yield b"word\tcount\n"
    for words, _, counts in blocks(table):
        rows = zip(words, [0] * len(words) if counts is None else counts.tolist(), strict=True)
        yield "".join(f"{word}\t{count}\n" for word, count in rows).encode()
