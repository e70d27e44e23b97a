"""Questions about words, other than their neighbours."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import Field

from app.api.encoding import OR_NPZ, Accept, Encoded, as_json, as_json_or_npz
from app.api.neighbors import Neighbor
from app.api.routing import Answer, ModelAnswer, Page, WordsAnswer, new_router
from app.api.service import OpenModel
from nearword.models.queries import words
from nearword.models.queries.requests import (
    AxisRequest,
    ContextsRequest,
    OddOneOutRequest,
    SimilarityRequest,
    VectorsRequest,
    VocabularyRequest,
)

router = new_router("/v1/models/{ref}", "words")


class VocabularyItem(Answer):
    word: str
    count: int | None
    """Null if the model was imported without counts."""


class VocabularyPage(Page[VocabularyItem], ModelAnswer):
    pass


@router.get("/vocabulary")
def list_vocabulary(model: OpenModel, request: Annotated[VocabularyRequest, Query()]) -> Encoded[VocabularyPage]:
    """List the words, commonest first."""
    return as_json(model, words.vocabulary(model, request))


class Vectors(WordsAnswer, ModelAnswer):
    vectors: list[list[float] | None]
    status: list[Literal["known", "parts", "subword", "unknown"]]


@router.post("/vectors", responses=OR_NPZ)
def get_vectors(model: OpenModel, request: VectorsRequest, accept: Accept = "") -> Encoded[Vectors]:
    """Give the centre vectors as stored, not normalised."""
    return as_json_or_npz(model, words.vectors(model, request), len(request.words), accept)


class Scores(WordsAnswer, ModelAnswer):
    scores: list[float | None]
    unknown: list[str] = Field([])
    """The words whose scores are null because the model lacks them."""


@router.post("/similarity")
def get_similarity(model: OpenModel, request: SimilarityRequest) -> Encoded[Scores]:
    """Give the cosine of each pair, or null if a word is unknown."""
    return as_json(model, words.similarity(model, request))


class OddOneOut(Scores):
    word: str


@router.post("/odd-one-out")
def find_odd_one_out(model: OpenModel, request: OddOneOutRequest) -> Encoded[OddOneOut]:
    """Find the word furthest from the mean of them all, and each word's cosine with that mean."""
    return as_json(model, words.odd_one_out(model, request))


class Axis(Scores):
    highest: list[Neighbor]
    lowest: list[Neighbor]


@router.post("/axis")
def project_on_axis(model: OpenModel, request: AxisRequest) -> Encoded[Axis]:
    """Give cosines with the direction from `negative` to `positive`: of `words`, and of the k words at each end."""
    return as_json(model, words.axis(model, request))


class Context(Answer):
    word: str
    probability: float


class Contexts(WordsAnswer, ModelAnswer):
    contexts: list[Context]


@router.get("/contexts")
def predict_contexts(model: OpenModel, request: Annotated[ContextsRequest, Query()]) -> Encoded[Contexts]:
    """Find the words most likely to stand near this one, P(o|c), for skip-gram and CBOW models."""
    return as_json(model, words.contexts(model, request))
