"""How much of the machine this process may use, inside a container too."""

import ctypes
import math
import os
from pathlib import Path

import psutil

from app.errors import TooLarge


def _cgroup_limit(name: str) -> list[int]:
    try:
        return [int(field) for field in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):  # no cgroup, or "max"
        return []


def allowed_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _cgroup_limit("cpu.max")
    return min(cores, math.ceil(quota[0] / quota[1])) if quota else cores


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse before the work starts what the system would kill halfway through."""
    available = min([psutil.virtual_memory().available, *_cgroup_limit("memory.max")])
    if needed > 0.9 * available:
        raise TooLarge(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and the worker has {available / 1e9:,.1f} GB. {remedy}",
            "out_of_memory",
        )


def release_freed_memory() -> None:
    """A stream of large blocks of uneven size leaves holes in glibc's heap, which then only grows."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
