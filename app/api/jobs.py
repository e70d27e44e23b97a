"""Jobs: training, importing, compressing and evaluating."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import Body, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import ConfigDict
from sqlalchemy import select

from app.api.routing import Answer, Cursor, Error, Limit, Page, new_router, newest_first
from app.api.service import Service, ServiceDependency
from app.catalog import jobs, models, tables
from app.catalog.database import CACHE_SECONDS
from app.catalog.outcome import without_quoted_rows
from app.specs import SubmittedSpec
from app.specs.uploads import UploadOptions
from nearword.errors import ServerUnavailable
from nearword.options import JobState

router = new_router("/v1/jobs", "jobs")
_KEEP_ALIVE_SECONDS = 10
_EXAMPLES: Any = {
    "skipgram": {"value": {"type": "skipgram", "model": "wiki", "dataset": "ds_..."}},
    "cbow": {"value": {"type": "cbow", "model": "wiki", "dataset": "ds_...", "dim": 300, "phrases": True}},
    "classifier": {"value": {"type": "classifier", "model": "tickets", "dataset": "ds_..."}},
    "search": {"value": {"type": "search", "model": "help", "dataset": "ds_..."}},
    "import": {"value": {"type": "import", "model": "glove", "dataset": "ds_..."}},
    "compress": {"value": {"type": "compress", "model": "tickets-small", "source": "tickets"}},
    "evaluate": {"value": {"type": "evaluate", "model": "wiki", "dataset": "ds_...", "task": "analogy"}},
}


class Epoch(Answer):
    model_config = ConfigDict(extra="allow")
    epoch: int
    loss: float
    """The mean over the epoch's predictions."""
    words_per_second: int


class JobInfo(Answer):
    id: str
    type: str
    state: JobState
    spec: dict[str, Any]
    """Defaults that depend on the data are null until the job has read it."""
    stage: str | None
    progress: float
    history: list[Epoch]
    result: dict[str, Any] | None
    error: Error | None
    attempts: int
    parent: str | None
    """For a trial, its `tune` job."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @classmethod
    def of(cls, job: tables.JobRecord, with_rows: bool) -> JobInfo:
        """Describe a job, with or without the rows of a dataset that its result quotes."""
        info = cls.model_validate(job)
        if info.result and not with_rows:
            info.result = without_quoted_rows(info.result)
        return info


@router.post("", status_code=202)
def submit_job(
    request: Request,
    service: ServiceDependency,
    spec: Annotated[SubmittedSpec, Body(openapi_examples=_EXAMPLES)],
    idempotency_key: Annotated[str | None, Header(pattern="^[ -~]{1,255}$")] = None,
) -> JobInfo:
    """Queue a job. Sent again with the same `Idempotency-Key`, it answers with the first job and starts no other."""
    with service.database.write() as session:
        job = jobs.submit(session, spec, idempotency_key)
    request.scope["log_fields"] = {"job": job.id}
    return JobInfo.model_validate(job)


@router.post("/check", status_code=204)
def check_job(
    service: ServiceDependency, spec: Annotated[SubmittedSpec, Body()], _: Annotated[UploadOptions, Query()]
) -> None:
    """Check a spec and the options of its uploads before sending any data. Dataset ids are not looked up."""
    with service.database.read() as session:
        spec.pinned(lambda kind, ref: models.resolve(session, ref).ref if kind == "model" else ref)


@router.get("")
def list_jobs(
    service: ServiceDependency,
    state: JobState | None = None,
    parent: Annotated[str | None, Query(pattern=r"^\w{1,64}$", description="List a tune job's trials")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Page[JobInfo]:
    """List the jobs, newest first. Their `suspects` and `conflicts` are left out."""
    query = select(tables.JobRecord).filter_by(parent=parent, **({"state": state} if state else {}))
    with service.database.read() as session:
        items, following = newest_first(session, query, tables.JobRecord.id, limit, cursor)
    _await_visibility(items)
    return Page[JobInfo](items=[JobInfo.of(job, with_rows=False) for job in items], next=following)


@router.get("/{id}")
def get_job(request: Request, service: ServiceDependency, id: str) -> JobInfo:
    """Describe a job. A read-only key does not get its `suspects` and `conflicts`, which quote a dataset."""
    with service.database.read() as session:
        job = jobs.get(session, id)
    _await_visibility([job])
    return JobInfo.of(job, with_rows=request.scope["may_read_datasets"])


def _await_visibility(shown: list[tables.JobRecord]) -> None:
    """Say that a version is live only once no API process can still serve an older one by that name."""
    for job in shown:
        if job.finished_at and job.result and job.result.get("live") and not job.result["model"].endswith("@1"):
            age = (tables.now() - job.finished_at).total_seconds()
            time.sleep(min(CACHE_SECONDS, max(0, CACHE_SECONDS - age)))


@router.get("/{id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
def follow_job(request: Request, service: ServiceDependency, id: str) -> StreamingResponse:
    """Follow a job by server-sent events. Each one's data is the whole job; the stream ends when the job does."""
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    events = _events(request, service, get_job(request, service, id))
    return StreamingResponse(events, media_type="text/event-stream", headers=headers)


async def _events(request: Request, service: Service, job: JobInfo) -> AsyncIterator[str]:
    last = ""
    with service.job_watcher.watching(job.id) as changed:
        while True:
            if (data := job.model_dump_json()) != last:
                yield f"data: {(last := data)}\n\n"
            if job.state not in tables.UNFINISHED:
                return
            while not changed.is_set():
                try:
                    await asyncio.wait_for(changed.wait(), _KEEP_ALIVE_SECONDS)
                except TimeoutError:
                    yield ": still here\n\n"
            changed.clear()
            try:
                job = await run_in_threadpool(get_job, request, service, job.id)
            except ServerUnavailable:
                await asyncio.sleep(1)
                changed.set()


@router.post("/{id}/cancel")
def cancel_job(service: ServiceDependency, id: str) -> JobInfo:
    """Cancel a job. It then never publishes."""
    with service.database.write() as session:
        return JobInfo.model_validate(jobs.cancel(session, id))
