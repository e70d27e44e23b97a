"""word2vec's text format and fastText's .vec: "count dim", then a word and its numbers on each line.

GloVe's is the same without the first line. Only ASCII spaces and tabs separate: other spaces are letters.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain

import numpy as np

from app.readers.containers import File
from app.readers.decoding import text_blocks, whole_lines
from app.readers.table import parse_number
from app.readers.vectors.base import check_count, check_dim, first_unusable, malformed
from nearword.errors import quoted
from nearword.formats.vector_files import Batch

_HEADER = re.compile(r"\s*([0-9]{1,18})[ \t]+([0-9]{1,18})[ \t]*(\n|$)")
_FRACTION = re.compile(r"\s*-?[0-9]\.[0-9]+(e[-+]?[0-9]+)?\s")
_THREADS = 3
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)


def read(file: File) -> Iterator[Batch]:
    texts = whole_lines(text_blocks(file), file.source, file.name)
    first = next(texts, "")
    line = 1
    found = 0
    if header := _HEADER.match(first):
        first = first[header.end() :]
        line = 1 + header[0].count("\n")
        dim = int(header[2])
    else:
        dim = _usual_dim(first)
        if dim and all(_FRACTION.match(line) for line in first.split("\n", 20)[:20] if line.strip()):
            raise malformed(file.name, "has numbers but no words", "Put each row's word before its numbers.")
    check_dim(file.name, dim)
    parsing: deque[Future[Batch]] = deque()

    def finished(left: int) -> Iterator[Batch]:
        nonlocal found
        while len(parsing) > left:
            batch = parsing.popleft().result()
            found += len(batch.words)
            yield batch

    with ThreadPoolExecutor(_THREADS) as pool:  # Arrow parses numbers without the GIL
        for text in chain([first], texts):
            lines = text.replace("\t", " ").split("\n")
            parsing.append(pool.submit(_parse, lines, dim, file.name, line))
            line += len(lines)
            yield from finished(2 * _THREADS)
        yield from finished(0)
    if header:
        check_count(file.name, int(header[1]), found)


def _fields(line: str) -> list[str]:
    return [field for field in line.replace("\t", " ").split(" ") if field]


def _number(field: str) -> float | None:
    return math.nan if _NOT_FINITE.fullmatch(field) else parse_number(field)


def _usual_dim(text: str) -> int:
    dims: Counter[int] = Counter()
    for fields in filter(None, map(_fields, text.split("\n", 100)[:100])):
        words = max((at for at, field in enumerate(fields) if _number(field) is None), default=0) + 1
        dims[len(fields) - words] += 1
    return dims.most_common(1)[0][0] if dims else 0


def _parse(lines: list[str], dim: int, name: str, first_line: int) -> Batch:
    import pyarrow  # slow to import, and only this reader needs it
    import pyarrow.compute

    parts = [line.rstrip(" ").partition(" ") for line in lines]
    words = [word for word, _, _ in parts]
    fields = pyarrow.compute.split_pattern(pyarrow.array([numbers for _, _, numbers in parts]), " ")
    plain = fields.value_lengths().to_numpy() == dim
    vectors = np.zeros((len(lines), dim), np.float32)
    try:
        numbers = (fields if plain.all() else fields.filter(plain)).flatten()
        vectors[plain] = numbers.cast(pyarrow.float32()).to_numpy().reshape(-1, dim)
    except pyarrow.ArrowInvalid:
        plain[:] = False
    filled = np.ones(len(lines), bool)
    for at in np.flatnonzero(~plain).tolist():
        filled[at] = bool(lines[at].strip(" "))
        if filled[at]:
            with np.errstate(over="ignore"):
                words[at], vectors[at] = _parse_odd_line(lines[at], dim, name, first_line + at)
    if (bad := first_unusable(vectors)) is not None:
        problem = f"has NaN, infinity or a huge number on line {first_line + bad}, for {quoted(words[bad])}"
        raise malformed(name, problem, "Remove that line, or export the file again.")
    return Batch([word for word, keep in zip(words, filled, strict=True) if keep], vectors[filled])


def _parse_odd_line(line: str, dim: int, name: str, number: int) -> tuple[str, list[float | None]]:
    """Parse a line that has doubled spaces, decimal commas, or a word with spaces in it."""
    fields = _fields(line)
    word = fields[:-dim]
    numbers = fields[-dim:]
    values = list(map(_number, numbers))
    # "route 66" is a word only where 66 does not look like one more of the numbers.
    extra = len(word) > 1 and _number(word[-1]) is not None
    ambiguous = extra and (not word[-1].isdigit() or any(n.lstrip("-").isdigit() for n in numbers))
    if len(fields) < dim + (not line.startswith(" ")) or None in values or ambiguous:
        raise malformed(name, f"does not have a word and {dim} numbers on line {number}: {quoted(line)}")
    return " ".join(word), values
