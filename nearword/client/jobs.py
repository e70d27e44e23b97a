"""Datasets and jobs on one server."""

import json
import os
import time
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import ExitStack, aclosing, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack
from urllib.parse import quote, urlencode

from nearword.client import export_files
from nearword.client.backend import Download
from nearword.client.data import Data
from nearword.client.datasets import Unsent, with_dataset_ids
from nearword.client.hub import download, hub_name
from nearword.client.progress import progress_bar
from nearword.client.records import Dataset, Job
from nearword.client.results import JobResult, Preview
from nearword.client.settings import JobFields, PreviewOptions, UploadOptions
from nearword.client.transport import Transport
from nearword.client.uploads import Pieces, as_upload
from nearword.client.values import given
from nearword.errors import InvalidRequest, JobFailed, ServerUnavailable
from nearword.options import JobState

_RECONNECT_SECONDS = 120  # a job outlives a restart of the server, so waiting for it does too
_JOB_BAR = "{desc:<10} {bar} {percentage:3.0f}%{postfix}"


def _path(kind: str, item: Dataset | Job | str) -> str:
    return f"/v1/{kind}/{quote(item if isinstance(item, str) else item.id, safe='')}"


@asynccontextmanager
async def dataset_content(transport: Transport, dataset: Dataset | str, file_name: str) -> AsyncIterator[Download]:
    async with transport.stream("GET", _path("datasets", dataset) + "/content") as response:
        yield Download(file_name, transport.connection.pieces(response), "")


