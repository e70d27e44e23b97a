"""The routers and the gate, put together."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from multiprocessing.process import BaseProcess
from typing import Any

import anyio.to_thread
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app import logs
from app.api import (
    datasets,
    explorer,
    exports,
    inspection,
    items,
    jobs,
    labels,
    models,
    neighbors,
    openai,
    operations,
    search,
    texts,
    words,
)
from app.api.access import PUBLIC_PATHS, Access
from app.api.admission import THREADS, Turns
from app.api.errors import add_error_handlers
from app.api.gate import Gate
from app.api.hot_route import HotRoute
from app.api.metrics import Metrics
from app.api.service import Service
from app.catalog import queue
from app.settings import Settings

RESOURCE_ROUTERS = [datasets.router, jobs.router, models.router, operations.router]
# Their POST routes change nothing, so a read-only key may call them.
QUERY_ROUTERS = [
    search.router,
    items.router,
    neighbors.router,
    words.router,
    texts.router,
    labels.router,
    openai.router,
    exports.router,
    inspection.router,
]


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
    gc.freeze()  # or every full collection, during some request, would walk all the imported code
    gc.set_threshold(50_000)  # large answers are tens of thousands of dicts, none of them garbage
    sys.setswitchinterval(0.0005)  # a light request takes the GIL from a heavy one a hundred times, and waits each time
    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_with, args=(supervisor,), daemon=True).start()
    closing = asyncio.create_task(service.models.close_idle_forever())
    asyncio.get_running_loop().call_later(0.2, lambda: _warm(service))
    yield
    closing.cancel()


def _stop_with(supervisor: BaseProcess) -> None:
    """Stop this process when its supervisor ends.

    One of several API processes would otherwise hold the port after `nearword serve` is killed.
    """
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)


def _warm(service: Service) -> None:
    """Import, once the server is ready, what the first submission would otherwise wait for."""
    asyncio.get_running_loop().run_in_executor(None, queue.client, service.database.engine)


def _declare_keys(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, methods in schema["paths"].items():
            for operation in methods.values():
                operation["security"] = [] if PUBLIC_PATHS.fullmatch(path) else [{"key": []}, {}]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]


def create_app(settings: Settings | None = None) -> Gate:
    logs.configure()
    service = Service(settings or Settings())
    app = FastAPIOffline(
        title="nearword",
        summary="Train word embeddings, and query their vectors and neighbours.",
        version=version("nearword"),
        lifespan=_lifespan,
        redoc_url=None,
        static_url="/static/docs",
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.state.metrics = Metrics(service)
    app.state.turns = Turns()
    for router in RESOURCE_ROUTERS + QUERY_ROUTERS:
        app.include_router(router)
    explorer.mount(app)
    add_error_handlers(app)
    _declare_keys(app)
    query_paths = [getattr(route, "path", "") for router in QUERY_ROUTERS for route in router.routes]
    access = Access(service.database, service.settings, query_paths)
    return Gate(app, HotRoute(service.models), access, app.state.metrics, service.settings)
