"""Questions about whole texts."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nearword import limits
from nearword.answers import Fields
from nearword.arrays import by_row, has_direction, rounded
from nearword.errors import TooLarge
from nearword.models import classification, text_vectors
from nearword.models.model import MappedModel
from nearword.models.queries.requests import EmbedRequest, PredictRequest, TextsRequest
from nearword.models.slicing import check_answer_size, slices_of

_MOST_LABELS = 10 * limits.ANSWER_ITEMS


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


def predict(model: MappedModel, request: PredictRequest) -> Iterator[Fields]:
    k = _labels_per_text(model, request)
    if k * len(request.texts) > _MOST_LABELS:
        raise TooLarge(f"texts x k may not exceed {_MOST_LABELS:,}. Send smaller batches, or lower `k`.")
    names = classification.labels_of(model)
    for part in slices_of(request.texts, model.manifest.dim + 16 * k):
        predicted = classification.predict(model, request.texts[part], k, request.language)
        yield {"results": _listed_labels(predicted, names, request.threshold or 0)}


def _labels_per_text(model: MappedModel, request: PredictRequest) -> int:
    k = request.k or (1 if request.threshold is None else limits.K)
    if request.k is None and request.threshold and not model.head_config.multi_label:
        k = int(1 / max(request.threshold, 1 / limits.K))  # no more can reach the threshold
    return min(k, len(classification.labels_of(model)))


def _listed_labels(predicted: classification.Predicted, names: list[str], threshold: float) -> list[dict[str, Any]]:
    keep = (predicted.probabilities >= threshold) & (predicted.coverage > 0)[:, None]
    pairs = zip(predicted.labels[keep].tolist(), rounded(predicted.probabilities[keep], 6).tolist(), strict=True)
    labels = by_row([{"label": names[label], "probability": probability} for label, probability in pairs], keep)
    results = zip(labels, rounded(predicted.coverage, 4).tolist(), predicted.unknown, strict=True)
    return [{"labels": own, "coverage": share, "unknown": words} for own, share, words in results]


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