class JobCalls:
    """The part of a client that needs no model."""

    def __init__(self, transport: Transport, progress: bool | None) -> None:
        self.transport = transport
        self._progress = progress

    async def submit(self, /, *, idempotency_key: str | None = None, **spec: Unpack[JobFields]) -> Job:
        """Start a job. Wherever the spec takes a dataset, it also takes data to upload."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        body = await self._with_uploads(spec, can_upload=not idempotency_key)
        return Job.parse(json.loads(await self.transport.post("/v1/jobs", body, headers)))

    async def run(self, /, *, idempotency_key: str | None = None, **spec: Unpack[JobFields]) -> JobResult:
        """Submit a job, wait for it, and return its result."""
        job = await self.wait(await self.submit(idempotency_key=idempotency_key, **spec))
        assert job.result is not None
        return job.result

    async def _with_uploads(self, spec: Mapping[str, Any], can_upload: bool) -> dict[str, Any]:
        """Upload the spec's data, once the server has found no fault with the rest of it."""
        unsent: dict[str | int, Unsent] = {}

        def stand_in(data: Unsent) -> str:
            unsent.setdefault(data.identity, data)
            return f"unsent-{list(unsent).index(data.identity)}"

        without_data = with_dataset_ids(spec, stand_in)
        if not unsent:
            return without_data
        if not can_upload:  # a second upload would make it another spec
            raise InvalidRequest("With `idempotency_key`, upload the data first and pass the dataset.")
        first = next(iter(unsent.values()))
        await self.transport.post(f"/v1/jobs/check?{urlencode(given(first.reading))}", without_data)
        if spec["type"] == "import" and (name := hub_name(first.data)):
            with TemporaryDirectory() as folder:
                await self.transport.connection.offload(lambda: download(name, Path(folder)))
                return without_data | {"dataset": (await self.upload(folder, name, **first.reading)).id}
        uploaded = {key: await self.upload(u.data, cells=u.cells, **u.reading) for key, u in unsent.items()}
        return with_dataset_ids(spec, lambda data: uploaded[data.identity].id)

    async def events(self, job: Job | str) -> AsyncGenerator[Job]:
        """Yield the job each time that it changes, until it ends."""
        connection = self.transport.connection
        heard_at = None
        while True:
            try:
                async with self.transport.stream("GET", _path("jobs", job) + "/events") as response:
                    rest = b""
                    async for piece in connection.pieces(response):
                        heard_at = time.monotonic()
                        # httpx's own lines also end at U+2028 and U+0085, which users' text may hold.
                        *lines, rest = (rest + piece).split(b"\n")
                        for state in (Job.parse(json.loads(line[5:])) for line in lines if line.startswith(b"data:")):
                            yield state
                            if state.finished:
                                return
            except ServerUnavailable:
                heard_at = heard_at or time.monotonic()
                if time.monotonic() - heard_at > _RECONNECT_SECONDS:
                    raise
            await connection.sleep(0.5)

    async def wait(self, job: Job | str) -> Job:
        """Follow a job to its end. Raises JobFailed unless it succeeds."""
        with progress_bar(self._progress, total=1, bar_format=_JOB_BAR) as bar:
            async with aclosing(self.events(job)) as states:
                async for state in states:
                    bar.set_description_str(state.stage or state.state, refresh=False)
                    bar.set_postfix_str(_last_epoch(state), refresh=False)
                    bar.update(state.progress - bar.n)
        if state.state != "succeeded":
            error = state.error or {"code": "cancelled", "message": f"Job {state.id} was cancelled."}
            raise JobFailed(error["message"], error["code"], **error | {"job": state.id})
        return state

    async def job(self, job: Job | str) -> Job:
        """Fetch a job as it is now."""
        return Job.parse(await self.transport.get(_path("jobs", job)))

    async def jobs(self, state: JobState | None = None, limit: int | None = None) -> list[Job]:
        """List the jobs, newest first."""
        return list(map(Job.parse, await self.transport.collect("/v1/jobs", limit, state=state)))

    async def cancel(self, job: Job | str) -> Job:
        """Cancel a job. It then never publishes."""
        return Job.parse(json.loads(await self.transport.post(_path("jobs", job) + "/cancel")))

    async def upload(
        self, data: Data, name: str | None = None, *, cells: bool = False, **options: Unpack[UploadOptions]
    ) -> Dataset:
        """Store data as a dataset. With `cells`, a row that is a list is a table's, such as (text, label)."""
        connection = self.transport.connection
        with ExitStack() as stack:
            upload = await connection.offload(lambda: stack.enter_context(as_upload(data, cells)))
            bar = progress_bar(self._progress, desc="uploading", total=upload.size, unit="B", unit_scale=True)
            stack.enter_context(bar)
            own_options = {"name": name or upload.name, "format": upload.format, "tokenizer": upload.tokenizer}
            answer = await self.transport.request(
                "POST",
                "/v1/datasets",
                repeatable=False,
                params=given(own_options) | given(options),
                content=connection.body(Pieces(upload, lambda sent: bar.update(sent - bar.n))),
                headers={"Content-Length": str(upload.size)},
            )
        return Dataset.parse(json.loads(answer))

    async def datasets(self) -> list[Dataset]:
        """List the datasets, newest first."""
        return list(map(Dataset.parse, await self.transport.collect("/v1/datasets")))

    async def preview(self, /, dataset: Dataset | str, **options: Unpack[PreviewOptions]) -> Preview:
        """Show how a job would read the first rows, given fields such as `text_column` and `tokenizer`."""
        preview: Preview = await self.transport.get(_path("datasets", dataset) + "/preview", **options)
        return preview

    async def download(self, dataset: Dataset | str, path: str | os.PathLike[str]) -> Path:
        """Save a dataset's file, such as the `output` of an `apply` job, and return its path."""
        async with dataset_content(self.transport, dataset, getattr(dataset, "id", str(dataset))) as content:
            return await export_files.save(content, Path(path).expanduser())

    async def delete_dataset(self, dataset: Dataset | str) -> None:
        """Delete a dataset. Models that were trained on it stay."""
        await self.transport.request("DELETE", _path("datasets", dataset), repeatable=False)


def _last_epoch(job: Job) -> str:
    if not job.history:
        return ""
    last = job.history[-1]
    return f"epoch {last['epoch']}, loss {last['loss']:.4f}, {last['words_per_second'] / 1e6:.1f}M words/s"
