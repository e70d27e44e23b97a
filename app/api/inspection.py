"""Looking at a model as a whole: its map, and how it differs from another."""

from typing import Annotated, Any, Literal

from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from app.api.encoding import Encoded, as_json
from app.api.routing import Answer, ModelAnswer, WordsAnswer, new_router
from app.api.service import OpenModel, ServiceDependency
from app.catalog import models
from nearword.models.queries import comparison, projection
from nearword.models.queries.requests import (
    MapRequest,
)
from nearword.validation import Language

router = new_router("/v1/models/{ref}", "models")


class Map(WordsAnswer, ModelAnswer):
    words: list[str]
    x: list[float]
    y: list[float]


@router.get("/map")
def get_map(model: OpenModel, request: Annotated[MapRequest, Query()]) -> Encoded[Map]:
    """Place the commonest words, or those nearest to `word`, on a plane. Only nearness has meaning there."""
    return as_json(model, projection.word_map(model, request))


class VocabularyChange(Answer):
    shared: int
    gained: int
    lost: int
    commonest_gained: list[str]
    commonest_lost: list[str]


class Band(Answer):
    """Shared words, by how common they are."""

    first_rank: int
    last_rank: int
    overlap: float
    """The share of top-ten neighbours that both versions have."""
    still_near: float
    """The share of one version's top ten that are in the other's top fifty."""
    noise_overlap: float | None
    """The overlap of two versions that differ only in their seed, if there are such."""
    verdict: Literal["same", "noise", "changed", "unknown"]


class MovedWord(Answer):
    word: str
    before: list[str]
    after: list[str]


class Comparison(ModelAnswer):
    other: str
    same_recipe: bool
    noise_measured_on: list[str] | None
    note: str
    vocabulary: VocabularyChange
    bands: list[Band]
    moved: list[MovedWord]
    evaluations: dict[str, list[dict[str, Any]]]
    """By version."""


@router.get("/compare")
async def compare_models(
    service: ServiceDependency, model: OpenModel, other: str, language: Language | None = None
) -> Comparison:
    """Say what would change if `other` replaced this version."""
    new = await service.models.get(other)
    refs = [model.ref, new.ref]
    evaluations = await service.read(lambda session: {ref: models.resolve(session, ref).evaluations for ref in refs})
    twin_refs = await service.read(lambda session: models.find_twins(session, refs))
    twins = [await service.models.get(ref) for ref in twin_refs]
    found = await run_in_threadpool(comparison.compare, model, new, language, twins)
    return Comparison(**found, evaluations=evaluations)
