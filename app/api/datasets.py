"""Uploaded files."""

import asyncio
import hashlib
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from sqlalchemy import select

from app import limits
from app.api.routing import Answer, Cursor, Limit, Page, new_router, newest_first
from app.api.service import ServiceDependency
from app.catalog import datasets, tables
from app.readers.preview import first_documents, first_events
from app.readers.source import Document, Format, Report
from app.specs.uploads import PreviewQuery, UploadOptions
from nearword.errors import BadInput
from nearword.text.tokenizer import TokenizerName

router = new_router("/v1/datasets", "datasets")
_WRITE_BYTES = 1 << 20
_RAW_BODY: dict[str, Any] = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


class Dataset(Answer):
    id: str
    name: str
    bytes: int
    sha256: str
    format: Format | None
    encoding: str | None
    document: Document
    delimiter: str | None
    member: str | None
    tokenizer: TokenizerName | None
    created_at: datetime


class PreviewRow(Answer):
    text: str
    tokens: list[str]


class Preview(Answer):
    format: str | None
    columns: list[str]
    text_columns: list[str]
    """The columns that a job would read."""
    rows: list[PreviewRow]


@router.post("", status_code=201, openapi_extra={"requestBody": _RAW_BODY})
async def upload_dataset(
    request: Request, service: ServiceDependency, options: Annotated[UploadOptions, Query()]
) -> Dataset:
    """Send the file as the raw body: `curl --data-binary @corpus.txt`, or `curl -X POST -T` if it is large."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise BadInput(
            "Send the file itself as the body, not a form: use `curl --data-binary @FILE`.", "multipart_upload"
        )
    with service.storage.staging.folder() as folder:
        size, sha256 = await _receive(request, folder / tables.Dataset.FILE_NAME)
        if not size:
            raise BadInput("The file is empty. Send its content as the request's body.", "empty_file")
        dataset = tables.Dataset(id=tables.new_id("ds"), bytes=size, sha256=sha256, **options.model_dump())
        await run_in_threadpool(datasets.add, service.database, service.storage, dataset, folder)
    return Dataset.model_validate(dataset)


async def _receive(request: Request, path: Path) -> tuple[int, str]:
    digest = hashlib.sha256()
    pending = bytearray()
    with path.open("wb") as file:

        def write() -> None:
            digest.update(pending)
            file.write(pending)
            pending.clear()

        async for piece in request.stream():
            pending += piece
            if len(pending) >= _WRITE_BYTES:
                await asyncio.to_thread(write)
        write()
        return file.tell(), digest.hexdigest()


@router.get("")
def list_datasets(service: ServiceDependency, limit: Limit = 100, cursor: Cursor = None) -> Page[Dataset]:
    """List the datasets, newest first."""
    with service.database.read() as session:
        items, following = newest_first(session, select(tables.Dataset), tables.Dataset.id, limit, cursor)
    return Page[Dataset](items=items, next=following)


@router.get("/{id}")
def get_dataset(service: ServiceDependency, id: str) -> Dataset:
    with service.database.read() as session:
        return Dataset.model_validate(datasets.get(session, id))


@router.delete("/{id}", status_code=204)
def delete_dataset(service: ServiceDependency, id: str) -> None:
    """Delete a dataset. Models trained on it stay. A 409 while an unfinished job needs it."""
    key = service.record_deletion(lambda session: datasets.delete(session, id))
    service.remove_files(key)


@router.get("/{id}/content", response_class=FileResponse, responses={200: {"content": _RAW_BODY["content"]}})
def download_dataset(service: ServiceDependency, id: str) -> FileResponse:
    """Fetch a dataset's file, such as the one that an `apply` job made. A read-only key may not."""
    with service.database.read() as session:
        dataset = datasets.get(session, id)
    folder = service.storage.dataset_folder(dataset.key, dataset.checksums, dataset.name)
    return FileResponse(folder / dataset.FILE_NAME, media_type="application/octet-stream", filename=dataset.name)


@router.get("/{id}/preview")
def preview_dataset(service: ServiceDependency, id: str, query: Annotated[PreviewQuery, Query()]) -> Preview:
    """Show how a job with these fields would read the first rows."""
    with service.database.read() as session:
        dataset = datasets.get(session, id)
    report = Report()
    folder = service.storage.dataset_folder(dataset.key, dataset.checksums, dataset.name)
    source = replace(
        dataset.source(service.settings.max_decompressed_bytes).inside(folder), max_row=limits.PREVIEWED_ROW
    )
    if columns := query.session_columns():
        rows = first_events(source, columns, query.rows, report)
    else:
        rows = first_documents(source, query.text_column, query.new_tokenizer(source.tokenizer), query.rows, report)
    shown = [PreviewRow(text=text, tokens=tokens) for text, tokens in rows]
    return Preview(format=report.format, columns=report.columns, text_columns=report.text_columns, rows=shown)
