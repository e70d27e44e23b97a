"""What every request passes through: an id, the access check, a size limit, metrics and the log."""

import itertools
import re
import secrets
import time
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.api.access import Access
from app.api.errors import error_response, unexpected_response
from app.api.hot_route import HotRoute
from app.api.metrics import Metrics
from app.errors import NearwordError, TooLarge
from app.logs import log, log_exception
from app.settings import Settings

_USABLE_ID = re.compile(rb"[\w.-]{1,64}")
_SLOW_SECONDS = 1.0


class Gate:
    """Plain ASGI: a framework's middleware would cost more than a neighbour search does."""

    def __init__(self, app: ASGIApp, hot_route: HotRoute, access: Access, metrics: Metrics, settings: Settings) -> None:
        self.app, self._hot_route, self._access, self._metrics = app, hot_route, access, metrics
        self._max_upload = settings.max_upload_bytes
        self._id_prefix, self._ids = secrets.token_hex(4).encode(), itertools.count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, status = time.perf_counter(), 0
        method, path, headers = scope["method"], scope["path"], dict(scope["headers"])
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
            await self._access.check(method, path, headers)
            if not (method == "GET" and await self._hot_route.answer(scope, send_with_id)):
                await self.app(scope, self._limited(path, headers, receive), send_with_id)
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

    def _limited(self, path: str, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        is_upload = path == "/v1/datasets"
        limit, received = self._max_upload if is_upload else limits.REQUEST_BYTES, 0

        def check(size: int) -> None:
            if size > limit:
                remedy = (
                    "Compress the file, or raise NEARWORD_MAX_UPLOAD_BYTES." if is_upload else "Send smaller batches."
                )
                raise TooLarge(f"The request is over the limit of {limit:,} bytes. {remedy}")

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        check(int(headers.get(b"content-length", 0)))
        return counted
