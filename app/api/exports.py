"""A model as a file."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Query
from fastapi.responses import StreamingResponse

from app.api.models import get_model
from app.api.routing import new_router
from app.api.service import OpenModel, ServiceDependency
from nearword.formats.archive import Version
from nearword.formats.exports import export
from nearword.models.queries.requests import ExportRequest

router = new_router("/v1/models/{ref}", "models")
_THREADS = ThreadPoolExecutor(2)
_LEFT_OUT = {"description": "What this format leaves out of the model's behaviour", "schema": {"type": "string"}}
_FILE: dict[int | str, Any] = {200: {"content": {"application/octet-stream": {}}, "headers": {"X-Left-Out": _LEFT_OUT}}}


async def _in_own_threads(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Make an export's pieces off the event loop.

    However many exports there are, they take only two threads, and none that a query needs.
    """
    while (piece := await asyncio.get_running_loop().run_in_executor(_THREADS, next, pieces, None)) is not None:
        yield piece


@router.get("/export", response_class=StreamingResponse, responses=_FILE)
def export_model(
    service: ServiceDependency, model: OpenModel, request: Annotated[ExportRequest, Query()]
) -> StreamingResponse:
    """Stream the whole version as an `archive`, or its vectors or neighbours in another format.

    Words that the format cannot hold are refused before the first byte.
    """

    def version() -> Version:
        return Version.model_validate(get_model(service, model).model_dump(mode="json"))

    file = export(model, version, request)
    headers = {"Content-Disposition": f'attachment; filename="{file.file_name}"', "X-Model": model.ref}
    if file.note:
        headers["X-Left-Out"] = file.note
    return StreamingResponse(_in_own_threads(file.pieces), media_type="application/octet-stream", headers=headers)
