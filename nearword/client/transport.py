"""Requests, with errors as exceptions and retries where they are safe."""

import json
import math
import os
import random
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx

from nearword.client.connections import Connection
from nearword.client.failures import from_answer
from nearword.client.values import as_json, given
from nearword.errors import InvalidRequest, NearwordError, ServerUnavailable

DEFAULT_URL = "http://127.0.0.1:8000"
_FIRST_PAUSE = 0.1


class Transport:
    def __init__(
        self, connect: Callable[..., Connection], url: str | None, key: str | None, timeout: float, retries: int
    ) -> None:
        url = url or os.environ.get("NEARWORD_URL") or DEFAULT_URL
        key = key or os.environ.get("NEARWORD_API_KEY")
        self.connection = connect(
            base_url=url if "://" in url else f"http://{url}",
            headers={"Authorization": f"Bearer {key.strip()}"} if key else {},
            timeout=httpx.Timeout(timeout, connect=5),
            # A proxy from the environment could not reach this machine's own server, and would see its key.
            mounts={f"http://{host}": None for host in ("127.0.0.1", "localhost")},
            # The server closes idle connections after 75 s. Dropping ours first avoids a race with that.
            limits=httpx.Limits(keepalive_expiry=30),
        )
        self.url = str(self.connection.http.base_url).rstrip("/")
        self._retries = retries
        self._timeout = timeout or math.inf

    @asynccontextmanager
    async def stream(self, method: str, path: str, **options: Any) -> AsyncIterator[httpx.Response]:
        """Send a request once. The answer's body is then to be read with `connection.pieces`."""
        http = self.connection.http
        try:
            response = await self.connection.send(http.build_request(method, path, **options))
            try:
                if not response.is_success:
                    raise _failure(response, await self._read(response))
                yield response
            finally:
                await self.connection.release(response)
        except httpx.InvalidURL as error:
            raise InvalidRequest(f"The request cannot be sent: {error}. Check what was given.") from error
        except httpx.TransportError as error:
            raise ServerUnavailable(
                f"The server at {self.url} cannot be reached ({str(error) or type(error).__name__}). "
                "Start it with `nearword serve`, or check the address.",
                "unreachable",
            ) from error

    async def _read(self, response: httpx.Response) -> bytes:
        return b"".join([piece async for piece in self.connection.pieces(response)])

    async def request(self, method: str, path: str, repeatable: bool = True, **options: Any) -> bytes:
        """Send a request until it is answered, and return the answer's body.

        One that is not `repeatable` is sent again only if it never left, or was turned away as too much.
        """
        attempt = 0
        started = time.monotonic()
        while True:
            pause = _FIRST_PAUSE * 2**attempt
            try:
                async with self.stream(method, path, **options) as response:
                    return await self._read(response)
            except ServerUnavailable as error:
                pause = max(pause, error.details.get("retry_after", 0))
                never_left = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout)
                too_slow = isinstance(error.__cause__, httpx.ReadTimeout)
                if error.code == "busy" and self._retries and time.monotonic() - started + pause < self._timeout:
                    pause *= random.uniform(1, 1.5)  # or those who were refused together would return together
                elif attempt == self._retries or too_slow or pause > self._timeout or not (repeatable or never_left):
                    raise
                else:
                    attempt += 1
            await self.connection.sleep(pause)

    async def post(self, path: str, body: Any = None, headers: dict[str, str] | None = None) -> bytes:
        headers = {"Content-Type": "application/json", **(headers or {})}
        return await self.request(
            "POST", path, content=None if body is None else as_json(body, self.url), headers=headers
        )

    async def get(self, path: str, /, **query: Any) -> Any:
        params = json.loads(as_json(given(query), self.url))  # plain values, as in a body
        return json.loads(await self.request("GET", path, params=params))

    async def collect(self, path: str, most: int | None = None, /, **query: Any) -> list[Any]:
        """Fetch a list's items, page after page, until it ends or `most` have come."""
        page = await self.get(path, **query)
        items: list[Any] = page["items"]
        while page["next"] is not None and (most is None or len(items) < most):
            page = await self.get(path, cursor=page["next"], **query)
            items += page["items"]
        return items[:most]


def _failure(response: httpx.Response, body: bytes) -> NearwordError:
    try:
        error = dict(json.loads(body)["error"])
    except ValueError, KeyError, TypeError:
        error = {}
    if not error.keys() >= {"code", "message"}:  # a proxy's page, or another program on this port
        message = f"{response.url} answered {response.status_code}, and not as nearword does. Check the address."
        error = {"code": "unexpected_answer", "message": message}
    if (seconds := response.headers.get("Retry-After", "")).isdigit():
        error["retry_after"] = int(seconds)
    return from_answer(error, response.status_code)
