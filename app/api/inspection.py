"""Looking at a model as a whole: its map, and how it differs from another."""

import asyncio
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app.api.routing import Answer, FastJson, ModelAnswer, WordsAnswer, new_router, noted_parts
from app.api.service import OpenModel, Served, Service
from app.catalog import models
from app.catalog.tables import ModelVersion
from app.embeddings import comparison
from app.embeddings.manifest import Manifest
from app.embeddings.model import Model
from app.embeddings.projection import lay_out
from app.embeddings.search import Filter
from app.embeddings.space import Parts, Space
from app.embeddings.texts import check_answer_size
from app.specs.base import Language

router = new_router("/v1/models/{ref}", "models")
_RECENT_VERSIONS = 500  # searched for a twin


class Map(WordsAnswer, ModelAnswer):
    words: list[str]
    x: list[float]
    y: list[float]


@router.get("/map", response_model=Map)
def get_map(
    model: OpenModel,
    word: str | None = None,
    limit: Annotated[int, Query(ge=1, le=20_000)] = 1000,
    language: Language | None = None,
) -> Any:
    """The commonest words, or those nearest to `word`, on a plane. Only nearness has meaning there."""
    space = model.space(language)
    parts: Parts = {}
    if word is None:
        rows = np.flatnonzero(space.norms > 0)[:limit]
    else:
        centre, _, _, parts = space.directions([word])
        [rows] = space.searcher.scan(centre, limit, Filter()).rows
        rows = rows[rows >= 0]
    check_answer_size(len(rows), model.manifest.dim)
    places = lay_out(space.vectors[rows]).astype(np.complex128).round(3) if len(rows) else np.empty(0)
    points = {"words": space.vocabulary.words(rows), "x": places.real.copy(), "y": places.imag.copy()}
    return FastJson({"model": model.ref, **points, **noted_parts(parts)})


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


def _look_up(service: Service, compared: list[Model]) -> tuple[dict[str, Any], list[str] | None]:
    """Their evaluations, and one of them with a twin that differs from it only in its seed."""
    with service.database.read() as session:
        evaluations = {model.ref: models.resolve(session, model.ref).evaluations for model in compared}
        for version in session.scalars(
            select(ModelVersion).order_by(ModelVersion.job_id.desc()).limit(_RECENT_VERSIONS)
        ):
            manifest = Manifest.model_validate(version.manifest)
            for model in compared:
                if manifest.spec["seed"] != model.manifest.spec["seed"] and comparison.same_recipe(
                    manifest, model.manifest
                ):
                    return evaluations, [model.ref, version.ref]
    return evaluations, None


def _compared_space(model: Model, language: str | None) -> Space:
    """A model of one language may be set beside either language of another."""
    return model.space(language if len(model.spaces) > 1 else None)


@router.get("/compare", response_model=Comparison)
async def compare_models(service: Served, model: OpenModel, other: str, language: Language | None = None) -> Any:
    """What would change if `other` replaced this version."""
    new = await service.models.get(other)
    evaluations, twin_refs = await asyncio.to_thread(_look_up, service, [model, new])
    same = comparison.same_recipe(model.manifest, new.manifest)
    twins = [_compared_space(await service.models.get(ref), language) for ref in twin_refs or []]
    if same:
        note = "Both come from the same data and settings, so every difference in neighbours is chance."
    elif twin_refs:
        note = f"Chance alone is measured on {' and '.join(twin_refs)}, which differ only in their seed."
    else:
        note = (
            "A new seed alone can replace a third or more of the neighbours, so a low overlap may be chance. "
            "To measure chance, train either version again with another seed."
        )
    spaces = _compared_space(model, language), _compared_space(new, language)
    found = await run_in_threadpool(comparison.compare, *spaces, same, (twins[0], twins[1]) if twins else None)
    about = {"model": model.ref, "other": new.ref, "same_recipe": same, "noise_measured_on": twin_refs, "note": note}
    return {**about, **found, "evaluations": evaluations}
