"""Files and catalog cannot change in one transaction, so files that may be left over are listed first."""

from datetime import timedelta

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from app.catalog.database import Database
from app.catalog.tables import UNFINISHED, Garbage, JobRecord, now
from app.storage import Storage
from nearword.errors import ServerUnavailable

# A frozen worker may wake and write to a key that was swept, so a job's keys are swept again.
_LAST_SWEEP = timedelta(days=1)


def mark(session: Session, key: str, job_id: str | None = None, after: timedelta = timedelta()) -> None:
    session.merge(Garbage(key=key, job_id=job_id, sweep_after=now() + after))


def keep(session: Session, key: str) -> None:
    """Take a key off the list, since its files are about to be referred to."""
    entry = session.get(Garbage, key)
    if not entry:
        raise ServerUnavailable("Storing the files took so long that they were cleared away. Try again.")
    session.delete(entry)


def sweep(database: Database, storage: Storage) -> None:
    unfinished = select(JobRecord.id).where(JobRecord.state.in_(UNFINISHED))
    due = select(Garbage).where(
        Garbage.sweep_after <= now(), or_(Garbage.job_id.is_(None), Garbage.job_id.not_in(unfinished))
    )
    with database.read() as session:
        entries = session.scalars(due).all()
    for entry in entries:
        storage.delete(entry.key)
        with database.write() as session:
            session.execute(delete(Garbage).filter_by(key=entry.key))
            if entry.job_id:
                mark(session, entry.key, after=_LAST_SWEEP)
