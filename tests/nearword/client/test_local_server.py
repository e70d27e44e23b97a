"""nearword.local: a private server that goes when its owner does."""

import subprocess
import sys

import httpx
import psutil
import pytest

import nearword
from tests.servers import Server, answers, wait_until


def test_it_is_private_stops_afterwards_and_leaves_an_ordinary_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NEARWORD_DATABASE_URL", "postgresql://127.0.0.1:1/another")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "app.py").write_text("raise SystemExit('the user has a module of this name')")
    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(ZeroDivisionError), nearword.local("data") as client:
        client.import_vectors({"oak": [1, 2], "elm": [2, 1]}, "trees")
        assert httpx.get(f"{client.url}/v1/models").status_code == 401
        assert nearword.Client(client.url, client.api_key).model("trees").neighbors("oak")[0].word == "elm"
        started = set(psutil.Process().children(recursive=True)) - before
        raise ZeroDivisionError
    wait_until(lambda: not any(map(is_running, started)))
    monkeypatch.undo()
    with Server(tmp_path, workers=0) as ordinary:
        assert [info.model for info in ordinary.client.models()] == ["trees@1"]


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_it_stops_when_its_owner_is_killed(tmp_path):
    script = "import nearword, sys; client = nearword.local(sys.argv[1]); client.jobs(); print(client.url); input()"
    line = [sys.executable, "-uc", script, tmp_path]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        url = owner.stdout.readline().strip()
        assert answers(f"{url}/healthz")
        started = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    wait_until(lambda: not any(map(is_running, started)))


def test_a_server_that_cannot_start_says_why(tmp_path):
    (tmp_path / "catalog.sqlite").write_text("not a database " * 100)
    with pytest.raises(nearword.ServerUnavailable, match="catalog is damaged"):
        nearword.local(tmp_path)
