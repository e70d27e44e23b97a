"""What every worker does beside its jobs: beat, take over from dead workers, clear up."""

from sqlalchemy import delete, select

from app.catalog import attempts, garbage
from app.catalog import queue as sending
from app.catalog.database import Database
from app.catalog.tables import Dataset, JobRecord, ModelVersion, Worker, now
from app.logs import log
from app.settings import Settings
from app.storage import Storage
from workers.runtime import queue

BEATS_PER_TIMEOUT = 5


class Failover:
    """A worker is dead once its count of beats has stood still through several of our own.

    No clocks are compared, and a database outage, in which nobody can beat, counts against nobody.
    """

    def __init__(self, database: Database, settings: Settings, worker_id: str) -> None:
        self._database = database
        self._settings = settings
        self._worker_id = worker_id
        self._silences: dict[str, tuple[int, int]] = {}  # worker: (its beats, our beats since)
        self._unqueued: set[str] = set()

    def beat(self) -> None:
        silences = self._silences
        self._silences = {}  # a beat that fails starts every count again
        with self._database.write() as session:
            me = session.get(Worker, self._worker_id) or Worker(id=self._worker_id, beats=0)
            me.beats = me.beats + 1
            me.seen_at = now()
            session.add(me)
            beats = {worker.id: worker.beats for worker in session.scalars(select(Worker))}
            busy = set(session.scalars(select(JobRecord.worker).filter_by(state="running")))
        for worker in beats.keys() | busy:
            assert worker
            last, silence = silences.get(worker, (None, 0))
            count = beats.get(worker, 0)
            self._silences[worker] = (count, silence + 1 if count == last else 0)
            if self._silences[worker][1] >= BEATS_PER_TIMEOUT:
                self._fail_over(worker, count)
        self._requeue_lost()

    def _fail_over(self, worker_id: str, beats: int) -> None:
        with self._database.write() as session:
            if (worker := session.get(Worker, worker_id)) and worker.beats != beats:
                return
            session.execute(delete(Worker).filter_by(id=worker_id))
            for job in session.scalars(select(JobRecord).filter_by(state="running", worker=worker_id)).all():
                log("job taken from a silent worker", job=job.id, worker=worker_id)
                reason = "its worker stopped answering. Check the workers' logs and memory."
                attempts.crashed(session, job, reason, self._settings.max_attempts)

    def _requeue_lost(self) -> None:
        """Queue again the jobs whose entries are lost.

        A worker can die after it takes a queue entry and before it claims the job.
        """
        taken = queue.taken_entries(self._database)
        with self._database.read() as session:
            alive = set(session.scalars(select(Worker.id)))
            queued = set(session.scalars(select(JobRecord.id).filter_by(state="queued")))
        if abandoned := [entry for entry, worker in taken if worker not in alive]:
            queue.drop_entries(self._database, abandoned)
        unqueued = queued and queued - queue.waiting_jobs(self._database)
        if lost := unqueued & self._unqueued:  # twice in a row, so not just claimed meanwhile
            with self._database.write() as session:
                for job in session.scalars(
                    select(JobRecord).where(JobRecord.id.in_(lost), JobRecord.state == "queued")
                ).all():
                    sending.enqueue(session, job)
        self._unqueued = unqueued - lost

    def leave(self) -> None:
        with self._database.write() as session:
            for job in session.scalars(select(JobRecord).filter_by(state="running", worker=self._worker_id)).all():
                log("job handed back", job=job.id)
                attempts.hand_back(session, job)
            session.execute(delete(Worker).filter_by(id=self._worker_id))


def clear_up(database: Database, storage: Storage) -> None:
    # Local files first: the database may be waiting for the space that this frees.
    storage.scratch.sweep()
    storage.staging.sweep()
    storage.cache.trim()
    storage.checker.sweep()
    storage.reserve.refill()
    garbage.sweep(database, storage)
    _drop_orphans(database, storage)
    queue.forget_finished(database)


def _drop_orphans(database: Database, storage: Storage) -> None:
    """Remove what was cached for datasets and models that have been deleted. An entry is named KIND.OWNER..."""
    if not (cached := [entry.name for entry in storage.cache.root.glob("*.*")]):
        return
    with database.read() as session:
        owners = set(session.scalars(select(Dataset.id)))
        owners.update(key.rpartition("/")[2] for key in session.scalars(select(ModelVersion.key)))
    for name in cached:
        if name.split(".")[1] not in owners and not name.startswith("checkpoints."):
            storage.cache.remove(name)
