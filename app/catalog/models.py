"""Model names and their immutable versions."""

import re
from datetime import timedelta
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.catalog import garbage
from app.catalog.inputs import refuse_if_needed
from app.catalog.tables import ModelName, ModelVersion
from app.specs.base import NAME_PATTERN
from nearword.errors import Conflict, NotFound, quoted
from nearword.models.manifest import Manifest
from nearword.models.queries.comparison import are_twins

_REF = re.compile(f"({NAME_PATTERN})(?:@(latest|[0-9]{{1,9}}))?")
_RECENT_VERSIONS = 500  # searched for a twin
_OPENING_TIME = timedelta(seconds=5)  # for requests that resolved a version just before its deletion


def resolve(session: Session, ref: str) -> ModelVersion:
    """Find a version: `wiki@2`, `wiki@latest`, or `wiki` for the live one."""
    if not (parts := _REF.fullmatch(ref)):
        raise NotFound(f"{quoted(ref)} is not a model. Use a name, name@2 or name@latest.", "unknown_model")
    name, number = parts.groups()
    versions = query = select(ModelVersion).filter_by(name=name).order_by(ModelVersion.version.desc())
    if number is None:
        query = query.join(ModelName).where(ModelName.live_version == ModelVersion.version)
    elif number != "latest":
        query = query.filter_by(version=int(number))
    if found := session.scalar(query.limit(1)):
        return found
    others = [version.ref for version in session.scalars(versions.limit(10))]
    remedy = f"Its versions are {', '.join(others)}." if others else "Train or import it, or list the models."
    raise NotFound(f"There is no model {ref}. {remedy}", "unknown_model")


def is_live(session: Session, version: ModelVersion) -> bool:
    return session.get_one(ModelName, version.name).live_version == version.version


def publish(
    session: Session, name: str, key: str, job_id: str, manifest: dict[str, Any], promote: bool
) -> ModelVersion:
    entry = session.get(ModelName, name) or ModelName(name=name, last_version=0)
    entry.last_version += 1
    if promote or entry.live_version is None:
        entry.live_version = entry.last_version
    session.add(entry)
    session.flush()
    version = ModelVersion(
        name=name, version=entry.last_version, key=key, job_id=job_id, manifest=manifest, evaluations=[]
    )
    session.add(version)
    garbage.keep(session, key)
    return version


def promote(session: Session, ref: str) -> ModelVersion:
    version = resolve(session, ref)
    session.get_one(ModelName, version.name).live_version = version.version
    return version


def delete(session: Session, ref: str) -> ModelVersion:
    version = resolve(session, ref)
    refuse_if_needed(session, "model", version.ref)
    if is_live(session, version):
        if session.scalar(select(func.count()).select_from(ModelVersion).filter_by(name=version.name)) != 1:
            raise Conflict(
                f"{version.ref} is live. Promote another version first, or delete the others first.", "model_is_live"
            )
        session.get_one(ModelName, version.name).live_version = None
    session.delete(version)
    garbage.mark(session, version.key, after=_OPENING_TIME)
    return version


def find_twins(session: Session, refs: list[str]) -> list[str]:
    """Find one of these versions, and a recent one that differs from it only in its seed. Empty if there is none."""
    manifests = {ref: Manifest.model_validate(resolve(session, ref).manifest) for ref in refs}
    for version in session.scalars(select(ModelVersion).order_by(ModelVersion.job_id.desc()).limit(_RECENT_VERSIONS)):
        candidate = Manifest.model_validate(version.manifest)
        for ref, manifest in manifests.items():
            if are_twins(candidate, manifest):
                return [ref, version.ref]
    return []
