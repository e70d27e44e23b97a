"""Other programs' vector files, one format a module. `read` tells them apart by content."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from app.errors import BadInput, quoted
from app.formats import fasttext, npz, word2vec_binary, word2vec_text
from app.formats.base import Batch, Extras
from app.readers.containers import files
from app.readers.recognition import refuse_web_page
from app.readers.source import Report, Source

_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_NOTES = re.compile(r"(^|/)(readme|licen[sc]e|notice|meta\.json)[^/]*$", re.IGNORECASE)


def read(source: Source, report: Report, extras: Extras, scratch: Path) -> Iterator[Batch]:
    found = (file for file in files(source, report) if not (file.in_archive and _NOTES.search(file.name)))
    if (file := next(found, None)) is None:
        return
    refuse_web_page(file)
    if _PICKLE.match(file.head):
        raise BadInput(
            f"{quoted(file.name)} is a Python pickle, such as gensim's `save` writes, and loading one "
            "can run any code. Export it with `model.wv.save_word2vec_format(path)` and upload that.",
            "unsupported_format",
        )
    if file.head.startswith(npz.MAGIC):
        yield from npz.read(chain([file], found))
    elif file.head.startswith(fasttext.MAGIC):
        yield from fasttext.read(file, extras, scratch)
    elif word2vec_binary.recognises(file):
        yield from word2vec_binary.read(file, extras)
    else:
        yield from word2vec_text.read(file)
    if other := next(found, None):
        raise BadInput(
            f"The archive holds both {quoted(file.name)} and {quoted(other.name)}. Upload one vector file.",
            "several_files",
        )
