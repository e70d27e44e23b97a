"""uvicorn's HTTP protocol, with the limits on headers and silent connections that it lacks."""

import asyncio
import resource
from contextlib import suppress
from typing import ClassVar

import orjson
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app import limits

_SPARE_DESCRIPTORS = 400  # for models, the catalog and uploads
_MOST_DESCRIPTORS = 20_000


def raise_descriptor_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, _MOST_DESCRIPTORS)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


class LimitedProtocol(HttpToolsProtocol):
    _waiting: ClassVar[dict[LimitedProtocol, None]] = {}  # those with no request in progress, the longest so first
    _deadline: asyncio.TimerHandle | None = None
    _header_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._waiting[self] = None
        self._expect_headers()
        descriptors = min(resource.getrlimit(resource.RLIMIT_NOFILE)[0], _MOST_DESCRIPTORS)
        if len(self.connections) > max(descriptors - _SPARE_DESCRIPTORS, descriptors // 2):
            longest_silent = next(iter(self._waiting))
            longest_silent._refuse(503, "unavailable", "The server has too many connections. Try again shortly.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        # The count starts again whenever the parser finishes the headers or passes on part of a body.
        while self._header_bytes + len(data) > limits.HEADER_BYTES:
            room = limits.HEADER_BYTES - self._header_bytes
            self._header_bytes += room
            super().data_received(data[:room])
            data = data[room:]
            if self.transport.is_closing():
                return None
            if self._header_bytes == limits.HEADER_BYTES:
                message = f"The request's address and headers are over the limit of {limits.HEADER_BYTES:,} bytes."
                return self._refuse(431, "headers_too_large", message)
        self._header_bytes += len(data)
        super().data_received(data)
        if self in self._waiting and not self._deadline:  # uvicorn's own time-out ends at the first byte
            self._expect_headers()
        return None

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        self._stop_waiting()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not (self.pipeline or self.transport.is_closing()):
            self._waiting[self] = None
        super().on_response_complete()

    def _expect_headers(self) -> None:
        message = f"The request's headers did not arrive within {limits.HEADER_SECONDS} s."
        self._deadline = self.loop.call_later(limits.HEADER_SECONDS, self._refuse, 408, "timeout", message)

    def _stop_waiting(self) -> None:
        self._waiting.pop(self, None)
        if self._deadline:
            self._deadline.cancel()
            self._deadline = None

    def _refuse(self, status: int, code: str, message: str) -> None:
        self._stop_waiting()
        self.connections.discard(self)
        if not self.transport.is_closing() and (self.cycle is None or self.cycle.response_complete):
            body = orjson.dumps({"error": {"code": code, "message": message}})
            head = f"HTTP/1.1 {status} \r\ncontent-type: application/json\r\ncontent-length: {len(body)}\r\n"
            self.transport.write(f"{head}retry-after: 1\r\nconnection: close\r\n\r\n".encode() + body)
        self.transport.close()
