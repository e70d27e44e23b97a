"""All that differs between the blocking client and the asynchronous one: how each waits."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Protocol

import httpx

from nearword.client.blocking import Awaited
from nearword.pacing import pacer


class Connection(Protocol):
    @property
    def http(self) -> httpx.Client | httpx.AsyncClient: ...

    async def send(self, request: httpx.Request) -> httpx.Response:
        """Send a request, and return as soon as the answer's headers have come."""

    def pieces(self, response: httpx.Response) -> AsyncIterator[bytes]: ...

    async def release(self, response: httpx.Response) -> None: ...

    def body(self, pieces: Iterable[bytes]) -> Any:
        """Wrap a request's body, which must stay iterable more than once."""

    async def sleep(self, seconds: float) -> None: ...

    async def offload[Result](self, work: Callable[[], Result]) -> Result:
        """Do work on files without holding up an event loop. If the call is cancelled, it stops at its next `pace`."""

    async def close(self) -> None: ...


class BlockingConnection:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.Client(**options)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return self.http.send(request, stream=True)

    def pieces(self, response: httpx.Response) -> AsyncIterator[bytes]:
        return Awaited(response.iter_bytes())

    async def release(self, response: httpx.Response) -> None:
        response.close()

    def body(self, pieces: Iterable[bytes]) -> Any:
        return pieces

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def offload[Result](self, work: Callable[[], Result]) -> Result:
        return work()

    async def close(self) -> None:
        self.http.close()


class AsyncConnection:
    def __init__(self, **options: Any) -> None:
        self.http = httpx.AsyncClient(**options)

    async def send(self, request: httpx.Request) -> httpx.Response:
        return await self.http.send(request, stream=True)

    def pieces(self, response: httpx.Response) -> AsyncIterator[bytes]:
        return response.aiter_bytes()

    async def release(self, response: httpx.Response) -> None:
        await response.aclose()

    def body(self, pieces: Iterable[bytes]) -> Any:
        return Awaited(pieces)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def offload[Result](self, work: Callable[[], Result]) -> Result:
        abandoned = threading.Event()

        def stop_if_abandoned() -> None:
            if abandoned.is_set():
                raise asyncio.CancelledError

        def paced_work() -> Result:
            pacer.set(stop_if_abandoned)
            return work()

        try:
            return await asyncio.to_thread(paced_work)
        finally:
            abandoned.set()

    async def close(self) -> None:
        await self.http.aclose()
