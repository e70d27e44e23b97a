"""How much of the machine this process may use, inside a container too."""

import ctypes
import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from nearword.errors import TooLarge

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def _numbers(*paths: Path) -> list[int]:
    """Read what some control files hold. Empty if one is absent, or sets no limit with "max" or -1."""
    fields = [field for path in paths for field in _read(path).split() or ["absent"]]
    return list(map(int, fields)) if all(map(str.isdigit, fields)) else []


def _groups(controller: str) -> Iterator[Path]:
    """Yield this process's control groups and all those above them, in cgroup v2 and v1. Each one's limit applies."""
    for line in _read(_MEMBERSHIP).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = _CGROUPS / controllers
            group = root / path.lstrip("/")
            yield from (folder for folder in (group, *group.parents) if folder.is_relative_to(root))


def allowed_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        if quota := _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            cores = min(cores, math.ceil(quota[0] / quota[1]))
    return cores


def available_memory() -> int:
    available: int = psutil.virtual_memory().available
    for group in _groups("memory"):
        figures = _numbers(group / "memory.max", group / "memory.current")
        figures = figures or _numbers(group / "memory.limit_in_bytes", group / "memory.usage_in_bytes")
        if figures:
            limit, used = figures
            parts = dict(line.split() for line in _read(group / "memory.stat").splitlines())
            # Cached files count as used, but give way to any other need.
            cached = sum(
                int(parts.get(f"total_{name}", parts.get(name, 0))) for name in ("inactive_file", "active_file")
            )
            available = min(available, limit - used + cached)
    return max(0, available)


def require_memory(needed: float, what: str, remedy: str) -> None:
    """Refuse before the work starts what the system would kill halfway through."""
    available = available_memory()
    if needed > 0.9 * available:
        raise TooLarge(
            f"{what} needs {needed / 1e9:,.1f} GB of memory, and the worker has {available / 1e9:,.1f} GB. {remedy}",
            "out_of_memory",
        )


def release_freed_memory() -> None:
    """Hand freed memory back to the system.

    A stream of large blocks of uneven size leaves holes in glibc's heap, which then only grows.
    """
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
