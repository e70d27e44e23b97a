"""No job or model is lost or doubled. FAULTS=50 runs the long version."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest
from numpy.testing import assert_array_equal

from app.catalog.database import Database
from app.catalog.tables import JobRecord
from app.settings import Settings
from nearword import JobFailed, NearwordError
from tests.disks import fill, small_disk
from tests.samples import as_file, topic_lines
from tests.servers import Process, Server, wait_until

QUICK = {"workers": 0, "worker_timeout_seconds": 2, "checkpoint_seconds": 0.1}
SPEC = {"type": "skipgram", "threads": 1, "sample": 0, "epochs": 150}  # about a second
WORDS = ["t0w0", "t7w24"]


class Faults:
    def __init__(self, server, workers, postgres):
        self.server = server
        self.workers = workers
        self.postgres = postgres

    def busy_worker(self):
        def score(worker):
            log = worker.log.read_text()
            return log.rfind("job started") > max(log.rfind("job ended"), log.rfind("worker started"))

        return max(self.workers, key=score)

    def kill_runner(self):
        for runner in self.busy_worker().runners():
            with suppress(psutil.NoSuchProcess):
                runner.kill()

    def kill_runner_under_a_job(self, spec):
        """Unlike the faults that come at random moments, this is sure to find its job running."""
        runners = [runner for worker in self.workers for runner in wait_until(worker.runners)]
        for runner in runners:
            runner.suspend()
        job = self.server.client.submit(**spec)
        wait_until(lambda: self.server.client.job(job).attempts)
        for runner in runners:
            with suppress(psutil.NoSuchProcess):
                runner.kill()
        return job.id

    def kill_worker(self):
        (worker := self.busy_worker()).kill()
        worker.start()

    def kill_api(self):
        self.server.kill()
        self.server.start()

    def pause_worker(self):
        (worker := self.busy_worker()).process.suspend()  # its runner goes on, and stores a model
        time.sleep(3.5)
        worker.process.resume()

    def restart_database(self):
        self.postgres.control("restart")

    def fill_disk(self):
        fill(self.server.data_dir / "ballast")
        time.sleep(1)
        (self.server.data_dir / "ballast").unlink(missing_ok=True)


def test_every_accepted_job_ends_exactly_once_whatever_fails(tmp_path, database, request):
    with ExitStack() as stack:
        can_fill = stack.enter_context(small_disk(tmp_path / "data"))
        server = stack.enter_context(Server(tmp_path, **QUICK, **database))
        workers = [stack.enter_context(server.worker(name)) for name in "ab"]
        client = server.client
        faults = Faults(server, workers, database and request.getfixturevalue("postgres"))
        spec = SPEC | {"model": "m", "dataset": client.upload(as_file(topic_lines()))}
        accepted = [client.wait(client.submit(**spec)).id]
        expected = client.model("m@1").vectors(WORDS)
        kinds = [faults.kill_runner, faults.kill_worker, faults.kill_api, faults.pause_worker]
        kinds += [faults.restart_database] * bool(database) + [faults.fill_disk] * can_fill
        chance = random.Random(7)
        count = int(os.environ.get("FAULTS", len(kinds)))
        planned = [(fault, chance.uniform(0, 1)) for fault in chance.sample((kinds * count)[:count], count)]
        accepted.append(faults.kill_runner_under_a_job(spec))
        for fault, pause in planned:
            with suppress(NearwordError):
                accepted.append(client.submit(**spec).id)
                wait_until(lambda: client.job(accepted[-1]).state != "queued", 90, 0.05)
            time.sleep(pause)
            fault()
            assert_array_equal(client.model("m@1").vectors(WORDS), expected)

        wait_until(lambda: all(job.finished for job in client.jobs()), 180, 0.5)
        jobs = client.jobs()
        versions = client.models()
        assert {job.id for job in jobs} >= set(accepted)
        assert sorted(version.job for version in versions) == sorted(job.id for job in jobs if job.state == "succeeded")
        assert {job.error["code"] for job in jobs if job.state != "succeeded"} <= {"disk_full", "crashed"}
        assert any(job.attempts > 1 and job.state == "succeeded" for job in jobs)
        for version in versions:  # resumed or not, one thread gives the same bits
            assert_array_equal(client.model(version.model).vectors(WORDS), expected)
        store = server.data_dir / "store"
        wait_until(
            lambda: len(list(store.glob("models/*"))) == len(versions) and not list(store.glob("checkpoints/*/*")),
            20,
            0.2,
        )
        print(
            f"{count} faults, {len(jobs)} jobs, {len(versions)} models, {sum(job.attempts > 1 for job in jobs)} retried"
        )


def checkpoint_key(server, job):
    with Database(Settings(data_dir=server.data_dir)).read() as session:
        return session.get(JobRecord, job.id).checkpoint_key


def test_handing_back_resuming_and_giving_up(tmp_path):
    with Server(tmp_path, **QUICK | {"worker_timeout_seconds": 60, "max_attempts": 2}) as server:
        client = server.client
        spec = SPEC | {"model": "m", "dataset": client.upload(as_file(topic_lines())), "epochs": 10_000}
        job = client.submit(**spec)
        with server.worker("stopped"):
            wait_until(lambda: client.job(job).history)
            # The one that is recorded after this was stored after the first epoch.
            earlier = set(server.data_dir.glob("store/checkpoints/*/*"))
            wait_until(lambda: (key := checkpoint_key(server, job)) and server.data_dir / "store" / key not in earlier)
        stopped = client.job(job)
        assert stopped.state == "queued"  # at once, and not after the time-out
        with server.worker("second") as worker:
            wait_until(lambda: len(client.job(job).history) > len(stopped.history))
            # An epoch's speed would differ, had it been trained again.
            assert client.cancel(job).history[0] == stopped.history[0]
            doomed = client.submit(**spec)
            for attempt in (1, 2):
                wait_until(lambda: (now := client.job(doomed)).attempts == attempt and now.stage == "training")
                worker.runners()[0].kill()
            with pytest.raises(JobFailed, match=r"started 2 times.*memory"):
                client.wait(doomed)
            client.wait(client.submit(**spec | {"epochs": 1}))
        assert [version.model for version in client.models()] == ["m@1"]


def test_two_hundred_jobs_from_eight_clients_over_three_workers(tmp_path, database):
    with ExitStack() as stack:
        with ThreadPoolExecutor(4) as pool:  # all at once, so that they race to migrate
            starting = pool.submit(Server, tmp_path, workers=0, **database)
            workers = [
                stack.enter_context(Process("worker", tmp_path / f"{name}.log", data_dir=tmp_path / "data", **database))
                for name in "abc"
            ]
            server = stack.enter_context(starting.result())
        client = server.client
        spec = {
            "type": "cbow",
            "model": "m",
            "dataset": client.upload(as_file(topic_lines(20, topics=1))),
            "epochs": 1,
            "threads": 1,
        }
        with ThreadPoolExecutor(8) as pool:
            jobs = list(pool.map(lambda _: client.wait(client.submit(**spec)), range(200)))
    logs = [process.log.read_text() for process in (server, *workers)]
    assert sorted(job.result["model"] for job in jobs) == sorted(f"m@{number}" for number in range(1, 201))
    assert {job.attempts for job in jobs} == {1} and sum(log.count("job started") for log in logs) == 200
    assert all("job started" in log for log in logs[1:]) and not any(
        "locked" in log or "raceback" in log for log in logs
    )
