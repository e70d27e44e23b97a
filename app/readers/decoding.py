"""Bytes to text. A byte-order mark decides, else the dataset's `encoding`, else UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain

import webencodings

from app.readers.containers import HEAD_BYTES, File
from app.readers.source import Source
from nearword.errors import BadInput, quoted

BLOCK_BYTES = 1 << 20
_CONTROL = re.compile(r"(?<!\0\0)\0|[\x01-\x08\x0e-\x1a\x7f]")  # a run of zeros counts as two


def check_encoding(name: str) -> None:
    try:
        b"text".decode(name, "replace")
    except LookupError, ValueError:
        raise BadInput(
            f"{quoted(name)} is not a text encoding. Set `encoding` to a name such as utf-8, "
            "cp1252, latin-1, utf-16-le, shift_jis or gb18030.",
            "unknown_encoding",
        ) from None


def _decoder(file: File, errors: str) -> webencodings.IncrementalDecoder:
    name = file.source.encoding or "utf-8"
    return webencodings.IncrementalDecoder(webencodings.Encoding(name, codecs.lookup(name)), errors)


def head_text(file: File) -> str:
    """Decode the start of the file, only to recognise its format by."""
    try:
        return str(_decoder(file, "replace").decode(file.head, final=True))
    except UnicodeError as error:  # utf-16 and utf-32 without a byte-order mark
        raise _undecodable(file, 1, error) from None


def first_lines(file: File, count: int) -> list[str]:
    """Give the first lines that are not empty. They are whole, unless the head holds only the start of one."""
    *whole, rest = re.split(r"[\r\n]+", head_text(file).lstrip("\r\n "), maxsplit=count)
    reaches_the_end = len(whole) < count and len(file.head) < HEAD_BYTES
    return [*whole, rest] if (rest and reaches_the_end) or not whole else whole


def is_binary(file: File) -> bool:
    """Whether the file is something other than text. A stray zero byte does not make it so."""
    head = head_text(file)
    if "\0" not in head:
        return file.head.startswith(b"%PDF-")
    signs = len(_CONTROL.findall(head)) + 3 * head.count("\ufffd")
    return signs > max(2, len(head) / 10) or not head.strip("\0") or file.head.startswith(b"%PDF-")


def text_blocks(file: File) -> Iterator[str]:
    """Yield the file's text in pieces of bounded size, with every line ending as \\n."""
    if is_binary(file):
        raise _binary(file)
    decoder = _decoder(file, "strict")
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    while True:
        data = file.stream.read(BLOCK_BYTES)
        try:
            text = newlines.decode(decoder.decode(data, final=not data), final=not data)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(decoder.encoding.name, "replace")
            raise _undecodable(file, line + newlines.decode(before, True).count("\n"), error) from None
        if "\0" in text:
            file.report.drop("NUL bytes", text.count("\0"))
            text = text.replace("\0", "")
        line += text.count("\n")
        yield text
        if not data:
            return


def lines(file: File) -> Iterator[str]:
    """Yield the file's lines without their endings. Only \\n, \\r and \\r\\n end a line."""
    return chain.from_iterable(block.split("\n") for block in whole_lines(text_blocks(file), file.source, file.name))


def whole_lines(blocks: Iterator[str], source: Source, name: str) -> Iterator[str]:
    """Yield runs of whole lines, without the last line's ending."""
    unfinished: list[str] = []
    for block in blocks:
        whole, newline, rest = block.rpartition("\n")
        if newline:
            yield "".join([*unfinished, whole])
            unfinished.clear()
        unfinished.append(rest)
        remedy = "Split the row or, for a corpus, upload plain text, whose lines have no limit."
        source.check_row(sum(map(len, unfinished)), name, remedy)
    if last := "".join(unfinished):
        yield last


def _undecodable(file: File, line: int, error: UnicodeError) -> BadInput:
    cause = str(error)
    if isinstance(error, UnicodeDecodeError):
        before = error.object[max(0, error.start - 20) : error.start].decode(error.encoding, "ignore")
        cause = (
            f"byte 0x{error.object[error.start]:02x}, after {quoted(before.splitlines()[-1] if before else '')}, "
            f"is not valid {file.source.encoding or error.encoding}"
        )
    return BadInput(
        f"{quoted(file.name)}, line {line:,}: {cause}. Upload the file again with `encoding` set "
        "to the one it was saved in, such as cp1252, or save it as UTF-8.",
        "bad_encoding",
    )


def _binary(file: File) -> BadInput:
    return BadInput(
        f"{quoted(file.name)} is a binary file, not text. Upload text, a table (CSV, .xlsx, JSON or Parquet) or an "
        "archive of them. For UTF-16 without a byte-order mark, set `encoding` to utf-16-le.",
        "binary_file",
    )
