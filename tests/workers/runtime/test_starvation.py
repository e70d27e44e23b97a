"""Jobs get their turn, their share of the processor, and no more memory than there is."""

import os

import pytest

from nearword import JobFailed
from nearword.errors import NearwordError
from tests.samples import SHOP_COLUMNS, as_file, as_npz, clustered_vectors, topic_lines
from tests.servers import Server, wait_until
from workers import machine

ENDLESS = {"type": "skipgram", "sample": 0, "threads": 1, "epochs": 10_000, "dim": 300}
PAIRS = b"w0 w1 9\nw0 w2 2\nw3 w1 1\n"


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("lone"), worker_timeout_seconds=3) as server:
        server.corpus = server.client.upload(as_file(topic_lines()))
        yield server


def test_short_jobs_pass_a_training_and_a_frozen_runner_is_replaced(lone):
    client = lone.client
    job = client.submit(model="endless", dataset=lone.corpus, **ENDLESS)
    wait_until(lambda: client.job(job).stage == "training", 120)
    [runner] = lone.runners()
    assert os.sched_getscheduler(runner.pid) != os.SCHED_IDLE
    model = client.import_vectors(as_npz([f"w{at}" for at in range(50)], clustered_vectors(50, 4)), "short")
    model.evaluate(PAIRS, "similarity")
    assert client.job(job).state == "running"
    runner.suspend()
    wait_until(lambda: (now := client.job(job)).attempts == 2 and now.stage == "training", pause=0.2)
    client.cancel(job)


def test_a_first_trial_cannot_outlast_the_budget_for_long(lone):
    objective = {"task": "similarity", "dataset": lone.client.upload(PAIRS.replace(b"w", b"t0w")).id}
    spec = ENDLESS | {"dataset": lone.corpus.id, "model": "tuned"}
    job = lone.client.submit(type="tune", spec=spec, objective=objective, budget_seconds=1)
    with pytest.raises(JobFailed, match="No trial ended within `budget_seconds`"):
        lone.client.wait(job)
    wait_until(lambda: all(job.finished for job in lone.client.jobs()))


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/worker",
            {
                "pod/memory.max": "3000",
                "pod/memory.current": "2500",
                "pod/memory.stat": "anon 2000\ninactive_file 500",
                "pod/worker/memory.max": "max",
                "pod/worker/memory.current": "10",
                "pod/worker/cpu.max": "50000 100000",
            },
        ),
        (
            "4:memory:/pod\n3:cpu,cpuacct:/pod",
            {
                "memory/pod/memory.limit_in_bytes": "3000",
                "memory/pod/memory.usage_in_bytes": "2000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_every_control_group_above_the_process_counts(tmp_path, monkeypatch, membership, files):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert (machine.available_memory(), machine.allowed_cores()) == (1000, 1)


def test_jobs_that_hold_their_data_check_the_memory_for_it(workshop, source, monkeypatch):
    monkeypatch.setattr(machine, "available_memory", lambda: 30_000_000)
    lines = topic_lines(20_000, topics=100, words=100)
    events = "".join(f"{at // 10},{at},{at}\n" for at in range(300_000))
    for spec in (
        {"type": "count", "dataset": as_file(lines), "window": 10_000, "dim": 4},
        {"type": "classifier", "dataset": as_file(f"__label__{line[:2]} {line}" for line in lines), "dim": 4},
        {"type": "skipgram", "dataset": source(f"session,item,time\n{events}", "a.csv"), "dim": 4, **SHOP_COLUMNS},
    ):
        with pytest.raises(NearwordError, match="GB of memory"):
            workshop.run(**spec)
