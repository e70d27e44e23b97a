"""The sending side of the DBOS queue. workers/runtime/queue.py is the other.

A queue entry only says "look at this job". The job's row decides who runs it, so an entry too many
is harmless.
"""

from functools import cache
from typing import Any

from sqlalchemy import URL, Engine, func, select
from sqlalchemy.orm import Session

from app.catalog.tables import Dataset, JobInput, JobRecord
from app.specs import spec_classes

APPLICATION = "nearword"
# Fixed: DBOS's default is a hash of the source, which would strand queued jobs at every upgrade.
APPLICATION_VERSION = "1"
WORKFLOW = "run_job"
JOBS = "jobs"
SUPERVISORS = "supervisors"  # jobs that wait for other jobs would deadlock a single worker on JOBS
SHORT_JOBS = "short_jobs"  # they pass a long training
_SHORT_JOB_BYTES = 200 << 20


def serializer() -> Any:
    from dbos._serialization import DBOSPortableJSON  # the default is pickle

    return DBOSPortableJSON


@cache
def client(engine: Engine) -> Any:
    from dbos import DBOSClient  # slow to import, so the API leaves it until it is serving

    return DBOSClient(
        system_database_engine=engine,
        serializer=serializer(),
        application_name=APPLICATION,
        retry_connection_errors=False,
        lazy=True,
    )


def enqueue(session: Session, job: JobRecord) -> None:
    """Add a queue entry for a job. The entry commits with the session's other changes, or not at all."""
    options = {
        "workflow_name": WORKFLOW,
        "queue_name": _queue_for(session, job),
        "app_version": APPLICATION_VERSION,
    }
    client(session.get_bind()).enqueue_in_transaction(session, options, job.id)


def _queue_for(session: Session, job: JobRecord) -> str:
    if job.type == "tune":
        return SUPERVISORS
    if not spec_classes()[job.type].is_short or job.spec.get("task") == "label_errors":  # which trains
        return JOBS
    inputs = select(JobInput.ref).filter_by(job_id=job.id, kind="dataset")
    size = session.scalar(select(func.sum(Dataset.bytes)).where(Dataset.id.in_(inputs))) or 0
    return SHORT_JOBS if size <= _SHORT_JOB_BYTES else JOBS


def migrate(url: URL) -> None:
    from dbos import DBOS

    DBOS.migrate(url.render_as_string(hide_password=False))
