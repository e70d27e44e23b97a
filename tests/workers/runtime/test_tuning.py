"""A tune job's budget, turn by turn, with the clock in the test's hands."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from app.catalog import attempts, jobs, tables
from app.catalog.attempts import Attempt
from app.catalog.database import Database
from app.settings import Settings
from app.specs import parse_spec
from workers.runtime.tuning import Tuner

SPEC = {"type": "cbow", "model": "m", "dataset": "ds_1"}


class Search:
    def __init__(self, folder, monkeypatch, budget_seconds):
        self.time = tables.now()
        for module in ("workers.runtime.tuning", "app.catalog.jobs", "app.catalog.attempts"):
            monkeypatch.setattr(f"{module}.now", lambda: self.time)
        self.database = Database(Settings(data_dir=folder))
        self.database.migrate()
        objective = {"task": "similarity", "dataset": "ds_1"}
        spec = parse_spec({"type": "tune", "spec": SPEC, "objective": objective, "budget_seconds": budget_seconds})
        with self.database.write() as session:
            session.add(tables.Dataset(id="ds_1", name="a", bytes=1, sha256="", document="line"))
            job = attempts.claim(session, jobs.submit(session, spec).id, "worker")
        self.id = job.id
        self.tuner = Tuner(Attempt(job.id, 1), job.spec)

    def turn(self, after_seconds=0):
        """Let time pass, and the tuner act. Returns its job, and the trials."""
        self.time += timedelta(seconds=after_seconds)
        self.tuner.think()
        with self.database.write() as session:
            self.tuner.turn(session)
            trials = session.scalars(select(tables.JobRecord).filter_by(parent=self.id).order_by("id")).all()
            return jobs.get(session, self.id), trials

    def start_trial(self):
        """Start the first trial that waits."""
        self.turn()
        _, trials = self.turn()
        with self.database.write() as session:
            return attempts.claim(session, next(t.id for t in trials if t.state == "queued"), "worker")

    def run_trial(self, seconds, score):
        trial = self.start_trial()
        self.time += timedelta(seconds=seconds)
        with self.database.write() as session:
            jobs.finish(session, jobs.get(session, trial.id), "succeeded", {"score": score})
        return trial


@pytest.fixture
def search(tmp_path, monkeypatch):
    return Search(tmp_path, monkeypatch, budget_seconds=100)


def test_the_best_trial_is_run_again_while_that_still_fits_the_budget(search):
    search.turn()
    search.turn(after_seconds=1000)  # waiting for a worker costs none of it
    done = [search.run_trial(10, score) for score in (0.1, 0.2, 0.9, 0.3, 0.3, 0.3, 0.3, 0.3)]
    assert not any(trial.spec["final"] for trial in search.turn()[1])
    search.run_trial(10, 0.3)
    job, [*others, final] = search.turn()
    assert final.spec["final"] and final.spec["spec"] == done[2].spec["spec"] and job.result["best"]["score"] == 0.9
    assert {trial.state for trial in others} <= {"succeeded", "cancelled"}


def test_a_slow_trial_is_stopped(search):
    search.run_trial(5, 0.1)
    slow = search.start_trial()
    states = [{t.id: t.state for t in search.turn(seconds)[1]}[slow.id] for seconds in (19, 2)]
    assert states == ["running", "cancelled"]


def test_a_first_trial_may_overrun_by_half_and_no_more(search):
    search.start_trial()
    assert search.turn(after_seconds=159)[0].state == "running"
    job, [first] = search.turn(after_seconds=2)
    assert (job.error["code"], first.state) == ("budget_too_small", "cancelled")
