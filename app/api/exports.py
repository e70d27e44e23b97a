"""A model's vectors or neighbours as a file."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.api.routing import new_router
from app.api.service import OpenModel
from app.api.words import InLanguage
from app.embeddings.neighbors import allowed_rows
from app.errors import BadInput, quoted
from app.formats import neighbor_table, npz, projector, word2vec_binary, word2vec_text
from app.formats.base import Batch, as_cell
from app.specs.queries import DEFAULT_K, Count, K

router = new_router("/v1/models/{ref}", "models")
_THREADS = ThreadPoolExecutor(2)


class _Format(NamedTuple):
    write: Callable[[Batch], Iterator[bytes]] | None
    suffix: str
    forbidden: str  # a pattern for what its words cannot hold
    for_spreadsheets: bool = False


_FORMATS = {
    "word2vec-text": _Format(word2vec_text.write, "vec", r"[ \t\r\n\0]"),
    "word2vec-binary": _Format(word2vec_binary.write, "bin", r"[ \r\n]"),
    "glove": _Format(partial(word2vec_text.write, header=False), "txt", r"[ \t\r\n\0]|^\ufeff"),
    "npz": _Format(npz.write, "npz", r"\0$"),
    "projector": _Format(projector.write, "zip", r"[\t\r\n]", True),
    "neighbors": _Format(None, "csv", r"\0", True),
}


class ExportQuery(InLanguage):
    format: Literal["word2vec-text", "word2vec-binary", "glove", "npz", "projector", "neighbors"] = "word2vec-text"
    limit: int | None = Field(None, ge=1, le=2**31)
    """Only this many of the commonest words."""
    min_count: Count | None = None
    """Only words this common; for `neighbors`, on both sides."""
    k: K = DEFAULT_K
    """For `neighbors`."""
    min_score: float = -2
    """For `neighbors`."""
    spaces: Literal["refuse", "underscore"] = "refuse"
    """What to do about white space in a word that the format cannot hold."""
    verbatim: bool = False
    """For `neighbors` and `projector`: do not put a ' before words that a spreadsheet would run."""


def _writable(words: list[str], query: ExportQuery) -> list[str]:
    format = _FORMATS[query.format]
    forbidden = re.compile(format.forbidden)
    if awkward := list(filter(forbidden.search, words)):
        problem = f"{query.format} cannot hold {len(awkward):,} of the words, such as {quoted(awkward[0])}"
        if query.spaces == "refuse":
            raise BadInput(f"{problem}. Export npz, or set `spaces` to underscore.", "unwritable_word")
        words = [forbidden.sub("_", word) for word in words]
        if len(set(words)) < len(words):
            raise BadInput(f"{problem}, and underscores would make two words the same. Export npz.", "unwritable_word")
    return list(map(as_cell, words)) if format.for_spreadsheets and not query.verbatim else words


async def _in_own_threads(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    """However many exports there are, they take only two threads, and none that a query needs."""
    while (piece := await asyncio.get_running_loop().run_in_executor(_THREADS, next, pieces, None)) is not None:
        yield piece


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": {"application/octet-stream": {}}}})
def export_model(model: OpenModel, query: Annotated[ExportQuery, Query()]) -> Any:
    """Streamed. Words that the format cannot hold are refused before the first byte."""
    space, format = model.space(query.language), _FORMATS[query.format]
    allowed = allowed_rows(space, None, None, query.min_count)
    # Words are stored commonest first, so both filters leave a run of rows from the first.
    size = len(space.vocabulary) if allowed is None else int(allowed.sum())
    exported = min(size, query.limit or size)
    if format.write:
        counts = space.vocabulary.counts[:exported] if space.info.total_count else None
        words = _writable(space.vocabulary.words(range(exported)), query)
        pieces = format.write(Batch(words, space.vectors[:exported], counts))
    else:
        words = _writable(space.vocabulary.words(range(size)), query)
        pieces = neighbor_table.write(space, words, np.arange(exported), query.k, allowed, query.min_score)
    name = f"{model.ref.replace('@', '-')}.{format.suffix}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Model": model.ref}
    return StreamingResponse(_in_own_threads(pieces), media_type="application/octet-stream", headers=headers)
