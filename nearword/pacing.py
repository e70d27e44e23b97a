"""Where long work may be paused or stopped. The API and the async client say what happens there."""

from collections.abc import Callable
from contextvars import ContextVar

pacer: ContextVar[Callable[[], None] | None] = ContextVar("pacer", default=None)


def pace() -> None:
    """Call this between slices of work. It may wait for a turn, or raise because the caller has gone."""
    if check := pacer.get():
        check()
