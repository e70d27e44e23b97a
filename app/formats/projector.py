"""The two files that TensorFlow's Embedding Projector loads, in one archive."""

from collections.abc import Iterator

from app.formats.base import Batch, blocks, number_lines, zipped


def write(table: Batch) -> Iterator[bytes]:
    vectors = (b"\n".join(number_lines(part.vectors, b"\t")) + b"\n" for part in blocks(table))
    return zipped({"vectors.tsv": vectors, "metadata.tsv": _metadata(table)})


def _metadata(table: Batch) -> Iterator[bytes]:
    # The projector wants a header exactly when there are several columns.
    yield b"word\tcount\n"
    for words, _, counts in blocks(table):
        rows = zip(words, [0] * len(words) if counts is None else counts.tolist(), strict=True)
        yield "".join(f"{word}\t{count}\n" for word, count in rows).encode()
