"""Uploaded files."""

import asyncio
import hashlib
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy import select

from app import limits
from app.api.routing import Answer, Cursor, Limit, Page, new_router, newest_first
from app.api.service import Served
from app.catalog import datasets, tables
from app.errors import BadInput
from app.readers.preview import first_documents, first_events
from app.readers.source import Document, Format, Report
from app.specs.base import CorpusFields
from app.specs.uploads import UploadOptions
from app.text.tokenizer import TokenizerName

router = new_router("/v1/datasets", "datasets")
_WRITE_BYTES = 1 << 20
_RAW_BODY = {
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


class PreviewQuery(CorpusFields):
    rows: int = Field(10, ge=1, le=100)


class PreviewRow(Answer):
    text: str
    tokens: list[str]


class Preview(Answer):
    format: str | None
    columns: list[str]
    text_columns: list[str]
    """The columns that a job would read."""
    rows: list[PreviewRow]


@router.post("", status_code=201, response_model=Dataset, openapi_extra={"requestBody": _RAW_BODY})
async def upload_dataset(request: Request, service: Served, options: Annotated[UploadOptions, Query()]) -> Any:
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
    return dataset


async def _receive(request: Request, path: Path) -> tuple[int, str]:
    digest, pending = hashlib.sha256(), bytearray()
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


@router.get("", response_model=Page[Dataset])
def list_datasets(service: Served, limit: Limit = 100, cursor: Cursor = None) -> Any:
    with service.database.read() as session:
        items, following = newest_first(session, select(tables.Dataset), tables.Dataset.id, limit, cursor)
    return {"items": items, "next": following}


@router.get("/{id}", response_model=Dataset)
def get_dataset(service: Served, id: str) -> Any:
    with service.database.read() as session:
        return datasets.get(session, id)


@router.delete("/{id}", status_code=204)
def delete_dataset(service: Served, id: str) -> None:
    """Models trained on it stay. A 409 while an unfinished job needs it."""
    key = service.record_deletion(lambda session: datasets.delete(session, id))
    service.remove_files(key)


@router.get("/{id}/preview", response_model=Preview)
def preview_dataset(service: Served, id: str, query: Annotated[PreviewQuery, Query()]) -> Any:
    """How a job with these fields would read the first rows."""
    dataset, report = get_dataset(service, id), Report()
    folder = service.storage.dataset_folder(dataset.key, dataset.checksums, dataset.name)
    source = replace(
        dataset.source(service.settings.max_decompressed_bytes).inside(folder), max_row=limits.PREVIEWED_ROW
    )
    if columns := query.session_columns():
        rows = first_events(source, columns, query.rows, report)
    else:
        rows = first_documents(source, query.text_column, query.new_tokenizer(source.tokenizer), query.rows, report)
    shown = [{"text": text, "tokens": tokens} for text, tokens in rows]
    return {"format": report.format, "columns": report.columns, "text_columns": report.text_columns, "rows": shown}
