"""The receiving side of the DBOS queue. app/catalog/queue.py is the other."""

from collections.abc import Callable
from contextlib import suppress

from dbos import DBOS
from sqlalchemy import select

from app.catalog import queue
from app.catalog.database import Database, make_engine
from app.catalog.tables import JobRecord
from nearword.errors import NearwordError

LOOK_SECONDS = 0.05
_POLL_SECONDS = 1.0
_ANY_QUEUED = select(JobRecord.id).filter_by(state="queued").limit(1)
_SUPERVISED_AT_ONCE = 4
ANSWER_SECONDS = 30  # for a worker's statements, which may wait for the locks of a frozen one


def listen(database: Database, worker_id: str, run_job: Callable[[str], None]) -> None:
    """Call `run_job` on DBOS's threads: one ordinary job and one short one at a time, and a few tune jobs."""
    DBOS(
        config={
            "name": queue.APPLICATION,
            "application_version": queue.APPLICATION_VERSION,
            "executor_id": worker_id,
            "system_database_url": database.url.render_as_string(hide_password=False),
            "system_database_engine": make_engine(database.url, ANSWER_SECONDS),
            "serializer": queue.serializer(),
            "use_listen_notify": False,
            "log_level": "WARNING",
        }
    )

    @DBOS.step()
    def attempt(job_id: str) -> None:
        run_job(job_id)

    @DBOS.workflow(name=queue.WORKFLOW)
    def workflow(job_id: str) -> None:
        attempt(job_id)

    DBOS.launch()
    for name in (queue.JOBS, queue.SHORT_JOBS):
        DBOS.register_queue(name, worker_concurrency=1, polling_interval_sec=_POLL_SECONDS)
    DBOS.register_queue(queue.SUPERVISORS, worker_concurrency=_SUPERVISED_AT_ONCE, polling_interval_sec=0.5)


def wake_if_jobs_wait(database: Database) -> None:
    """Make DBOS poll now if any job is queued. Its own polls cost too much to come as often as this."""
    with suppress(NearwordError), database.read() as session:  # the worker's beats report an outage
        if session.scalar(_ANY_QUEUED):
            for name in (queue.JOBS, queue.SHORT_JOBS):
                DBOS.wake_queue(name)


def stop_listening(has_jobs: bool) -> None:
    # DBOS sleeps for a second before it first looks whether anything is running.
    DBOS.destroy(workflow_completion_timeout_sec=5 if has_jobs else 0)


def taken_entries(database: Database) -> list[tuple[str, str]]:
    """List (entry, worker) for every entry that a worker took and has not finished."""
    entries = queue.client(database.engine).list_workflows(status="PENDING", load_input=False, load_output=False)
    return [(entry.workflow_id, entry.executor_id) for entry in entries]


def waiting_jobs(database: Database) -> set[str]:
    """List jobs that have an unfinished entry."""
    entries = queue.client(database.engine).list_workflows(status=["ENQUEUED", "PENDING"], load_output=False)
    return {entry.input["args"][0] for entry in entries}


def drop_entries(database: Database, entries: list[str]) -> None:
    queue.client(database.engine).cancel_workflows(entries)


def forget_finished(database: Database) -> None:
    client = queue.client(database.engine)
    done = client.list_workflows(
        status=["SUCCESS", "ERROR", "CANCELLED"], limit=500, load_input=False, load_output=False
    )
    if done:
        client.delete_workflows([entry.workflow_id for entry in done])
