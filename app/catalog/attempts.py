"""A job's life as workers see it. Every step checks that the attempt still owns the job."""

from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.catalog import garbage, jobs, models, queue
from app.catalog.outcome import Outcome, without_quoted_rows
from app.catalog.tables import Dataset, JobRecord, now


class Attempt(NamedTuple):
    job_id: str
    number: int


def claim(session: Session, job_id: str, worker: str) -> JobRecord | None:
    job = session.get(JobRecord, job_id)
    # Running here already means that the answer to an earlier claim was lost with the connection.
    if not job or not (job.state == "queued" or (job.state == "running" and job.worker == worker)):
        return None
    job.state = "running"
    job.worker = worker
    job.attempts = job.attempts + 1
    job.started_at = job.started_at or now()
    garbage.mark(session, job.output_key, job.id)
    garbage.mark(session, job.checkpoint_folder, job.id)
    return job


def owned(session: Session, attempt: Attempt) -> JobRecord | None:
    return session.scalar(select(JobRecord).filter_by(id=attempt.job_id, attempts=attempt.number, state="running"))


def update(session: Session, attempt: Attempt, fields: dict[str, Any]) -> bool:
    if job := owned(session, attempt):
        if "checkpoint_key" in fields and job.checkpoint_key not in (None, fields["checkpoint_key"]):
            garbage.mark(session, job.checkpoint_key)
        for name, value in fields.items():
            setattr(job, name, value)
    return job is not None


def succeed(session: Session, job: JobRecord, outcome: Outcome) -> None:
    """Record a job's outcome, and publish its model. `job` comes from `owned`, in the same session."""
    result = dict(outcome.result)
    version = None
    if outcome.manifest:
        spec = outcome.spec.get("spec", outcome.spec)  # a trial wraps one
        version = models.publish(
            session, spec["model"], job.output_key, job.parent or job.id, outcome.manifest, spec["promote"]
        )
        version.evaluations = list(outcome.earlier_evaluations)
        result = {"model": version.ref, "live": models.is_live(session, version), **result}
    elif outcome.dataset:
        garbage.keep(session, job.output_key)
        dataset = Dataset(id=job.output_key.removeprefix("datasets/"), **outcome.dataset)
        session.add(dataset)
        result = {"output": dataset.id, **result}
    elif job.type == "evaluate":
        version = models.resolve(session, job.spec["model"])
    if version and outcome.evaluation:
        evaluation = {"job": job.parent or job.id, **without_quoted_rows(outcome.evaluation)}
        version.evaluations = [*version.evaluations, evaluation]
    job.spec = outcome.spec
    job.history = outcome.history
    jobs.finish(session, job, "succeeded", result)
    if outcome.manifest and job.parent:  # so that a tune job ends as one model or as none
        parent = jobs.get(session, job.parent)
        jobs.finish(session, parent, "succeeded", {**result, **(parent.result or {})})


def fail(session: Session, job: JobRecord, error: dict[str, Any]) -> None:
    jobs.finish(session, job, "failed", error=error)


def hand_back(session: Session, job: JobRecord) -> None:
    job.state = "queued"
    job.worker = None
    job.stage = None
    queue.enqueue(session, job)


def crashed(session: Session, job: JobRecord, reason: str, max_attempts: int) -> None:
    job.crashes += 1
    if job.crashes < max_attempts:
        hand_back(session, job)
        return
    message = f"The job was started {job.crashes} times and never finished. The last time, {reason}"
    jobs.finish(session, job, "failed", error={"code": "crashed", "message": message})
