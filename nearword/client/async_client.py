"""The client for asyncio programs. The blocking client runs this same code."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, Self, Unpack

from nearword.client.async_model import AsyncModel
from nearword.client.connections import AsyncConnection, Connection
from nearword.client.data import Data, ModelRef
from nearword.client.jobs import JobCalls
from nearword.client.records import ModelInfo
from nearword.client.remote import RemoteBackend
from nearword.client.settings import (
    AlignSettings,
    CompressSettings,
    EvaluationFields,
    ImportSettings,
    TrainingFields,
    TrainingSettings,
    TrainingType,
    TuneSettings,
)
from nearword.client.transport import Transport
from nearword.errors import InvalidRequest


class AsyncClient(JobCalls):
    """Datasets, jobs and models on one server, to be awaited."""

    _connect: ClassVar[Callable[..., Connection]] = AsyncConnection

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
        super().__init__(Transport(type(self)._connect, url, api_key, timeout, retries), progress)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the connections."""
        await self.transport.connection.close()

    def model(self, ref: str) -> AsyncModel:
        """Name a model. `wiki` follows the live version, `wiki@latest` the newest; `wiki@2` never changes."""
        return AsyncModel(RemoteBackend(self, ref))

    async def models(self, name: str | None = None) -> list[ModelInfo]:
        """List the versions, of all models or of one, newest first."""
        return list(map(ModelInfo.parse, await self.transport.collect("/v1/models", name=name)))

    async def train(
        self,
        /,
        data: Data | Mapping[str, Data],
        model: str,
        type: TrainingType | Literal["import"] | None = None,
        **settings: Unpack[TrainingSettings],
    ) -> AsyncModel:
        """Upload the data, train on it, and wait. The model is pinned to the new version.

        `type` defaults to skipgram, or to bilingual for data such as {"en": ..., "de": ...}.
        """
        if not isinstance(data, Mapping):
            return await self._make(type=type or "skipgram", model=model, dataset=data, **settings)
        if len(data) != 2 or type not in (None, "bilingual"):
            raise InvalidRequest("A dict gives the data of two languages. For a table, give a list of rows.")
        return await self._make(type="bilingual", model=model, datasets=data, **settings)

    async def import_vectors(self, /, data: Data, model: str, **settings: Unpack[ImportSettings]) -> AsyncModel:
        """Import a nearword archive, a word2vec, GloVe, fastText or .npz file, a table, a dict, or gensim's vectors.

        It also takes a model2vec or sentence-transformers static model: its folder, or its name on Hugging Face.
        """
        if isinstance(data, Mapping):
            data = ({"word": word, "vector": vector} for word, vector in data.items())
        return await self._make(type="import", model=model, dataset=data, **settings)

    async def align(
        self,
        /,
        models: Mapping[str, ModelRef],
        model: str,
        dictionary: Data | None = None,
        **settings: Unpack[AlignSettings],
    ) -> AsyncModel:
        """Rotate the first language's model onto the second's."""
        return await self._make(type="align", model=model, models=models, dictionary=dictionary, **settings)

    async def compress(self, /, source: ModelRef, model: str, **settings: Unpack[CompressSettings]) -> AsyncModel:
        """Make a smaller version of a model. `client.job(model.info().job).result` says how far its answers moved."""
        return await self._make(type="compress", model=model, source=source, **settings)

    async def tune(
        self, /, spec: TrainingFields, objective: EvaluationFields, **settings: Unpack[TuneSettings]
    ) -> AsyncModel:
        """Search for the best settings. `client.job(model.info().job).result` reports every trial."""
        return await self._make(type="tune", spec=spec, objective=objective, **settings)

    async def _make(self, /, **spec: Any) -> AsyncModel:
        return self.model((await self.run(**spec))["model"])
