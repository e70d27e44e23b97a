"""The blocking client: each of AsyncClient's methods, run to its end."""

from collections.abc import Awaitable, Callable, Iterator
from functools import wraps
from typing import Any, Concatenate, Self

from nearword.client.async_client import AsyncClient
from nearword.client.async_model import AsyncModel
from nearword.client.blocking import blocking, finish
from nearword.client.connections import BlockingConnection
from nearword.client.model import Model
from nearword.client.records import Job


class _BlockingCalls(AsyncClient):
    _connect = BlockingConnection


def _giving_model[**Arguments](
    method: Callable[Concatenate[Any, Arguments], Awaitable[AsyncModel]],
) -> Callable[Concatenate[Any, Arguments], Model]:
    @wraps(method)
    def call(self: Any, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Model:
        return Model(blocking(method)(self, *arguments, **options))

    return call


class Client:
    """Datasets, jobs and models on one server."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool | None = None,
        timeout: float = 600,
        retries: int = 4,
    ) -> None:
        """Name a server. `url` and `api_key` default to NEARWORD_URL and NEARWORD_API_KEY.

        Progress bars show on a terminal or in a notebook, unless `progress` says otherwise.
        """
        self._calls = _BlockingCalls(url, api_key, progress=progress, timeout=timeout, retries=retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connections."""
        finish(self._calls.close())

    def model(self, ref: str) -> Model:
        """Name a model. `wiki` follows the live version, `wiki@latest` the newest; `wiki@2` never changes."""
        return Model(self._calls.model(ref))

    def events(self, job: Job | str) -> Iterator[Job]:
        """Yield the job each time that it changes, until it ends."""
        states = self._calls.events(job)
        try:
            while state := finish(anext(states, None)):
                yield state
        finally:
            finish(states.aclose())

    train = _giving_model(AsyncClient.train)
    import_vectors = _giving_model(AsyncClient.import_vectors)
    align = _giving_model(AsyncClient.align)
    compress = _giving_model(AsyncClient.compress)
    tune = _giving_model(AsyncClient.tune)
    models = blocking(AsyncClient.models)
    submit = blocking(AsyncClient.submit)
    run = blocking(AsyncClient.run)
    wait = blocking(AsyncClient.wait)
    job = blocking(AsyncClient.job)
    jobs = blocking(AsyncClient.jobs)
    cancel = blocking(AsyncClient.cancel)
    upload = blocking(AsyncClient.upload)
    datasets = blocking(AsyncClient.datasets)
    preview = blocking(AsyncClient.preview)
    download = blocking(AsyncClient.download)
    delete_dataset = blocking(AsyncClient.delete_dataset)
