"""word2vec's binary format: "count dim", then each word, a space, and little-endian float32s."""

import re
from collections.abc import Iterator

import numpy as np

from app.readers.containers import File
from app.readers.vectors.base import Extras, check_count, check_dim, malformed
from nearword import limits
from nearword.formats.vector_files import Batch

_HEADER = re.compile(rb" *([0-9]{1,18}) +([0-9]{1,18}) *\r?\n")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_NUMBER = re.compile(rb"[-+]?([0-9][-+.,0-9e]*|\.[0-9]+|nan|inf)", re.IGNORECASE)
_READ_BYTES = 4 << 20


def recognises(file: File) -> bool:
    if not (header := _HEADER.match(file.head)):
        return False
    body = file.head[header.end() :]
    size = 4 * int(header[2])
    first_line = (body.strip().splitlines() or [b""])[0]
    numbers = body.partition(b" ")[2][:size]
    fields = first_line.split()
    dim = int(header[2])
    is_text_row = len(fields) > dim and all(map(_NUMBER.fullmatch, fields[len(fields) - dim :]))
    return bool(_CONTROL.search(numbers)) or not (is_text_row or numbers.isascii() or _is_text(body))


def _is_text(data: bytes) -> bool:
    return not _CONTROL.search(data) and "\ufffd" not in data.decode(errors="replace")[:-1]


def read(file: File, extras: Extras) -> Iterator[Batch]:
    header = _HEADER.match(file.stream.readline(100))
    if not header:
        raise malformed(file.name, "has a header that is too long")
    count, dim = map(int, header.groups())
    check_dim(file.name, dim)
    rest = b""
    found = 0
    while more := file.stream.read(_READ_BYTES):
        data = rest + more
        start = 0
        words = []
        rows = []
        while 0 <= (space := data.find(b" ", start)) < len(data) - 4 * dim:
            words.append(extras.decode(data[start:space].lstrip(b"\r\n")))
            start = space + 1 + 4 * dim
            rows.append(data[space + 1 : start])
        rest = data[start:]
        found = found + len(words)
        if len(rest) > limits.UNBROKEN_CHARACTERS:
            raise malformed(file.name, f"has no word where word {found + 1} should be")
        yield Batch(words, np.frombuffer(b"".join(rows), "<f4").reshape(-1, dim))
    check_count(file.name, count, found)
    if rest.strip():
        raise malformed(file.name, f"goes on after its {count} words of {dim} numbers")
