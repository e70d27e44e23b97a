"""A job's life as workers see it. Every step checks that the attempt still owns the job."""

from typing import Any, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.catalog import jobs, litter, models, queue
from app.catalog.outcome import Outcome
from app.catalog.tables import Job, now


class Attempt(NamedTuple):
    job_id: str
    number: int


def claim(session: Session, job_id: str, worker: str) -> Job | None:
    job = session.get(Job, job_id)
    # Running here already means that the answer to an earlier claim was lost with the connection.
    if not job or not (job.state == "queued" or (job.state == "running" and job.worker == worker)):
        return None
    job.state, job.worker, job.attempts = "running", worker, job.attempts + 1
    job.started_at = job.started_at or now()
    litter.mark(session, job.output_key, job.id)
    litter.mark(session, job.checkpoint_folder, job.id)
    return job


def owned(session: Session, attempt: Attempt) -> Job | None:
    return session.scalar(select(Job).filter_by(id=attempt.job_id, attempts=attempt.number, state="running"))


def update(session: Session, attempt: Attempt, fields: dict[str, Any]) -> bool:
    if job := owned(session, attempt):
        if "checkpoint_key" in fields and job.checkpoint_key not in (None, fields["checkpoint_key"]):
            litter.mark(session, job.checkpoint_key)
        for name, value in fields.items():
            setattr(job, name, value)
    return job is not None


def succeed(session: Session, job: Job, outcome: Outcome) -> None:
    """The one transaction that publishes a model. `job` comes from `owned`, in the same session."""
    result, version = dict(outcome.result), None
    if outcome.manifest:
        spec = outcome.manifest["spec"]
        version = models.publish(
            session, spec["model"], job.output_key, job.parent or job.id, outcome.manifest, spec["promote"]
        )
        result = {"model": version.ref, "live": models.is_live(session, version), **result}
    elif job.type == "evaluate":
        version = models.resolve(session, job.spec["model"])
    if version and outcome.evaluation:
        version.evaluations = [*version.evaluations, {"job": job.parent or job.id, **outcome.evaluation}]
    job.spec, job.history = outcome.spec, outcome.history
    jobs.finish(session, job, "succeeded", result)
    if outcome.manifest and job.parent:  # so that a tune job ends as one model or as none
        parent = jobs.get(session, job.parent)
        jobs.finish(session, parent, "succeeded", {**result, **(parent.result or {})})


def fail(session: Session, job: Job, error: dict[str, Any]) -> None:
    jobs.finish(session, job, "failed", error=error)


def hand_back(session: Session, job: Job) -> None:
    job.state, job.worker, job.stage = "queued", None, None
    queue.enqueue(session, job.id, job.type)


def crashed(session: Session, job: Job, reason: str, max_attempts: int) -> None:
    job.crashes += 1
    if job.crashes < max_attempts:
        hand_back(session, job)
        return
    message = f"The job was started {job.crashes} times and never finished. The last time, {reason}"
    jobs.finish(session, job, "failed", error={"code": "crashed", "message": message})
