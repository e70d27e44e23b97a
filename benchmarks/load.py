"""Requests from wrk, to nearword or to a peer behind FastAPI."""

import os
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import CORES
from tests.servers import answers, free_port, wait_until


def load(url, requests_file, seconds=6):
    """Requests per second and the 99th percentile in ms, over 16 connections."""
    script = Path(__file__).with_name("random_requests.lua")
    output = subprocess.check_output(
        ["wrk", "--timeout=30s", "-t1", "-c16", f"-d{seconds}s", "-s", script, url, "--", requests_file], text=True
    )
    rate, slowest, failed = map(float, output.splitlines()[-1].split())
    assert not failed, output
    return rate, slowest


def load_peer(module, requests_file, **variables):
    """Load one process of a peer's server, and give the best of its ways to use the cores."""
    results = []
    for threads in {1, CORES}:
        url = f"http://127.0.0.1:{(port := free_port())}"
        line = [sys.executable, "-m", "uvicorn", f"benchmarks.{module}:app", f"--port={port}", "--log-level=warning"]
        variables |= {"OPENBLAS_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
        with subprocess.Popen(line, env=os.environ | {name: str(value) for name, value in variables.items()}) as peer:
            try:
                wait_until(lambda: answers(f"{url}/docs"))
                results += [load(f"{url}/{route}", requests_file) for route in ("threads", "loop")]
            finally:
                peer.terminate()
    return max(rate for rate, _ in results), min(slowest for _, slowest in results)
