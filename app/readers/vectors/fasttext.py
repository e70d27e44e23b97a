"""fastText's unsupervised .bin, with its subwords. The layout is that of FastText::saveModel."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from app.readers.containers import File
from app.readers.recognition import FASTTEXT_MAGIC
from app.readers.vectors.base import Extras, check_dim, first_unusable, malformed
from nearword import limits
from nearword.arrays import Floats, batches
from nearword.bags import Bags
from nearword.formats.vector_files import BLOCK_FLOATS, Batch
from nearword.text.subwords import Ngrams

MAGIC = FASTTEXT_MAGIC
_SUPERVISED = 3
_END_OF_LINE = b"</s>"  # the one word that has no n-grams


def _take(file: File, size: int) -> bytes:
    if len(data := file.stream.read(size)) < size:
        raise malformed(file.name, "is cut short")
    return data


def _unpack(file: File, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, _take(file, struct.calcsize(layout)))


def _entry(file: File) -> tuple[bytes, int]:
    spelling = bytearray()
    while (byte := _take(file, 1)) != b"\0":
        spelling += byte
        if len(spelling) > limits.UNBROKEN_CHARACTERS:
            raise malformed(file.name, "has a damaged dictionary")
    return bytes(spelling), max(0, _unpack(file, "<qb")[0])


def _spool_matrix(file: File, shape: tuple[int, int], path: Path) -> Floats:
    if _unpack(file, "<qq") != shape:
        raise malformed(file.name, "has a matrix that does not fit its dictionary")
    with path.open("wb") as spool:
        for part in batches(shape[0], BLOCK_FLOATS // shape[1]):
            data = _take(file, 4 * shape[1] * (part.stop - part.start))
            if first_unusable(np.frombuffer(data, "<f4").reshape(-1, shape[1])) is not None:
                raise malformed(file.name, "has NaN or infinity in its matrix")
            spool.write(data)
    return np.asarray(np.memmap(path, "<f4", "r", shape=shape))


def read(file: File, extras: Extras, scratch: Path) -> Iterator[Batch]:
    _, _version, dim, *_, kind, buckets, shortest, longest, _, _ = _unpack(file, "<14id")
    size, words, _labels, _tokens, pruned = _unpack(file, "<3i2q")
    if kind == _SUPERVISED or pruned >= 0:
        raise malformed(
            file.name,
            "is a supervised or quantised fastText model",
            "Import its .vec file, which `member` picks from an archive, or train a `classifier` on the same data.",
        )
    check_dim(file.name, dim)
    if not (0 < words <= size and buckets >= 0 and longest <= limits.LONGEST_SUBWORD):
        raise malformed(file.name, "has a damaged header")
    entries = [_entry(file) for _ in range(size)][:words]
    _unpack(file, "<?")  # whether the matrix is quantised, which only a supervised one can be
    matrix = _spool_matrix(file, (words + buckets, dim), scratch / "fasttext.f32")
    if buckets and 0 < longest >= shortest:
        extras.ngrams = Ngrams(shortest, longest, buckets)
        extras.ngram_vectors = matrix[words:]
    for part in batches(words, BLOCK_FLOATS // dim):
        spellings, counts = zip(*entries[part], strict=True)
        vectors = matrix[part]
        if extras.ngrams:
            ngrams = Bags(*extras.ngrams.of(spellings))
            ngrams = ngrams.where(ngrams.spread(np.array([s != _END_OF_LINE for s in spellings])))
            vectors = (vectors + ngrams.sum(matrix[words:])) / (1 + ngrams.lengths[:, None])
        yield Batch(list(map(extras.decode, spellings)), vectors, np.array(counts))
