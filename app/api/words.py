"""Questions about words, other than their neighbours."""

from itertools import islice
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Query
from pydantic import Field

from app import limits
from app.api.neighbors import Neighbor
from app.api.routing import Answer, FastJson, Limit, ModelAnswer, Page, new_router
from app.api.service import OpenModel
from app.api.vector_answers import OR_NPZ, Accept, vector_answer
from app.arrays import top_columns
from app.embeddings import word_queries
from app.embeddings.neighbors import listed
from app.embeddings.search import Filter
from app.embeddings.texts import check_answer_size
from app.specs.base import Language, Strict
from app.specs.queries import DEFAULT_K, K, Words
from app.text.tokenizer import normalize

router = new_router("/v1/models/{ref}", "words")
_STATUSES = np.array([b"unknown", b"subword", b"known"])


class InLanguage(Strict):
    language: Language | None = None
    """For a two-language model."""


class VocabularyItem(Answer):
    word: str
    count: int | None
    """Null if the model was imported without counts."""


class VocabularyPage(Page[VocabularyItem], ModelAnswer):
    pass


@router.get("/vocabulary", response_model=VocabularyPage)
def list_vocabulary(
    model: OpenModel,
    prefix: str = "",
    limit: Limit = 100,
    cursor: Annotated[str, Query(pattern="^[0-9]{1,10}$")] = "0",
    language: Language | None = None,
) -> Any:
    """Commonest first."""
    space = model.space(language)
    vocabulary = space.vocabulary
    rows = list(islice(vocabulary.with_prefix(normalize(prefix, space.info.tokenizer), int(cursor)), limit + 1))
    counts = vocabulary.counts[rows].tolist()
    items = [{"word": word, "count": count or None} for word, count in zip(vocabulary.words(rows), counts, strict=True)]
    return FastJson(
        {"model": model.ref, "items": items[:limit], "next": str(rows[limit]) if len(rows) > limit else None}
    )


class VectorsRequest(InLanguage):
    words: Words = Field(examples=[["king", "queen"]])


class Vectors(ModelAnswer):
    vectors: list[list[float] | None]
    status: list[Literal["known", "subword", "unknown"]]


@router.post("/vectors", response_model=Vectors, responses=OR_NPZ)
def get_vectors(model: OpenModel, request: VectorsRequest, accept: Accept = "") -> Any:
    """The centre vectors as stored, not normalised."""
    check_answer_size(len(request.words), model.manifest.dim)
    vectors, rows, found = model.space(request.language).lookup(request.words)
    return vector_answer(accept, model.ref, vectors, found, status=_STATUSES[found.astype(int) + (rows >= 0)])


class SimilarityRequest(InLanguage):
    pairs: list[tuple[str, str]] = Field(max_length=limits.BATCH, fail_fast=True, examples=[[["king", "queen"]]])
    to: Language | None = None
    """The language of each pair's second word."""


class Scores(ModelAnswer):
    scores: list[float | None]


@router.post("/similarity", response_model=Scores)
def get_similarity(model: OpenModel, request: SimilarityRequest) -> Any:
    """The cosine of each pair, or null if a word is unknown."""
    check_answer_size(2 * len(request.pairs), model.manifest.dim)
    first = model.space(request.language).lookup([word for word, _ in request.pairs])
    second = model.space(request.to or request.language).lookup([word for _, word in request.pairs])
    return FastJson({"model": model.ref, "scores": word_queries.cosines(first.vectors, second.vectors).round(6)})


class OddOneOutRequest(InLanguage):
    words: list[str] = Field(min_length=3, max_length=1000, examples=[["breakfast", "cereal", "dinner", "lunch"]])


class OddOneOut(Scores):
    word: str


@router.post("/odd-one-out", response_model=OddOneOut)
def find_odd_one_out(model: OpenModel, request: OddOneOutRequest) -> Any:
    """The word furthest from the mean of them all, and each word's cosine with that mean."""
    scores = word_queries.belonging(model.space(request.language), request.words)
    return FastJson({"model": model.ref, "word": request.words[scores.argmin()], "scores": scores})


class AxisRequest(InLanguage):
    positive: list[str] = Field(min_length=1, max_length=1000, examples=[["good", "excellent"]])
    negative: list[str] = Field(min_length=1, max_length=1000, examples=[["bad", "poor"]])
    words: Words = Field([])
    """The words to place on the axis."""
    k: K = DEFAULT_K


class Axis(Scores):
    highest: list[Neighbor]
    lowest: list[Neighbor]


@router.post("/axis", response_model=Axis)
def project_on_axis(model: OpenModel, request: AxisRequest) -> Any:
    """Cosines with the direction from `negative` to `positive`: of `words`, and of the k words at each end."""
    check_answer_size(len(request.words), model.manifest.dim)
    space = model.space(request.language)
    axis = word_queries.axis_between(space, request.positive, request.negative)
    vectors = space.lookup(request.words).vectors
    scores = word_queries.cosines(vectors, np.broadcast_to(axis, vectors.shape))
    ends = space.searcher.scan(np.stack([axis, -axis]), request.k, Filter())
    ends.scores[1] *= -1
    highest, lowest = listed(space, ends)
    return FastJson({"model": model.ref, "scores": scores.round(6), "highest": highest, "lowest": lowest})


class Context(Answer):
    word: str
    probability: float


class Contexts(ModelAnswer):
    contexts: list[Context]


@router.get("/contexts", response_model=Contexts)
def predict_contexts(model: OpenModel, word: str, k: K = DEFAULT_K) -> Any:
    """The words most likely to stand near this one, P(o|c), for skip-gram and CBOW models."""
    probabilities = word_queries.context_probabilities(model, word)
    [rows] = top_columns(probabilities[None], k)
    pairs = zip(model.space().vocabulary.words(rows), probabilities[rows].tolist(), strict=True)
    return {"model": model.ref, "contexts": [{"word": word, "probability": chance} for word, chance in pairs]}
