"""Questions about whole texts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nearword.answers import Fields
from nearword.arrays import has_direction
from nearword.models import text_vectors
from nearword.models.model import MappedModel
from nearword.models.queries.requests import EmbedRequest, TextsRequest
from nearword.models.slicing import check_answer_size, slices_of


def tokenize(model: MappedModel, request: TextsRequest) -> Iterator[Fields]:
    space = model.space(request.language)
    for part in slices_of(request.texts):
        if space.pieces:
            pieces = space.pieces.split(request.texts[part])
            yield {"tokens": list(map(space.vocabulary.words, np.split(pieces.rows, pieces.offsets[1:])[:-1]))}
        else:
            yield {"tokens": list(map(space.pipeline.tokenize, request.texts[part]))}


def embed(model: MappedModel, request: EmbedRequest) -> Iterator[Fields]:
    """Give each text's vector. One with no known word gets a row of NaN."""
    space = model.space(request.language)
    check_answer_size(len(request.texts), model.manifest.dim)
    for part in slices_of(request.texts, model.manifest.dim):
        vectors, coverage, unknown, _ = text_vectors.embed(model, space, request.texts[part], request.pooling)
        found = has_direction(vectors)
        vectors[~found] = np.nan
        yield {"vectors": vectors, "coverage": coverage * found, "unknown": unknown}


def score(model: MappedModel, request: TextsRequest) -> Iterator[Fields]:
    for part in slices_of(request.texts):
        yield {"results": _plausibilities(model, request.texts[part])}


def _plausibilities(model: MappedModel, batch: list[str]) -> list[dict[str, Any]]:
    known, scores, coverage, unknown = text_vectors.window_scores(model, batch)
    words = model.space().vocabulary.words(known.rows)
    spans = zip(known.offsets[:-1].tolist(), known.offsets[1:].tolist(), coverage.tolist(), unknown, strict=True)
    return [
        {
            "score": scores[start:stop].mean() if stop > start else None,
            "words": words[start:stop],
            "windows": scores[start:stop],
            "coverage": share,
            "unknown": left_out,
        }
        for start, stop, share, left_out in spans
    ]
