"""Requests, with errors as exceptions and retries where they are safe."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from nearword.errors import NearwordError, ServerUnavailable, from_answer
from nearword.values import as_json

_FIRST_PAUSE = 0.1


def given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _failure(response: httpx.Response) -> NearwordError:
    try:
        response.read()
        error = dict(response.json()["error"])
    except (ValueError, KeyError, TypeError):  # a proxy's page, or another program on this port
        message = f"{response.url} answered {response.status_code}, and not as nearword does. Check the address."
        error = {"code": "unexpected_answer", "message": message}
    if (seconds := response.headers.get("Retry-After", "")).isdigit():
        error["retry_after"] = int(seconds)
    return from_answer(error, response.status_code)


class Transport:
    def __init__(self, url: str, key: str | None, timeout: float, retries: int) -> None:
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        # The server closes idle connections after 75 s. Dropping ours first avoids a race with that.
        limits = httpx.Limits(keepalive_expiry=30)
        base_url = url if "://" in url else f"http://{url}"
        self.http = httpx.Client(
            base_url=base_url, headers=headers, timeout=httpx.Timeout(timeout, connect=5), limits=limits
        )
        self._retries = retries
        self._timeout = timeout or math.inf

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self.http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise _failure(response)
                yield response
        except httpx.TransportError as error:
            raise ServerUnavailable(
                f"The server at {self.http.base_url} cannot be reached ({error or type(error).__name__}). "
                "Start it with `nearword serve`, or check the address.",
                "unreachable",
            ) from error

    def request(self, method: str, path: str, repeatable: bool = True, **options: Any) -> httpx.Response:
        """A request that is not `repeatable` is sent again only if it never left, or was turned away as too much."""
        attempt = 0
        started = time.monotonic()
        while True:
            pause = _FIRST_PAUSE * 2**attempt
            try:
                with self.stream(method, path, **options) as response:
                    response.read()
                    return response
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
            time.sleep(pause)

    def post(self, path: str, body: Any, headers: dict[str, str] | None = None) -> httpx.Response:
        headers = {"Content-Type": "application/json", **(headers or {})}
        return self.request("POST", path, content=as_json(body), headers=headers)

    def get(self, path: str, **query: Any) -> Any:
        return self.request("GET", path, params=given(query)).json()

    def pages(self, path: str, **query: Any) -> Iterator[Any]:
        cursor = None
        while True:
            page = self.get(path, cursor=cursor, **query)
            yield from page["items"]
            if (cursor := page["next"]) is None:
                return
