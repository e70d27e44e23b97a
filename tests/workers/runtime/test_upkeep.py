"""Failover, beat by beat, on a real catalog."""

import pytest

from app.catalog import attempts, jobs
from app.catalog import queue as sending
from app.catalog.attempts import Attempt
from app.catalog.database import Database
from app.catalog.tables import Dataset
from app.settings import Settings
from app.specs import parse_spec
from nearword import ServerUnavailable
from workers.runtime import queue
from workers.runtime.upkeep import BEATS_PER_TIMEOUT, Failover


class Cluster:
    """Two workers, of which `holder` runs a job."""

    def __init__(self, settings):
        self.database = Database(settings)
        self.database.migrate()
        self.holder, self.other = (Failover(self.database, settings, name) for name in ("holder", "other"))
        with self.database.write() as session:
            session.add(Dataset(id="ds_1", name="a", bytes=1, sha256="", document="line"))
            self.job_id = jobs.submit(session, parse_spec({"type": "cbow", "model": "m", "dataset": "ds_1"})).id
        self.claim()

    def claim(self):
        self.holder.beat()
        with self.database.write() as session:
            attempts.claim(session, self.job_id, "holder")

    def silence(self, beats):
        """Let only the other worker beat, and return the job."""
        for _ in range(beats):
            self.other.beat()
        with self.database.read() as session:
            return jobs.get(session, self.job_id)


@pytest.fixture
def cluster(tmp_path, database):
    return Cluster(Settings(data_dir=tmp_path, max_attempts=2, **database))


def test_a_silent_workers_job_is_queued_again_and_its_attempt_is_fenced(cluster):
    for _ in range(2):  # a beat starts the count again
        assert cluster.silence(BEATS_PER_TIMEOUT).state == "running"
        cluster.holder.beat()
    job = cluster.silence(BEATS_PER_TIMEOUT + 1)
    assert (job.state, job.worker, job.crashes) == ("queued", None, 1)
    cluster.claim()
    with cluster.database.write() as session:
        assert [attempts.update(session, Attempt(job.id, number), {}) for number in (1, 2)] == [False, True]
    job = cluster.silence(BEATS_PER_TIMEOUT + 1)
    assert job.state == "failed" and "stopped answering" in job.error["message"]


def test_an_outage_counts_against_nobody(cluster, monkeypatch):
    def refuse():
        raise ServerUnavailable("The database cannot be reached.")

    cluster.silence(BEATS_PER_TIMEOUT)
    with monkeypatch.context() as outage, pytest.raises(ServerUnavailable):
        outage.setattr(cluster.database, "write", refuse)
        cluster.other.beat()
    assert cluster.silence(BEATS_PER_TIMEOUT).state == "running"


def test_a_queued_job_whose_entry_was_lost_gets_another(cluster):
    cluster.holder.leave()
    entries = sending.client(cluster.database.engine).list_workflows()
    queue.drop_entries(cluster.database, [entry.workflow_id for entry in entries])
    assert cluster.silence(1).crashes == 0 and not queue.waiting_jobs(cluster.database)
    assert cluster.silence(1).state == "queued" and queue.waiting_jobs(cluster.database) == {cluster.job_id}
