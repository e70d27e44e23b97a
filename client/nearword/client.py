"""Datasets, jobs and models on one server."""

import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any, Self
from urllib.parse import quote, urlencode

from nearword.datasets import is_dataset_id, with_dataset_ids
from nearword.errors import InvalidRequest, JobFailed, ServerUnavailable
from nearword.model import Model
from nearword.progress import Bar
from nearword.records import Dataset, Job, ModelInfo
from nearword.transport import Transport, given
from nearword.uploads import Data, Pieces, as_upload

DEFAULT_URL = "http://127.0.0.1:8000"
_RECONNECT_SECONDS = 120  # a job outlives a restart of the server, so waiting for it does too


def _path(kind: str, item: Dataset | Job | str) -> str:
    return f"/v1/{kind}/{quote(item if isinstance(item, str) else item.id, safe='')}"


class Client:
    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        progress: bool | None = None,
        timeout: float = 600,
        retries: int = 4,
    ) -> None:
        """`url` and `api_key` default to NEARWORD_URL and NEARWORD_API_KEY.

        Progress bars show on a terminal or in a notebook, unless `progress` says otherwise.
        """
        url = url or os.environ.get("NEARWORD_URL") or DEFAULT_URL
        self.transport = Transport(url, api_key or os.environ.get("NEARWORD_API_KEY"), timeout, retries)
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.transport.http.close()

    # Making models

    def train(self, /, data: Data | Mapping[str, Data], model: str, type: str | None = None, **spec: Any) -> Model:
        """Upload the data, train on it, and wait. The model is pinned to the new version.

        `type` defaults to skipgram, or to bilingual for data such as {"en": ..., "de": ...}.
        """
        if isinstance(data, Mapping):
            if len(data) != 2 or type not in (None, "bilingual"):
                raise InvalidRequest("A dict gives the data of two languages. For a table, give a list of rows.")
            return self._model_from(type=type or "bilingual", model=model, datasets=data, **spec)
        return self._model_from(type=type or "skipgram", model=model, dataset=data, **spec)

    def import_vectors(self, /, data: Data, model: str, **spec: Any) -> Model:
        """From a word2vec, GloVe, fastText or .npz file, a table, a dict, or gensim's KeyedVectors."""
        if isinstance(data, Mapping):
            data = ({"word": word, "vector": vector} for word, vector in data.items())
        return self.train(data, model, "import", **spec)

    def align(
        self, /, models: Mapping[str, Model | str], model: str, dictionary: Data | None = None, **spec: Any
    ) -> Model:
        """Rotate the first language's model onto the second's."""
        return self._model_from(type="align", model=model, models=models, dictionary=dictionary, **spec)

    def tune(self, /, spec: Mapping[str, Any], objective: Mapping[str, Any], **options: Any) -> Model:
        """Search for the best settings. `client.job(model.info().job).result` reports every trial."""
        return self._model_from(type="tune", spec=spec, objective=objective, **options)

    def _model_from(self, **spec: Any) -> Model:
        return Model(self, self.run(**spec)["model"])

    # Jobs

    def submit(self, /, *, idempotency_key: str | None = None, **spec: Any) -> Job:
        """Start a job. Wherever the spec takes a dataset, it also takes data to upload."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        body = self._with_uploads(spec, can_upload=not idempotency_key)
        return Job.parse(self.transport.post("/v1/jobs", body, headers).json())

    def run(self, /, **spec: Any) -> dict[str, Any]:
        """Submit a job, wait for it, and return its result."""
        return self.wait(self.submit(**spec)).result or {}

    def _with_uploads(self, spec: Mapping[str, Any], can_upload: bool) -> dict[str, Any]:
        """Upload the spec's data, once the server has found no fault with the rest of it."""
        readings: list[dict[str, Any]] = []
        uploaded: dict[Any, Dataset] = {}

        def stand_in(data: Data, reading: dict[str, Any], cells: bool) -> str:
            readings.append(reading)
            return "unsent"

        def upload(data: Data, reading: dict[str, Any], cells: bool) -> str:
            same = os.fspath(data) if isinstance(data, str | os.PathLike) else id(data)
            uploaded[same] = uploaded.get(same) or self.upload(data, cells=cells, **reading)
            return uploaded[same].id

        without_data = with_dataset_ids(spec, stand_in)
        if not readings:
            return without_data
        if not can_upload:  # a second upload would make it another spec
            raise InvalidRequest("With `idempotency_key`, upload the data first and pass the dataset.")
        self.transport.post(f"/v1/jobs/check?{urlencode(given(readings[0]))}", without_data)
        return with_dataset_ids(spec, upload)

    def events(self, job: Job | str) -> Iterator[Job]:
        """The job, each time that it changes, until it ends."""
        heard_at = None
        while True:
            try:
                with self.transport.stream("GET", _path("jobs", job) + "/events") as response:
                    for line in _lines(response.iter_bytes()):
                        heard_at = time.monotonic()
                        if line.startswith(b"data:"):
                            yield (state := Job.parse(json.loads(line[5:])))
                            if state.finished:
                                return
            except ServerUnavailable:
                heard_at = heard_at or time.monotonic()
                if time.monotonic() - heard_at > _RECONNECT_SECONDS:
                    raise
            time.sleep(0.5)

    def wait(self, job: Job | str) -> Job:
        """Raises JobFailed unless it succeeds."""
        with Bar(self._progress) as bar:
            for state in self.events(job):
                bar.draw(state.stage or state.state, state.progress, _last_epoch(state))
        if state.state != "succeeded":
            error = state.error or {"code": "cancelled", "message": f"Job {state.id} was cancelled."}
            raise JobFailed(error["message"], error["code"], {**error, "job": state.id})
        return state

    def job(self, job: Job | str) -> Job:
        return Job.parse(self.transport.get(_path("jobs", job)))

    def jobs(self, state: str | None = None, limit: int | None = None) -> list[Job]:
        """Newest first."""
        return list(map(Job.parse, islice(self.transport.pages("/v1/jobs", state=state), limit)))

    def cancel(self, job: Job | str) -> Job:
        return Job.parse(self.transport.request("POST", _path("jobs", job) + "/cancel").json())

    # Datasets

    def upload(
        self,
        data: Data,
        name: str | None = None,
        *,
        format: str | None = None,
        encoding: str | None = None,
        document: str | None = None,
        delimiter: str | None = None,
        member: str | None = None,
        tokenizer: str | None = None,
        cells: bool = False,
    ) -> Dataset:
        """With `cells`, rows that are lists are those of a table, such as (text, label), and not tokens."""
        with as_upload(data, cells) as upload, Bar(self._progress) as bar:
            query = {
                "name": name or upload.name,
                "format": format or upload.format,
                "encoding": encoding,
                "document": document,
                "delimiter": delimiter,
                "member": member,
                "tokenizer": tokenizer or upload.tokenizer,
            }
            response = self.transport.request(
                "POST",
                "/v1/datasets",
                repeatable=False,
                params=given(query),
                content=Pieces(upload, bar),
                headers={"Content-Length": str(upload.size)},
            )
        return Dataset.parse(response.json())

    @staticmethod
    def is_dataset_id(text: str) -> bool:
        """Any other string is taken for a path."""
        return is_dataset_id(text)

    def datasets(self) -> list[Dataset]:
        return list(map(Dataset.parse, self.transport.pages("/v1/datasets")))

    def preview(self, /, dataset: Dataset | str, **options: Any) -> dict[str, Any]:
        """How a job would read the first rows, given fields such as `text_column` and `tokenizer`."""
        return dict(self.transport.get(_path("datasets", dataset) + "/preview", **options))

    def delete_dataset(self, dataset: Dataset | str) -> None:
        self.transport.request("DELETE", _path("datasets", dataset), repeatable=False)

    # Models

    def model(self, ref: str) -> Model:
        """`wiki` follows the live version, `wiki@latest` the newest; `wiki@2` never changes."""
        return Model(self, ref)

    def models(self, name: str | None = None) -> list[ModelInfo]:
        return list(map(ModelInfo.parse, self.transport.pages("/v1/models", name=name)))


def _lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """httpx's own also splits at U+2028 and U+0085, which users' text may hold."""
    rest = b""
    for piece in pieces:
        *whole, rest = (rest + piece).split(b"\n")
        yield from whole


def _last_epoch(job: Job) -> str:
    if not job.history:
        return ""
    last = job.history[-1]
    return f"epoch {last['epoch']}, loss {last['loss']:.4f}, {last['words_per_second'] / 1e6:.1f}M words/s"
