"""What the routes of one API process share."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from fastapi import Depends, Path, Request
from sqlalchemy.orm import Session

from app.api.job_watcher import JobWatcher
from app.api.open_models import OpenModels
from app.catalog.database import Database
from app.settings import Settings
from app.storage import Storage
from nearword.errors import ServerUnavailable
from nearword.models.model import MappedModel

_DATABASE_SECONDS = 3  # with a wait for a connection and an attempt at a new one, a 503 comes within 10 s


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings, _DATABASE_SECONDS)
        self.storage = Storage(settings)
        self.models = OpenModels(self.database, self.storage, settings.open_models)
        self.job_watcher = JobWatcher(self.database)

    async def read[Result](self, query: Callable[[Session], Result]) -> Result:
        """Read the catalog in a thread."""

        def run() -> Result:
            with self.database.read() as session:
                return query(session)

        return await asyncio.to_thread(run)

    def record_deletion[Result](self, change: Callable[[Session], Result]) -> Result:
        """Write to the catalog, on the space that was held back if the disk is full."""
        if self.storage.is_full():
            self.storage.reserve.release()
        with self.database.write() as session:
            return change(session)

    def remove_files(self, key: str) -> None:
        with suppress(ServerUnavailable):  # a worker then removes them later
            self.storage.delete(key)
        self.storage.reserve.refill()


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


ServiceDependency = Annotated[Service, Depends(_service)]
Ref = Annotated[str, Path(description="`wiki` for the live version, `wiki@2` or `wiki@latest`", examples=["demo"])]


async def _model(service: ServiceDependency, ref: Ref) -> MappedModel:
    return await service.models.get(ref)


OpenModel = Annotated[MappedModel, Depends(_model)]
