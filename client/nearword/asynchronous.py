"""The client for asyncio programs. Each call runs the ordinary client in a thread, over shared connections."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from nearword.client import Client
from nearword.model import Model
from nearword.records import Job

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_CONCURRENT_CALLS = 64


def _awaitable(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, Result]]:
    @wraps(method)
    async def call(self: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        work = partial(method, self.sync, *arguments, **options)
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    return call


def _giving_model(
    method: Callable[Concatenate[Any, Arguments], Model],
) -> Callable[Concatenate[Any, Arguments], Coroutine[Any, Any, "AsyncModel"]]:
    @wraps(method)
    async def call(self: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> "AsyncModel":
        return AsyncModel(await _awaitable(method)(self, *arguments, **options), self._threads)

    return call


class AsyncModel:
    def __init__(self, model: Model, threads: ThreadPoolExecutor) -> None:
        self.sync, self.ref, self._threads = model, model.ref, threads

    info = _awaitable(Model.info)
    promote = _awaitable(Model.promote)
    delete = _awaitable(Model.delete)
    evaluate = _awaitable(Model.evaluate)
    compare = _awaitable(Model.compare)
    export = _awaitable(Model.export)
    vocabulary = _awaitable(Model.vocabulary)
    vectors = _awaitable(Model.vectors)
    similarity = _awaitable(Model.similarity)
    similarities = _awaitable(Model.similarities)
    neighbors = _awaitable(Model.neighbors)
    neighbors_batch = _awaitable(Model.neighbors_batch)
    odd_one_out = _awaitable(Model.odd_one_out)
    axis = _awaitable(Model.axis)
    contexts = _awaitable(Model.contexts)
    map = _awaitable(Model.map)
    tokenize = _awaitable(Model.tokenize)
    embed = _awaitable(Model.embed)
    embed_with_coverage = _awaitable(Model.embed_with_coverage)
    predict = _awaitable(Model.predict)
    score = _awaitable(Model.score)


class AsyncClient:
    def __init__(self, url: str | None = None, api_key: str | None = None, **options: Any) -> None:
        self.sync = Client(url, api_key, **options)
        self._threads = ThreadPoolExecutor(_CONCURRENT_CALLS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self.sync.close()
        self._threads.shutdown(wait=False)

    def model(self, ref: str) -> AsyncModel:
        return AsyncModel(self.sync.model(ref), self._threads)

    async def events(self, job: Job | str) -> AsyncIterator[Job]:
        states, loop = self.sync.events(job), asyncio.get_running_loop()
        while state := await loop.run_in_executor(self._threads, next, states, None):
            yield state

    train = _giving_model(Client.train)
    import_vectors = _giving_model(Client.import_vectors)
    align = _giving_model(Client.align)
    tune = _giving_model(Client.tune)
    submit = _awaitable(Client.submit)
    run = _awaitable(Client.run)
    wait = _awaitable(Client.wait)
    job = _awaitable(Client.job)
    jobs = _awaitable(Client.jobs)
    cancel = _awaitable(Client.cancel)
    upload = _awaitable(Client.upload)
    datasets = _awaitable(Client.datasets)
    preview = _awaitable(Client.preview)
    delete_dataset = _awaitable(Client.delete_dataset)
    models = _awaitable(Client.models)
