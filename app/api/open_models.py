"""From a ref to an open model, through a bounded cache."""

import asyncio
import time

from app.api.leases import Leases
from app.catalog import models
from app.catalog.database import LEASE_SECONDS, Database
from app.embeddings.model import Model
from app.errors import Unavailable
from app.storage import Storage

_IDLE_SECONDS = 600  # then a model is closed, which lets the disk free a deleted one


class OpenModels:
    def __init__(self, database: Database, storage: Storage, capacity: int) -> None:
        self._database, self._storage, self._capacity = database, storage, capacity
        self._versions = Leases(self._resolve)
        self._open: dict[str, asyncio.Future[Model]] = {}  # by pinned ref
        self._used_at: dict[str, float] = {}

    def _resolve(self, ref: str) -> tuple[str, str]:
        with self._database.read() as session:
            version = models.resolve(session, ref)
            return version.ref, version.key

    def _load(self, ref: str, key: str) -> Model:
        try:
            return Model(self._storage.local(key), ref)
        except OSError as error:
            raise Unavailable(f"The files of {ref} cannot be read from storage. Try again shortly.") from error

    async def get(self, ref: str) -> Model:
        # `@latest` is read anew each time, so that a job which promotes nothing has no lease to wait out.
        pinned, key = await self._versions.get(ref, 0 if ref.endswith("@latest") else LEASE_SECONDS)
        self._used_at[pinned] = time.monotonic()
        if (opening := self._open.get(pinned)) is None:
            opening = self._open[pinned] = asyncio.ensure_future(asyncio.to_thread(self._load, pinned, key))
            if len(self._open) > self._capacity:
                self.close(min(self._used_at, key=self._used_at.__getitem__))
        try:
            return opening.result() if opening.done() else await asyncio.shield(opening)
        except Exception:
            self.close(pinned)
            if (await self._versions.get(ref))[0] == pinned:
                raise
            return await self.get(ref)  # it was replaced and deleted while it was being fetched

    def close(self, pinned: str) -> None:
        """Requests that hold the model finish with it."""
        self._open.pop(pinned, None)
        self._used_at.pop(pinned, None)

    async def close_idle_forever(self) -> None:
        while True:
            await asyncio.sleep(_IDLE_SECONDS / 10)
            for pinned, used_at in list(self._used_at.items()):
                if time.monotonic() - used_at > _IDLE_SECONDS:
                    self.close(pinned)
