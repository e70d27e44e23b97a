"""Blocking methods made from coroutines, so that each call's logic is written once.

Over a blocking connection, or in-process, a coroutine never waits for an event loop. It then ends at its first step.
"""

from collections.abc import Awaitable, Callable, Iterable
from functools import wraps
from typing import Any, Concatenate


def finish[Result](call: Awaitable[Result]) -> Result:
    """Run a coroutine that never waits."""
    try:
        next(call.__await__())
    except StopIteration as ended:
        return ended.value  # type: ignore[no-any-return]
    raise RuntimeError("A blocking call waited for an event loop.")


def blocking[**Arguments, Result](
    method: Callable[Concatenate[Any, Arguments], Awaitable[Result]],
) -> Callable[Concatenate[Any, Arguments], Result]:
    """Make a method that runs the given one on its object's `_calls`, with the same signature."""

    @wraps(method)
    def call(self: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        return finish(method(self._calls, *arguments, **options))

    return call


class Awaited:
    """An iterable as an asynchronous one, which starts anew for each loop over it."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = pieces

    def __aiter__(self) -> Awaited:
        self._remaining = iter(self._pieces)
        return self

    async def __anext__(self) -> bytes:
        if (piece := next(self._remaining, None)) is None:
            raise StopAsyncIteration
        return piece
