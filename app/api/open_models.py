"""From a ref to an open model, through a bounded cache."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from app.api.catalog_cache import CatalogCache
from app.catalog import models
from app.catalog.database import CACHE_SECONDS, Database
from app.errors import Damaged
from app.logs import log, log_exception
from app.storage import Storage
from app.stored_models import StoredModel
from nearword.errors import ServerUnavailable
from nearword.models.model import MappedModel

_IDLE_SECONDS = 600  # then a model is closed, which lets the disk free a deleted one
_OPENED_AT_ONCE = 64


class OpenModels:
    def __init__(self, database: Database, storage: Storage, capacity: int) -> None:
        self._database = database
        self._storage = storage
        self._capacity = capacity
        self._versions = CatalogCache(self._resolve)
        self._threads = ThreadPoolExecutor(_OPENED_AT_ONCE)  # its own, since they may all wait for a bucket
        self._rebuilding = threading.Lock()
        # By pinned ref.
        self._open: dict[str, StoredModel] = {}
        self._opening: dict[str, asyncio.Task[StoredModel]] = {}
        self._used_at: dict[str, float] = {}

    def _resolve(self, ref: str) -> tuple[str, str]:
        with self._database.read() as session:
            version = models.resolve(session, ref)
            return version.ref, version.key

    async def get(self, ref: str) -> MappedModel:
        # `@latest` is read anew each time, so that a job which promotes nothing has no cache to wait out.
        max_age = 0 if ref.endswith("@latest") else CACHE_SECONDS
        try:
            pinned, key = await self._versions.get(ref, max_age, has_fallback=ref in self._open)
        except ServerUnavailable:
            if model := self._unchanged(ref):  # a pinned ref never comes to mean another model
                return model
            raise
        if model := self._unchanged(pinned):
            return model
        if pinned not in self._opening:
            self._opening[pinned] = asyncio.create_task(self._open_now(pinned, key))
        try:
            return await asyncio.shield(self._opening[pinned])
        except Damaged:
            if (await self._versions.get(ref, 0))[0] == pinned:
                raise
            return await self.get(ref)  # it was replaced and deleted while it was being fetched

    def _unchanged(self, pinned: str) -> MappedModel | None:
        if not (model := self._open.get(pinned)):
            return None
        if model.has_changed():
            self.close(pinned)
            return None
        self._used_at[pinned] = time.monotonic()
        return model

    async def _open_now(self, pinned: str, key: str) -> StoredModel:
        try:
            model = await asyncio.get_running_loop().run_in_executor(self._threads, self._load, pinned, key)
        finally:
            del self._opening[pinned]
        # Only now, so that models which fail to open push out none that are open.
        self._open[pinned] = model
        self._used_at[pinned] = time.monotonic()
        if len(self._open) > self._capacity:
            self.close(min(self._used_at, key=self._used_at.__getitem__))
        return model

    def _load(self, ref: str, key: str) -> StoredModel:
        try:
            model = StoredModel(self._storage, key, ref)
        except OSError as error:
            raise ServerUnavailable(f"The files of {ref} cannot be read from storage. Try again shortly.") from error
        if model.needs_indexes:
            threading.Thread(target=self._rebuild, args=(model,), daemon=True).start()
        return model

    def _rebuild(self, model: StoredModel) -> None:
        log("index damaged; searching exactly until it is rebuilt", model=model.ref)
        try:
            with self._rebuilding:
                model.rebuild_indexes()
            log("index rebuilt", model=model.ref)
        except Exception:
            log_exception("index not rebuilt", model=model.ref)

    def close(self, pinned: str) -> None:
        """Forget an open model. Requests that hold the model finish with it."""
        self._open.pop(pinned, None)
        self._used_at.pop(pinned, None)

    async def close_idle_forever(self) -> None:
        while True:
            await asyncio.sleep(_IDLE_SECONDS / 10)
            for pinned, used_at in list(self._used_at.items()):
                if time.monotonic() - used_at > _IDLE_SECONDS:
                    self.close(pinned)
