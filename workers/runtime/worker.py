"""A worker: takes jobs from the queue, runs each in its runner, and records what becomes of them."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import logs
from app.catalog import attempts, datasets, models
from app.catalog.attempts import Attempt
from app.catalog.database import Database
from app.catalog.tables import JobInput, JobRecord, new_id
from app.errors import DiskFull
from app.settings import Settings
from app.storage import Storage
from nearword.errors import ServerUnavailable
from workers.runtime import queue, upkeep
from workers.runtime.assignments import Assignment, StoredDataset
from workers.runtime.runner import Runner
from workers.runtime.runners import Runners

_CHECK_SECONDS = 0.25  # between writes of progress, which also notice a cancellation


class Stopping(Exception):
    """The worker is shutting down, and will hand its jobs back."""


class Worker:
    def __init__(self, settings: Settings, runners: Runners) -> None:
        self.id = new_id(f"{socket.gethostname()}-{os.getpid()}")
        self.settings = settings
        self._runners = runners
        self.database = Database(settings, queue.ANSWER_SECONDS)
        self._storage = Storage(settings)
        self._running: set[str] = set()  # jobs
        self.stopping = threading.Event()

    def run(self, supervised: bool) -> None:
        if supervised:
            threading.Thread(target=self._stop_with_supervisor, daemon=True).start()
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: self.stopping.set())
        failover = upkeep.Failover(self.database, self.settings, self.id)
        self.with_retries(Database(self.settings).migrate)  # a migration may take any time
        self.with_retries(failover.beat)
        queue.listen(self.database, self.id, self._run_job)
        logs.log("worker started", worker=self.id)
        interval = self.settings.worker_timeout_seconds / upkeep.BEATS_PER_TIMEOUT
        threading.Thread(target=self._repeat, args=(self._clear_up, interval), daemon=True).start()
        wake = partial(queue.wake_if_jobs_wait, self.database)
        threading.Thread(target=self._repeat, args=(wake, queue.LOOK_SECONDS), daemon=True).start()
        self._repeat(failover.beat, interval)
        has_jobs = bool(self._running)
        self._runners.stop()
        queue.stop_listening(has_jobs)  # first, or this worker would take the jobs that it hands back
        failover.leave()

    def _clear_up(self) -> None:
        self._runners.stop_spares()
        upkeep.clear_up(self.database, self._storage)

    def _stop_with_supervisor(self) -> None:
        os.read(0, 1)  # returns when `nearword serve` closes the pipe, or dies
        self.stopping.set()

    def _repeat(self, task: Callable[[], None], seconds: float) -> None:
        while not self.stopping.wait(seconds):
            try:
                task()
            except (ServerUnavailable, DiskFull) as error:
                logs.log("upkeep postponed", reason=str(error))
            except Exception:
                logs.log_exception("upkeep failed")

    def with_retries[Result](self, action: Callable[[], Result]) -> Result:
        """Outwait a database that is down or full."""
        while True:
            try:
                return action()
            except (ServerUnavailable, DiskFull) as error:
                logs.log("waiting for the database", reason=str(error), cause=str(error.__cause__).partition("\n")[0])
                if self.stopping.wait(0.5):
                    raise Stopping from error

    def write[Result](self, change: Callable[[Session], Result]) -> Result:
        def once() -> Result:
            with self.database.write() as session:
                return change(session)

        return self.with_retries(once)

    def _run_job(self, job_id: str) -> None:
        self._running.add(job_id)
        try:
            if not self.stopping.is_set() and (claimed := self.write(lambda session: self._claim(session, job_id))):
                self._run_attempt(*claimed)
        except Stopping:
            pass
        finally:
            self._running.discard(job_id)

    def _claim(self, session: Session, job_id: str) -> tuple[Attempt, Assignment] | None:
        if not (job := attempts.claim(session, job_id, self.id)):
            return None
        assignment = Assignment(
            job.id, job.spec, {}, {}, job.output_key, job.checkpoint_folder, job.checkpoint_key, job.result
        )
        for needed in session.scalars(select(JobInput).filter_by(job_id=job.id)):
            if needed.kind == "model":
                assignment.model_keys[needed.ref] = models.resolve(session, needed.ref).key
            else:
                dataset = datasets.get(session, needed.ref)
                source = dataset.source(self.settings.max_decompressed_bytes)
                assignment.datasets[dataset.id] = StoredDataset(dataset.key, source, dataset.sha256)
        return Attempt(job.id, job.attempts), assignment

    def _run_attempt(self, attempt: Attempt, assignment: Assignment) -> None:
        logs.log("job started", job=attempt.job_id, attempt=attempt.number, type=assignment.spec["type"])
        try:
            if assignment.spec["type"] == "tune":
                ending = self._follow_trials(attempt, assignment)
                content = None
            else:
                with self._runners.borrowed() as runner:
                    ending, content = self._follow_runner(runner, attempt, assignment)
            self.write(lambda session: self._record(session, attempt, ending, content))
        except Stopping:
            raise
        except Exception as error:
            logs.log_exception("job crashed", job=attempt.job_id)
            ending = "crashed"
            content = f"its worker failed with {type(error).__name__}. The log has more."
            self.write(lambda session: self._record(session, attempt, ending, content))
        logs.log("job ended", job=attempt.job_id, attempt=attempt.number, ending=ending)

    def _follow_trials(self, attempt: Attempt, assignment: Assignment) -> str:
        from workers.runtime.tuning import Tuner  # Optuna is slow to import

        tuner = Tuner(attempt, assignment.spec)
        while self.write(tuner.turn):
            tuner.think()
            if self.stopping.wait(_CHECK_SECONDS):
                raise Stopping
        return "over"

    def _follow_runner(self, runner: Runner, attempt: Attempt, assignment: Assignment) -> tuple[str, Any]:
        if self.stopping.is_set():
            raise Stopping
        runner.send(assignment)
        changes: dict[str, Any] = {}
        save_changes = partial(attempts.update, attempt=attempt, fields=changes)
        written_at = time.monotonic()
        ending = "abandoned"
        try:
            while not self.stopping.is_set():
                kind, content = runner.receive(_CHECK_SECONDS)
                if kind not in ("update", "nothing"):
                    ending = kind
                    if kind != "done":
                        self.write(save_changes)
                    return kind, content
                changes |= content or {}
                if "checkpoint_key" in changes or time.monotonic() - written_at > _CHECK_SECONDS:
                    if not self.write(save_changes):
                        return ending, None  # cancelled, or given to another worker
                    changes.clear()
                    written_at = time.monotonic()
            raise Stopping
        finally:
            if ending in ("done", "failed"):
                runner.rest()
            elif not self.stopping.is_set():
                runner.restart()

    def _record(self, session: Session, attempt: Attempt, ending: str, content: Any) -> None:
        job: JobRecord | None = attempts.owned(session, attempt)
        if job and ending == "done":
            attempts.succeed(session, job, content)
        elif job and ending == "failed":
            attempts.fail(session, job, content)
        elif job and ending == "crashed":
            attempts.crashed(session, job, content, self.settings.max_attempts)
