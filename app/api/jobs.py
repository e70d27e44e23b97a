"""Training, import and evaluation jobs."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Body, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import ConfigDict
from sqlalchemy import select

from app.api.routing import Answer, Cursor, Error, Limit, Page, new_router, newest_first
from app.api.service import Served, Service
from app.catalog import jobs, models, tables
from app.catalog.database import LEASE_SECONDS
from app.errors import Unavailable
from app.specs import SubmittedSpec
from app.specs.uploads import UploadOptions

router = new_router("/v1/jobs", "jobs")
State = Literal["queued", "running", "succeeded", "failed", "cancelled"]
_KEEP_ALIVE_SECONDS = 10
_EXAMPLES: Any = {
    "skipgram": {"value": {"type": "skipgram", "model": "wiki", "dataset": "ds_..."}},
    "cbow": {"value": {"type": "cbow", "model": "wiki", "dataset": "ds_...", "dim": 300, "phrases": True}},
    "classifier": {"value": {"type": "classifier", "model": "tickets", "dataset": "ds_..."}},
    "import": {"value": {"type": "import", "model": "glove", "dataset": "ds_..."}},
    "evaluate": {"value": {"type": "evaluate", "model": "wiki", "dataset": "ds_...", "task": "analogy"}},
}


class Epoch(Answer):
    model_config = ConfigDict(extra="allow")
    epoch: int
    loss: float
    """The mean over the epoch's predictions."""
    words_per_second: int


class Job(Answer):
    id: str
    type: str
    state: State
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


@router.post("", status_code=202, response_model=Job)
def submit_job(
    request: Request,
    service: Served,
    spec: Annotated[SubmittedSpec, Body(openapi_examples=_EXAMPLES)],
    idempotency_key: Annotated[str | None, Header(pattern="^[ -~]{1,255}$")] = None,
) -> Any:
    """Sent again with the same `Idempotency-Key`, it answers with the first job and starts no other."""
    with service.database.write() as session:
        job = jobs.submit(session, spec, idempotency_key)
    request.scope["log_fields"] = {"job": job.id}
    return job


@router.post("/check", status_code=204)
def check_job(service: Served, spec: Annotated[SubmittedSpec, Body()], _: Annotated[UploadOptions, Query()]) -> None:
    """Check a spec and the options of its uploads before sending any data. Dataset ids are not looked up."""
    with service.database.read() as session:
        spec.pinned(lambda kind, ref: models.resolve(session, ref).ref if kind == "model" else ref)


@router.get("", response_model=Page[Job])
def list_jobs(
    service: Served,
    state: State | None = None,
    parent: Annotated[str | None, Query(pattern=r"^\w{1,64}$", description="List a tune job's trials")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Any:
    query = select(tables.Job).filter_by(parent=parent, **({"state": state} if state else {}))
    with service.database.read() as session:
        items, following = newest_first(session, query, tables.Job.id, limit, cursor)
    _await_visibility(items)
    return {"items": items, "next": following}


@router.get("/{id}", response_model=Job)
def get_job(service: Served, id: str) -> Any:
    with service.database.read() as session:
        job = jobs.get(session, id)
    _await_visibility([job])
    return job


def _await_visibility(shown: list[tables.Job]) -> None:
    """Say that a version is live only once no API process can still serve an older one by that name."""
    for job in shown:
        if job.finished_at and job.result and job.result.get("live") and not job.result["model"].endswith("@1"):
            age = (tables.now() - job.finished_at).total_seconds()
            time.sleep(min(LEASE_SECONDS, max(0, LEASE_SECONDS - age)))


@router.get("/{id}/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
def follow_job(service: Served, id: str) -> Any:
    """Server-sent events. Each one's data is the whole job; the stream ends when the job does."""
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(_events(service, get_job(service, id)), media_type="text/event-stream", headers=headers)


async def _events(service: Service, job: tables.Job) -> AsyncIterator[str]:
    last = ""
    with service.job_watcher.watching(job.id) as changed:
        while True:
            if (data := Job.model_validate(job).model_dump_json()) != last:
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
                job = await run_in_threadpool(get_job, service, job.id)
            except Unavailable:
                await asyncio.sleep(1)
                changed.set()


@router.post("/{id}/cancel", response_model=Job)
def cancel_job(service: Served, id: str) -> Any:
    """A cancelled job never publishes."""
    with service.database.write() as session:
        return jobs.cancel(session, id)
