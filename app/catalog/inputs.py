"""What unfinished jobs need cannot be deleted."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.catalog.tables import JobInput
from app.specs.base import InputKind
from nearword.errors import Conflict


def refuse_if_needed(session: Session, kind: InputKind, ref: str) -> None:
    if job_id := session.scalar(select(JobInput.job_id).filter_by(kind=kind, ref=ref).limit(1)):
        raise Conflict(f"Job {job_id} needs the {kind} {ref}. Wait for it, or cancel it.", "in_use")
