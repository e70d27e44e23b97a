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
from app.api.sliced import OR_NPZ, Accept, Fields, sliced_json, vector_answer
from app.arrays import Flags, Floats, top_columns
from app.embeddings import word_queries
from app.embeddings.neighbors import listed
from app.embeddings.search import Filter
from app.embeddings.texts import check_answer_size, slices_of
from app.specs.base import Language, Strict
from app.specs.queries import DEFAULT_K, K, Terms, Text, Words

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
    space = model.space(request.language)

    def answer(words: list[str]) -> tuple[Floats, Flags, Fields]:
        vectors, rows, found, parts = space.lookup(words)
        status = _STATUSES[found.astype(int) + (rows >= 0)]
        if parts:
            status[[len(parts.get(word, ())) > 1 for word in words]] = b"parts"
        return vectors, found, {"status": status, "parts": parts}

    dim = model.manifest.dim
    slices = (answer(request.words[part]) for part in slices_of(request.words, dim))
    return vector_answer(accept, model.ref, (len(request.words), dim), slices)


class SimilarityRequest(InLanguage):
    pairs: list[tuple[Text, Text]] = Field(max_length=limits.BATCH, fail_fast=True, examples=[[["king", "queen"]]])
    to: Language | None = None
    """The language of each pair's second word."""


class Scores(WordsAnswer, ModelAnswer):
    scores: list[float | None]
    unknown: list[str] = Field([])
    """The words whose scores are null because the model lacks them."""


@router.post("/similarity", response_model=Scores)
def get_similarity(model: OpenModel, request: SimilarityRequest) -> Any:
    """The cosine of each pair, or null if a word is unknown."""
    spaces = model.space(request.language), model.space(request.to or request.language)
    unknown: dict[str, None] = {}

    def answer(pairs: list[tuple[str, str]]) -> Fields:
        words = [word for pair in pairs for word in pair]
        first = spaces[0].lookup(words[::2])
        second = spaces[1].lookup(words[1::2])
        unknown.update(dict.fromkeys(compress(words, ~np.column_stack([first.found, second.found]).ravel())))
        return {
            "scores": word_queries.cosines(first.vectors, second.vectors).round(6),
            "parts": first.parts | second.parts,
        }

    parts = slices_of(list(map("".join, request.pairs)), 2 * model.manifest.dim)
    slices = [answer(request.pairs[part]) for part in parts]
    return sliced_json(slices, model=model.ref, unknown=list(unknown))


class OddOneOutRequest(InLanguage):
    words: list[Text] = Field(min_length=3, max_length=1000, examples=[["breakfast", "cereal", "dinner", "lunch"]])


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
    space = model.space(request.language)
    axis, parts = word_queries.axis_between(space, request.positive, request.negative)
    slices: list[Fields] = [{"parts": parts}]
    unknown: dict[str, None] = {}
    for part in slices_of(request.words, model.manifest.dim):
        placed = space.lookup(request.words[part])
        scores = word_queries.cosines(placed.vectors, np.broadcast_to(axis, placed.vectors.shape))
        slices.append({"scores": scores.round(6), "parts": placed.parts})
        unknown.update(dict.fromkeys(compress(request.words[part], ~placed.found)))
    ends = space.searcher.scan(np.stack([axis, -axis]), request.k, Filter())
    ends.scores[1] *= -1
    highest, lowest = listed(space, ends)
    return sliced_json(slices, model=model.ref, highest=highest, lowest=lowest, unknown=list(unknown))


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
