"""Questions about words, other than their neighbours."""

from itertools import compress, islice
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Query
from pydantic import Field

from app import limits
from app.api.neighbors import Neighbor
from app.api.routing import Answer, FastJson, Limit, ModelAnswer, Page, WordsAnswer, new_router, noted_parts
from app.api.service import OpenModel
from app.api.vector_answers import OR_NPZ, Accept, vector_answer
from app.arrays import Array, Flags, top_columns
from app.embeddings import word_queries
from app.embeddings.model import Model
from app.embeddings.neighbors import listed
from app.embeddings.search import Filter
from app.embeddings.space import Parts
from app.embeddings.texts import check_answer_size
from app.specs.base import Language, Strict
from app.specs.queries import DEFAULT_K, K, Terms, Words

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
    rows = list(islice(vocabulary.with_prefix(space.info.tokenizer.normalize(prefix), int(cursor)), limit + 1))
    counts = vocabulary.counts[rows].tolist()
    items = [{"word": word, "count": count or None} for word, count in zip(vocabulary.words(rows), counts, strict=True)]
    return FastJson(
        {"model": model.ref, "items": items[:limit], "next": str(rows[limit]) if len(rows) > limit else None}
    )


class VectorsRequest(InLanguage):
    words: Words = Field(examples=[["king", "queen"]])


class Vectors(WordsAnswer, ModelAnswer):
    vectors: list[list[float] | None]
    status: list[Literal["known", "parts", "subword", "unknown"]]


@router.post("/vectors", response_model=Vectors, responses=OR_NPZ)
def get_vectors(model: OpenModel, request: VectorsRequest, accept: Accept = "") -> Any:
    """The centre vectors as stored, not normalised."""
    check_answer_size(len(request.words), model.manifest.dim)
    vectors, rows, found, parts = model.space(request.language).lookup(request.words)
    status = _STATUSES[found.astype(int) + (rows >= 0)]
    if parts:
        status[[len(parts.get(word, ())) > 1 for word in request.words]] = b"parts"
    return vector_answer(accept, model.ref, vectors, found, noted_parts(parts), status=status)


class SimilarityRequest(InLanguage):
    pairs: list[tuple[str, str]] = Field(max_length=limits.BATCH, fail_fast=True, examples=[[["king", "queen"]]])
    to: Language | None = None
    """The language of each pair's second word."""


class Scores(WordsAnswer, ModelAnswer):
    scores: list[float | None]
    unknown: list[str] = Field([])
    """The words whose scores are null because the model lacks them. Left out if there is none."""


def _scores_answer(model: Model, scores: Array, words: list[str], found: Flags, parts: Parts) -> dict[str, Any]:
    answer = {"model": model.ref, "scores": scores.round(6), **noted_parts(parts)}
    if not found.all():
        answer["unknown"] = list(dict.fromkeys(compress(words, ~found)))
    return answer


@router.post("/similarity", response_model=Scores)
def get_similarity(model: OpenModel, request: SimilarityRequest) -> Any:
    """The cosine of each pair, or null if a word is unknown."""
    check_answer_size(2 * len(request.pairs), model.manifest.dim)
    words = [word for pair in request.pairs for word in pair]
    first = model.space(request.language).lookup(words[::2])
    second = model.space(request.to or request.language).lookup(words[1::2])
    scores = word_queries.cosines(first.vectors, second.vectors)
    found = np.column_stack([first.found, second.found]).ravel()
    return FastJson(_scores_answer(model, scores, words, found, first.parts | second.parts))


class OddOneOutRequest(InLanguage):
    words: list[str] = Field(min_length=3, max_length=1000, examples=[["breakfast", "cereal", "dinner", "lunch"]])


class OddOneOut(Scores):
    word: str


@router.post("/odd-one-out", response_model=OddOneOut)
def find_odd_one_out(model: OpenModel, request: OddOneOutRequest) -> Any:
    """The word furthest from the mean of them all, and each word's cosine with that mean."""
    scores, parts = word_queries.belonging(model.space(request.language), request.words)
    return FastJson(
        {"model": model.ref, "word": request.words[scores.argmin()], "scores": scores, **noted_parts(parts)}
    )


class AxisRequest(InLanguage):
    positive: Terms = Field(min_length=1, examples=[["good", "excellent"]])
    """Words, or an object of words and their weights."""
    negative: Terms = Field(min_length=1, examples=[["bad", "poor"]])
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
    axis, parts = word_queries.axis_between(space, request.positive, request.negative)
    placed = space.lookup(request.words)
    scores = word_queries.cosines(placed.vectors, np.broadcast_to(axis, placed.vectors.shape))
    ends = space.searcher.scan(np.stack([axis, -axis]), request.k, Filter())
    ends.scores[1] *= -1
    highest, lowest = listed(space, ends)
    answer = _scores_answer(model, scores, request.words, placed.found, parts | placed.parts)
    return FastJson({**answer, "highest": highest, "lowest": lowest})


class Context(Answer):
    word: str
    probability: float


class Contexts(WordsAnswer, ModelAnswer):
    contexts: list[Context]


@router.get("/contexts", response_model=Contexts)
def predict_contexts(model: OpenModel, word: str, k: K = DEFAULT_K) -> Any:
    """The words most likely to stand near this one, P(o|c), for skip-gram and CBOW models."""
    probabilities, parts = word_queries.context_probabilities(model, word)
    [rows] = top_columns(probabilities[None], k)
    pairs = zip(model.space().vocabulary.words(rows), probabilities[rows].tolist(), strict=True)
    contexts = [{"word": word, "probability": chance} for word, chance in pairs]
    return FastJson({"model": model.ref, "contexts": contexts, **noted_parts(parts)})
