"""A model that this process answers for, from an archive, by the code that a server runs."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NoReturn, Self

from pydantic import ValidationError

from nearword.answers import Fields, merged
from nearword.client.backend import Backend, Download
from nearword.client.blocking import Awaited
from nearword.client.values import as_json
from nearword.errors import Conflict, InvalidRequest
from nearword.formats import archive, exports
from nearword.models.queries import comparison
from nearword.models.queries.requests import ExportRequest, InLanguage
from nearword.models.queries.routes import QUERIES
from nearword.validation import Strict, as_error


class InProcessBackend:
    def __init__(self, path: Path, expected_digest: str | None = None) -> None:
        self.path = path.expanduser().absolute()
        self._model, self._version, self._digest = archive.read(self.path, path.name)
        if expected_digest not in (None, self._digest):
            raise Conflict(f"{self.path} holds another model than when this one was pickled. Put that file back.")
        self.ref = self._model.ref

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._digest)

    def pinned(self, ref: str) -> Self:
        return self

    def ref_on(self, server: str | None) -> NoReturn:
        raise InvalidRequest(
            f"{self.ref} was loaded from a file, so the server does not have it. Import the file with "
            "`import_vectors`, and give the model that this returns.",
            "model_elsewhere",
        )

    async def ask(self, route: str, fields: Fields) -> Fields:
        query = QUERIES[route]
        answer = merged(query.answer(self._model, _validated(query.request, fields)))
        answer["model"] = self.ref
        return answer

    async def info(self) -> Fields:
        described = self._model.manifest.summary() | self._version.model_dump()
        return deepcopy(described) | {"live": False, "bytes": self._model.bytes}

    async def compare(self, other: str | Backend, fields: Fields) -> Any:
        if not isinstance(other, InProcessBackend):
            raise InvalidRequest("A loaded model is compared with another loaded one. Give `nearword.load(path)`.")
        found = comparison.compare(self._model, other._model, _validated(InLanguage, fields).language)
        sides = (self, other)
        # Two servers may have given their models the same ref.
        names = [str(side.path) if self.ref == other.ref else side.ref for side in sides]
        evaluations = {name: side._version.model_dump()["evaluations"] for name, side in zip(names, sides, strict=True)}
        return found | {"model": names[0], "other": names[1], "evaluations": evaluations}

    @asynccontextmanager
    async def export(self, fields: Fields) -> AsyncIterator[Download]:
        file = exports.export(self._model, lambda: self._version, _validated(ExportRequest, fields))
        yield Download(file.file_name, Awaited(file.pieces), file.note)

    def apply(self, fields: Fields) -> NoReturn:
        raise self._needs_server()

    async def evaluate(self, fields: Fields) -> NoReturn:
        raise self._needs_server()

    async def promote(self) -> NoReturn:
        raise self._needs_server()

    async def delete(self) -> NoReturn:
        raise self._needs_server()

    def _needs_server(self) -> InvalidRequest:
        return InvalidRequest(
            f"That takes a server, and {self.ref} was loaded from a file. Import the file with `import_vectors`, "
            "on any server or in `nearword.local(folder)`.",
            "needs_server",
        )


def _validated[Request: Strict](kind: type[Request], fields: Fields) -> Request:
    try:
        return kind.model_validate(fields)
    except ValidationError:
        pass  # some values, such as NumPy's, are only valid as the JSON that a server would get
    try:
        return kind.model_validate(json.loads(as_json(fields)))
    except ValidationError as error:
        raise as_error(error.errors()) from None
