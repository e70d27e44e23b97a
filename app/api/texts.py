"""Questions about whole texts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from app import limits
from app.api.routing import Answer, ModelAnswer, new_router
from app.api.service import OpenModel
from app.api.sliced import OR_NPZ, Accept, Fields, sliced_json, vector_answer
from app.api.words import InLanguage
from app.arrays import Flags, Floats, has_direction
from app.embeddings import classification, texts
from app.embeddings.model import Model
from app.errors import TooLarge
from app.specs.queries import K, Pooling, Words

router = new_router("/v1/models/{ref}", "texts")


class TextsRequest(InLanguage):
    texts: Words = Field(examples=[["Open the file for reading."]])


class Tokens(ModelAnswer):
    tokens: list[list[str]]


@router.post("/tokenize", response_model=Tokens)
def tokenize_texts(model: OpenModel, request: TextsRequest) -> Any:
    """As the model split its corpus, phrases included."""
    pipeline = model.space(request.language).pipeline
    slices = ({"tokens": list(map(pipeline.tokenize, part))} for part in _sliced(request.texts))
    return sliced_json(slices, model=model.ref)


def _sliced(batch: list[str], numbers_each: int = 0) -> Iterator[list[str]]:
    return (batch[part] for part in texts.slices_of(batch, numbers_each))


class EmbedRequest(TextsRequest):
    pooling: Pooling | None = None
    """Default: `sif`, a mean in which common words count for less, or a bilingual model's own."""


class Embeddings(ModelAnswer):
    vectors: list[list[float] | None]
    """Null for a text with no known word."""
    coverage: list[float]
    """The share of each text's tokens that the model knows."""
    unknown: list[list[str]]
    """Each text's other words, which its vector leaves out."""


@router.post("/embed", response_model=Embeddings, responses=OR_NPZ)
def embed_texts(model: OpenModel, request: EmbedRequest, accept: Accept = "") -> Any:
    space = model.space(request.language)
    shape = len(request.texts), model.manifest.dim
    texts.check_answer_size(*shape)

    def answer(part: list[str]) -> tuple[Floats, Flags, Fields]:
        vectors, coverage, unknown, _ = texts.embed(model, space, part, request.pooling)
        found = has_direction(vectors)
        return vectors, found, {"coverage": coverage * found, "unknown": unknown}

    return vector_answer(accept, model.ref, shape, map(answer, _sliced(request.texts, shape[1])))


class PredictRequest(TextsRequest):
    k: K | None = None
    """At most this many labels. Default: 1, or with `threshold` all that reach it."""
    threshold: float | None = Field(None, ge=0, le=1)


class Label(Answer):
    label: str
    probability: float


class Prediction(Answer):
    labels: list[Label]
    """Empty if the text has no known word, or no label reaches the threshold."""
    coverage: float
    unknown: list[str]
    """The text's words that the model lacks."""


class Predictions(ModelAnswer):
    results: list[Prediction]


@router.post("/predict", response_model=Predictions)
def predict_labels(model: OpenModel, request: PredictRequest) -> Any:
    """For a classifier. A text with no known word gets no labels, and a coverage of 0."""
    names = classification.labels_of(model)
    k = min(len(names), request.k or (1 if request.threshold is None else limits.K))
    if request.k is None and request.threshold and not model.traits.multi_label:
        k = min(k, int(1 / max(request.threshold, 1e-3)))
    if k * len(request.texts) > 10 * limits.ANSWER_ITEMS:
        raise TooLarge(f"texts x k may not exceed {10 * limits.ANSWER_ITEMS:,}. Send smaller batches, or lower `k`.")
    parts = _sliced(request.texts, model.manifest.dim + 16 * k)
    return sliced_json(({"results": _predictions(model, part, k, request)} for part in parts), model=model.ref)


def _predictions(model: Model, batch: list[str], k: int, request: PredictRequest) -> list[dict[str, Any]]:
    names = classification.labels_of(model)
    best, chances, coverage, unknown = classification.predict(model, batch, k, request.language)
    keep = (chances >= (request.threshold or 0)) & (coverage > 0)[:, None]
    pairs = zip(best[keep].tolist(), chances[keep].astype(np.float64).round(6).tolist(), strict=True)
    labels = [{"label": names[label], "probability": chance} for label, chance in pairs]
    ends = keep.sum(axis=1).cumsum().tolist()
    spans = zip([0, *ends], ends, coverage.round(4).tolist(), unknown, strict=False)
    return [{"labels": labels[start:stop], "coverage": share, "unknown": words} for start, stop, share, words in spans]


class Plausibility(Answer):
    score: float | None
    """The mean over the windows. Only differences between scores have meaning."""
    words: list[str]
    """The text's known words."""
    windows: list[float]
    """The score of the window around each."""
    coverage: float
    unknown: list[str]


class Plausibilities(ModelAnswer):
    results: list[Plausibility]


@router.post("/score", response_model=Plausibilities)
def score_texts(model: OpenModel, request: TextsRequest) -> Any:
    """For a Collobert & Weston model: how much each window looks like the corpus."""
    return sliced_json(({"results": _plausibilities(model, part)} for part in _sliced(request.texts)), model=model.ref)


def _plausibilities(model: Model, batch: list[str]) -> list[dict[str, Any]]:
    known, scores, coverage, unknown = texts.window_scores(model, batch)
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
