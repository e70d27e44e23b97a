"""Exporting a model in any format, and saying what that format leaves out."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from nearword.errors import BadInput, quoted
from nearword.formats import archive, neighbor_table, vector_files
from nearword.formats.vector_files import Batch, as_cell
from nearword.models.model import MappedModel
from nearword.models.queries.neighbors import allowed_rows
from nearword.models.queries.requests import ExportRequest
from nearword.models.space import Space


class Export(NamedTuple):
    file_name: str
    pieces: Iterator[bytes]
    note: str  # on what it leaves out; empty if nothing


class _Format(NamedTuple):
    write: Callable[[Batch], Iterator[bytes]] | None
    suffix: str
    forbidden: str  # a pattern for what its words cannot hold
    for_spreadsheets: bool = False


_FORMATS = {
    "word2vec-text": _Format(vector_files.word2vec_text, "vec", r"[ \t\r\n\0]"),
    "word2vec-binary": _Format(vector_files.word2vec_binary, "bin", r"[ \r\n]"),
    "glove": _Format(partial(vector_files.word2vec_text, header=False), "txt", r"[ \t\r\n\0]|^\ufeff"),
    "npz": _Format(vector_files.npz, "npz", r"\0$"),
    "projector": _Format(vector_files.projector, "zip", r"[\t\r\n]", True),
    "neighbors": _Format(None, "csv", r"\0", True),
}


def export(model: MappedModel, version: Callable[[], archive.Version], request: ExportRequest) -> Export:
    """Prepare an export. Whatever would stop it is raised before its first piece.

    Only an archive calls `version`, so the other formats need no catalog.
    """
    stem = model.ref.replace("@", "-")
    if request.format == "archive":
        if parts := sorted(request.model_dump(exclude={"format"}, exclude_defaults=True)):
            raise BadInput(f"An archive holds the whole version. Leave out `{parts[0]}`, or choose another `format`.")
        return Export(f"{stem}{archive.SUFFIX}", archive.write(model, version()), "")
    space = model.space(request.language)
    return Export(f"{stem}.{_FORMATS[request.format].suffix}", _pieces(space, request), _note(model, space))


def _pieces(space: Space, request: ExportRequest) -> Iterator[bytes]:
    allowed = allowed_rows(space, None, None, request.min_count)
    # Words are stored commonest first, so both filters leave a run of rows from the first.
    size = len(space.vocabulary) if allowed is None else int(allowed.sum())
    exported = min(size, request.limit or size)
    if write := _FORMATS[request.format].write:
        counts = space.vocabulary.counts[:exported] if space.info.total_count else None
        return write(Batch(_writable(space.vocabulary.words(range(exported)), request), space.vectors, counts))
    words = _writable(space.vocabulary.words(range(size)), request)
    return neighbor_table.write(space, words, np.arange(exported), request.k, allowed, request.min_score)


def _writable(words: list[str], request: ExportRequest) -> list[str]:
    format = _FORMATS[request.format]
    forbidden = re.compile(format.forbidden)
    if awkward := list(filter(forbidden.search, words)):
        problem = f"{request.format} cannot hold {len(awkward):,} of the words, such as {quoted(awkward[0])}"
        if request.spaces == "refuse":
            raise BadInput(f"{problem}. Export npz, or set `spaces` to underscore.", "unwritable_word")
        words = [forbidden.sub("_", word) for word in words]
        if len(set(words)) < len(words):
            raise BadInput(f"{problem}, and underscores would make two words the same. Export npz.", "unwritable_word")
    return list(map(as_cell, words)) if format.for_spreadsheets and not request.verbatim else words


def _note(model: MappedModel, space: Space) -> str:
    behaviours = {
        "labels": model.head_config.labels,
        "phrases": space.pipeline.phrases,
        "subwords": space.info.guesses_words,
        "documents": model.documents,
        "recommendations": model.head_config.recommender,
        "fields": space.records,
        "stemming": space.info.terms,
        "window scorer": "hidden_weights" in model.heads,
        "other language": len(model.spaces) > 1,
    }
    if not (lost := [name for name, is_present in behaviours.items() if is_present]):
        return ""
    return (
        f"This export leaves out the model's {' and '.join(lost)}. "
        f"To keep the whole model, export the format `archive`, as a {archive.SUFFIX} file."
    )
