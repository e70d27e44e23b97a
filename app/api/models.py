"""Model versions."""

import asyncio
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api.routing import Answer, Cursor, Limit, ModelAnswer, Page, new_router, newest_first
from app.api.service import OpenModel, Ref, ServiceDependency
from app.catalog import models
from app.catalog.database import CACHE_SECONDS, wait_for_caches
from app.catalog.tables import ModelVersion
from app.specs.base import NAME_PATTERN
from nearword.models.manifest import (
    DocumentsInfo,
    IndexInfo,
    ItemsInfo,
    Manifest,
    Origin,
    PrecisionStep,
    RecommenderInfo,
    Validation,
)

router = new_router("/v1/models", "models")


class LanguageInfo(Answer):
    language: str
    vocabulary_size: int
    index: IndexInfo


class OpenAiModel(Answer):
    """What OpenAI's clients read of a model."""

    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "nearword"


class ModelInfo(OpenAiModel, ModelAnswer):
    type: str
    live: bool
    dim: int
    vocabulary_size: int
    """Over both languages, if there are two."""
    spec: dict[str, Any]
    index: IndexInfo
    languages: list[LanguageInfo]
    """Empty unless there are two."""
    tokenizer: str
    subwords: bool
    labels: list[str] | None
    validation: Validation | None
    """A classifier's figures on held-out texts."""
    precisions: list[PrecisionStep] | None
    """The precisions that held-out texts reached, for `/predict`. Left out of lists."""
    documents: DocumentsInfo | None
    """What a search model holds."""
    items: ItemsInfo | None
    """The fields of its items, if it was given an `items_dataset`."""
    recommender: RecommenderInfo | None
    basis: list[str] | None = None
    """A count model's context words, in the order of an explicit vector. Left out of lists."""
    bytes: int | None
    """The size of its files. In a list, it is null for a version that an earlier release stored."""
    compressed: bool
    parent: str | None
    """The version that it started from, or was compressed from."""
    origin: Origin | None
    """Where it was made, if it came in an archive."""
    dataset_hashes: dict[str, str]
    evaluations: list[dict[str, Any]]
    job: str
    created_at: datetime


class ModelPage(Page[ModelInfo]):
    object: Literal["list"] = "list"
    data: list[OpenAiModel]
    """The same versions, for OpenAI's clients."""


def describe(session: Session, version: ModelVersion) -> ModelInfo:
    return ModelInfo(
        **Manifest.model_validate(version.manifest).summary(),
        model=version.ref,
        live=models.is_live(session, version),
        bytes=version.manifest.get("bytes"),
        evaluations=version.evaluations,
        job=version.job_id,
        created_at=version.created_at,
        id=version.ref,
        created=int(version.created_at.timestamp()),
    )


@router.get("")
def list_models(
    service: ServiceDependency,
    name: Annotated[str | None, Query(pattern=f"^{NAME_PATTERN}$", description="Only this name's versions")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> ModelPage:
    """List the versions, newest first."""
    query = select(ModelVersion).filter_by(**({"name": name} if name else {}))
    with service.database.read() as session:
        versions, following = newest_first(session, query, ModelVersion.job_id, limit, cursor)
        items = [describe(session, version) for version in versions]
    return ModelPage(items=items, next=following, data=list(items))


@router.get("/{ref}")
def get_model(service: ServiceDependency, model: OpenModel) -> ModelInfo:
    """Describe one version."""
    with service.database.read() as session:
        info = describe(session, models.resolve(session, model.ref))
    config = model.head_config
    not_in_lists = {"basis": config.basis, "precisions": config.precisions, "validation": model.manifest.validation}
    return info.model_copy(update=not_in_lists | {"bytes": info.bytes or model.bytes})


@router.post("/{ref}/promote")
def promote_model(service: ServiceDependency, ref: Ref) -> ModelInfo:
    """Make this version the one that its bare name stands for. Promote an older one to roll back."""
    with service.database.write() as session:
        info = describe(session, models.promote(session, ref))
    wait_for_caches()
    return info


@router.delete("/{ref}", status_code=204)
async def delete_model(service: ServiceDependency, ref: Ref) -> None:
    """Delete one version. A 409 if it is live and others exist, or if an unfinished job needs it."""

    deleted = await run_in_threadpool(service.record_deletion, lambda session: models.delete(session, ref))
    await asyncio.sleep(CACHE_SECONDS)
    service.models.close(deleted.ref)
    if service.storage.is_full():  # otherwise a worker removes them, once nobody can be opening them
        await run_in_threadpool(service.remove_files, deleted.key)
