"""A job's life as its submitter sees it. attempts.py has the worker's side."""

import hashlib
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.catalog import datasets, models, queue
from app.catalog.tables import UNFINISHED, JobInput, JobRecord, new_id, now
from app.specs.base import InputKind, JobSpec
from nearword.errors import Conflict, NotFound, quoted


def get(session: Session, job_id: str) -> JobRecord:
    job = session.get(JobRecord, job_id) if job_id.isprintable() else None
    if not job:
        raise NotFound(f"There is no job {quoted(job_id)}. List the jobs to find its id.", "unknown_job")
    return job


def submit(session: Session, spec: JobSpec, idempotency_key: str | None = None, parent: str | None = None) -> JobRecord:
    digest = hashlib.sha256(spec.model_dump_json().encode()).hexdigest()
    if idempotency_key and (earlier := session.scalar(select(JobRecord).filter_by(idempotency_key=idempotency_key))):
        if earlier.request_sha256 != digest:
            raise Conflict(
                f"This Idempotency-Key was used for job {earlier.id}, which has another spec. Use a new key.",
                "idempotency_key_reused",
            )
        return earlier
    inputs: set[tuple[InputKind, str]] = set()

    def pin(kind: InputKind, ref: str) -> str:
        ref = datasets.get(session, ref).id if kind == "dataset" else models.resolve(session, ref).ref
        inputs.add((kind, ref))
        return ref

    fields = spec.pinned(pin).model_dump(mode="json")
    job = JobRecord(
        id=new_id("job"),
        type=spec.type,
        spec=fields,
        parent=parent,
        idempotency_key=idempotency_key,
        request_sha256=digest,
    )
    session.add(job)
    session.flush()
    session.add_all(JobInput(job_id=job.id, kind=kind, ref=ref) for kind, ref in inputs)
    queue.enqueue(session, job)
    return job


def cancel(session: Session, job_id: str) -> JobRecord:
    job = get(session, job_id)
    if job.state in UNFINISHED:
        finish(session, job, "cancelled")
    elif job.state != "cancelled":
        raise Conflict(f"Job {job.id} has already {job.state}, so there is nothing to cancel.", "job_finished")
    return job


def finish(
    session: Session,
    job: JobRecord,
    state: str,
    result: dict[str, Any] | None = None,
    error: dict[str, Any] | None = None,
) -> None:
    job.state = state
    job.result = result
    job.error = error
    job.stage = None
    job.worker = None
    job.checkpoint_key = None
    job.finished_at = now()
    if state == "succeeded":
        job.progress = 1.0
    session.execute(delete(JobInput).filter_by(job_id=job.id))
    for trial in session.scalars(select(JobRecord).where(JobRecord.parent == job.id, JobRecord.state.in_(UNFINISHED))):
        finish(session, trial, "cancelled")
