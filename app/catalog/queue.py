"""The sending side of the DBOS queue. workers/queue.py is the other.

A queue entry only says "look at this job". The job's row decides who runs it, so an entry too many
is harmless.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

from sqlalchemy import Engine
from sqlalchemy.orm import Session

if TYPE_CHECKING:
    from app.catalog.database import Database

APPLICATION = "nearword"
# Fixed: DBOS's default is a hash of the source, which would strand queued jobs at every upgrade.
APPLICATION_VERSION = "1"
WORKFLOW = "run_job"
JOBS = "jobs"
SUPERVISORS = "supervisors"  # jobs that wait for other jobs would deadlock a single worker on JOBS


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


def enqueue(session: Session, job_id: str, job_type: str) -> None:
    """The entry commits with the session's other changes, or not at all."""
    options = {
        "workflow_name": WORKFLOW,
        "queue_name": SUPERVISORS if job_type == "tune" else JOBS,
        "app_version": APPLICATION_VERSION,
    }
    client(session.get_bind()).enqueue_in_transaction(session, options, job_id)


def migrate(database: "Database") -> None:
    from dbos import DBOS

    DBOS.migrate(database.url.render_as_string(hide_password=False))
