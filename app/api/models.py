"""Model versions."""

import asyncio
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Query
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.api.routing import Answer, Cursor, Limit, ModelAnswer, Page, new_router, newest_first
from app.api.service import OpenModel, Ref, Served
from app.catalog import models
from app.catalog.database import LEASE_SECONDS, wait_out_leases
from app.catalog.tables import ModelVersion
from app.embeddings.index import IndexInfo
from app.embeddings.manifest import Manifest
from app.specs.base import NAME_PATTERN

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
    basis: list[str] | None = None
    """A count model's context words, in the order of an explicit vector. Left out of lists."""
    parent: str | None
    dataset_hashes: dict[str, str]
    evaluations: list[dict[str, Any]]
    job: str
    created_at: datetime


class ModelPage(Page[ModelInfo]):
    object: Literal["list"] = "list"
    data: list[OpenAiModel]
    """The same versions, for OpenAI's clients."""


def describe(session: Session, version: ModelVersion) -> ModelInfo:
    manifest = Manifest.model_validate(version.manifest)
    spaces = manifest.spaces
    return ModelInfo(
        model=version.ref,
        type=manifest.spec["type"],
        live=models.is_live(session, version),
        dim=manifest.dim,
        vocabulary_size=sum(space.vocabulary_size for space in spaces),
        spec=manifest.spec,
        index=min((space.index for space in spaces), key=lambda index: index.recall),
        languages=[LanguageInfo.model_validate(space) for space in spaces if space.language],
        tokenizer=spaces[0].tokenizer.name,
        subwords=bool(spaces[0].subwords),
        labels=manifest.traits.labels,
        parent=manifest.parent,
        dataset_hashes=manifest.dataset_hashes,
        evaluations=version.evaluations,
        job=version.job_id,
        created_at=version.created_at,
        id=version.ref,
        created=int(version.created_at.timestamp()),
    )


@router.get("", response_model=ModelPage)
def list_models(
    service: Served,
    name: Annotated[str | None, Query(pattern=f"^{NAME_PATTERN}$", description="Only this name's versions")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Any:
    query = select(ModelVersion).filter_by(**({"name": name} if name else {}))
    with service.database.read() as session:
        versions, following = newest_first(session, query, ModelVersion.job_id, limit, cursor)
        items = [describe(session, version) for version in versions]
    return {"items": items, "next": following, "data": items}


@router.get("/{ref}")
def get_model(service: Served, model: OpenModel) -> ModelInfo:
    with service.database.read() as session:
        info = describe(session, models.resolve(session, model.ref))
    return info.model_copy(update={"basis": model.traits.basis})


@router.post("/{ref}/promote")
def promote_model(service: Served, ref: Ref) -> ModelInfo:
    """Make this version the one that its bare name stands for. Promote an older one to roll back."""
    with service.database.write() as session:
        info = describe(session, models.promote(session, ref))
    wait_out_leases()
    return info


@router.delete("/{ref}", status_code=204)
async def delete_model(service: Served, ref: Ref) -> None:
    """Deletes one version. A 409 if it is live and others exist, or if an unfinished job needs it."""

    deleted = await run_in_threadpool(service.record_deletion, lambda session: models.delete(session, ref))
    await asyncio.sleep(LEASE_SECONDS)
    service.models.close(deleted.ref)
    if service.storage.is_full():  # otherwise a worker removes them, once nobody can be opening them
        await run_in_threadpool(service.remove_files, deleted.key)
