"""What every request passes through: an id, the access check, a size limit, metrics and the log."""

import asyncio
import itertools
import re
import secrets
import time
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.api.access import Access
from app.api.admission import BodyBudget
from app.api.errors import error_response, unexpected_response
from app.api.hot_route import HotRoute
from app.api.metrics import Metrics
from app.errors import TimedOut
from app.logs import log, log_exception
from app.settings import Settings
from nearword.errors import NearwordError, TooLarge

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
_SLOW_SECONDS = 1.0
_PEEKED_BYTES = 16_000


class Gate:
    """Plain ASGI: a framework's middleware would cost more than a neighbour search does."""

    def __init__(self, app: ASGIApp, hot_route: HotRoute, access: Access, metrics: Metrics, settings: Settings) -> None:
        self.app = app
        self._hot_route = hot_route
        self._access = access
        self._metrics = metrics
        self._max_upload = settings.max_upload_bytes
        self._budget = BodyBudget()
        self._id_prefix = secrets.token_hex(4).encode()
        self._ids = itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started = time.perf_counter()
        status = 0
        method = scope["method"]
        path = scope["path"]
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if not (request_id and _USABLE_ID.fullmatch(request_id)):
            request_id = b"%b-%d" % (self._id_prefix, next(self._ids))
        scope["request_id"] = request_id.decode()

        def send_with_id(message: Message) -> Any:
            nonlocal status
            if "status" in message:
                status = message["status"]
                message["headers"] += [(b"x-request-id", request_id), (b"x-content-type-options", b"nosniff")]
            return send(message)

        try:
            scope["may_read_datasets"] = await self._access.check(method, path, headers)
            await self._pass_on(scope, headers, receive, send_with_id)
        except NearwordError as error:
            await error_response(error)(scope, receive, send_with_id)
        except ClientDisconnect:
            status = 499
        except Exception:
            log_exception("request failed", request=scope["request_id"])
            if not status:
                await unexpected_response(scope["request_id"])(scope, receive, send_with_id)
        seconds = time.perf_counter() - started
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.observe(method, route, status, seconds)
        # Reads and queries that went well are only counted: a line each would cost a fifth of the rate.
        if status >= 400 or seconds > _SLOW_SECONDS or self._access.changes_things(method, path):
            log(
                "request",
                request=scope["request_id"],
                method=method,
                path=path[:200],
                status=status,
                seconds=round(seconds, 4),
                **scope.get("log_fields", {}),
            )
        return None

    async def _pass_on(self, scope: Scope, headers: dict[bytes, bytes], receive: Receive, send: Send) -> None:
        body = _LimitedBody(receive, self._max_upload if scope["path"] == "/v1/datasets" else None, self._budget)
        try:
            body.announce(int(headers.get(b"content-length", 0)))
            if not await self._hot_route.answer(scope, body.peek, send):
                await self.app(scope, body, send)
        finally:
            body.release()


class _LimitedBody:
    """Receives a request's body within the limits on its size and its silences."""

    def __init__(self, receive: Receive, max_upload: int | None, budget: BodyBudget) -> None:
        """Wrap a request's `receive`. An upload goes to disk. Any other body is held in memory."""
        self._receive = receive
        self._max_upload = max_upload
        self._budget = budget
        self._received = 0
        self._held = 0
        self._is_complete = False
        self._announced = 0
        self._peeked = b""

    def announce(self, size: int) -> None:
        self._announced = size
        self._check_size(size)

    async def peek(self) -> bytes:
        """Give a small body whole, and keep it to be received again. A larger one is left unread."""
        pieces = []
        while 0 < self._announced <= _PEEKED_BYTES and not self._is_complete:
            message = await self()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            pieces.append(message["body"])
        self._peeked = b"".join(pieces)
        return self._peeked

    def _check_size(self, size: int) -> None:
        limit = self._max_upload or limits.REQUEST_BYTES
        if size > limit:
            remedy = (
                "Compress the file, or raise NEARWORD_MAX_UPLOAD_BYTES."
                if self._max_upload
                else "Send smaller batches."
            )
            raise TooLarge(f"The request is over the limit of {limit:,} bytes. {remedy}")

    def _hold(self, size: int) -> None:
        """Count what has come, and not what was announced, which costs a caller nothing."""
        if not self._max_upload and size > max(self._held, limits.SMALL_REQUEST_BYTES):
            self._budget.take(size - self._held)
            self._held = size

    def release(self) -> None:
        self._budget.give_back(self._held)

    async def __call__(self) -> Message:
        if body := self._peeked:
            self._peeked = b""
            return {"type": "http.request", "body": body}
        if self._is_complete:  # only a disconnection can follow
            return await self._receive()
        try:
            async with asyncio.timeout(limits.BODY_SILENCE_SECONDS):
                message = await self._receive()
        except TimeoutError:
            raise TimedOut(f"Nothing of the request's body came for {limits.BODY_SILENCE_SECONDS} s.") from None
        self._received += len(message.get("body", b""))
        self._is_complete = not message.get("more_body")
        self._check_size(self._received)
        self._hold(self._received)
        return message
