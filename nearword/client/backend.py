"""What a model's methods need of whatever answers them: a server, or this process."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from typing import Any, NamedTuple, Protocol, Self

from nearword.answers import Fields


class Download(NamedTuple):
    file_name: str
    pieces: AsyncIterator[bytes]
    note: str  # on what it leaves out


class Backend(Protocol):
    ref: str

    def pinned(self, ref: str) -> Self:
        """Keep to the version that gave an answer."""

    def ref_on(self, server: str | None) -> str:
        """Name the model in a request to a server. Anywhere but on its own, its ref would mean another model."""

    async def ask(self, route: str, fields: Fields) -> Fields:
        """Put a query, such as "POST predict"."""

    async def info(self) -> Fields: ...

    async def compare(self, other: str | Backend, fields: Fields) -> Any: ...

    def export(self, fields: Fields) -> AbstractAsyncContextManager[Download]: ...

    def apply(self, fields: Fields) -> AbstractAsyncContextManager[Download]: ...

    async def evaluate(self, fields: Fields) -> Any: ...

    async def promote(self) -> Fields: ...

    async def delete(self) -> None: ...
