"""Other programs' vector files, one format a module. `read` tells them apart by content."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from app.readers.containers import File, files
from app.readers.recognition import refuse_web_page
from app.readers.source import Report, Source
from app.readers.vectors import fasttext, npz, table, word2vec_binary, word2vec_text
from app.readers.vectors.base import Extras
from nearword.errors import BadInput, quoted
from nearword.formats.vector_files import Batch

_PICKLE = re.compile(rb"\x80[\x02-\x05]")
_NOTES = re.compile(r"(^|/)(readme|licen[sc]e|notice|meta\.json)[^/]*$", re.IGNORECASE)


def read(source: Source, report: Report, extras: Extras, scratch: Path) -> Iterator[Batch]:
    if not source.member:
        source = replace(source, member=_chosen_member(source, extras))
    found = _vector_files(source, report)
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
    elif table.recognises(file):
        yield from table.read(file)
    else:
        yield from word2vec_text.read(file)
    if other := next(found, None):
        raise several_files([file.name, other.name])


def _vector_files(source: Source, report: Report) -> Iterator[File]:
    return (file for file in files(source, report) if not (file.in_archive and _NOTES.search(file.name)))


def _chosen_member(source: Source, extras: Extras) -> str | None:
    """Choose among an archive's files, if it has several. fastText's .bin holds all that its .vec does."""
    names = []
    models = []
    for file in _vector_files(source, Report()):
        if not file.in_archive or file.head.startswith(npz.MAGIC):
            return None
        names.append(file.name)
        if file.head.startswith(fasttext.MAGIC):
            models.append(file.name)
    if len(names) < 2:
        return None
    if len(models) != 1 or set(names) != {models[0], models[0].removesuffix(".bin") + ".vec"}:
        raise several_files(names)
    [other] = set(names) - set(models)
    extras.notes.append(
        f"Imported {quoted(models[0])}, which also has the subwords. For {quoted(other)}, upload with `member`."
    )
    return models[0]


def several_files(names: list[str]) -> BadInput:
    listed = ", ".join(map(quoted, names[:50]))
    return BadInput(
        f"The archive holds several files. Upload it with `member` set to one of: {listed}.",
        "several_files",
        members=names[:50],
    )
