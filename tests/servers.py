"""Real nearword processes on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import httpx
import psutil

from nearword import Client
from workers.runtime.runner import NICENESS

COMMAND = [sys.executable, "-m", "app.cli"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(pause)
    return result


def answers(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, verify=False).is_success  # plain HTTP: this only skips loading certificates
    return False


def environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEARWORD_")}
    return inherited | {f"NEARWORD_{name.upper()}": str(value) for name, value in settings.items()}


def command(*arguments, input=None, **settings):
    """Runs `nearword ...` to its end."""
    line = [*COMMAND, *map(str, arguments)]
    return subprocess.run(line, env=environment(**settings), input=input, capture_output=True, text=True, timeout=120)


class Process:
    def __init__(self, name, log, **settings):
        self.name = name
        self.log = log
        self.settings = settings
        log.parent.mkdir(parents=True, exist_ok=True)
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen([*COMMAND, self.name], env=environment(**self.settings), stdout=log, stderr=log)

    def runners(self):
        """The processes that jobs run in."""
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                if child.nice() == NICENESS:
                    found.append(child)
        return found

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            self.process.kill()
        self.process.wait()

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            self.process.resume()
            self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Server(Process):
    def __init__(self, folder, key=None, **settings):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.data_dir = folder / "data"
        self.client = Client(self.url, key, progress=False)
        self.http = httpx.Client(
            base_url=self.url, headers={"Authorization": f"Bearer {key}"} if key else {}, timeout=600
        )
        super().__init__("serve", folder / "server.log", **{"data_dir": self.data_dir, "port": port, **settings})

    def start(self):
        super().start()
        wait_until(lambda: self.process.poll() is not None or answers(f"{self.url}/readyz"))
        assert self.process.poll() is None, self.log.read_text()

    def __exit__(self, *_):
        self.client.close()
        self.http.close()
        self.stop()

    def worker(self, name, **settings):
        return Process("worker", self.log.with_name(f"{name}.log"), **self.settings | settings)

    def warmed(self):
        with ExitStack() as on_failure:
            on_failure.callback(self.stop)
            wait_until(lambda: "kernels ready" in self.log.read_text(), 120, 0.2)
            on_failure.pop_all()
        return self


def transport_of(client):
    """The SDK's own way of asking, with its retries and its exceptions. Its methods are coroutines."""
    return client._calls.transport
