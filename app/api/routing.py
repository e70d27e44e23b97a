"""How every route reads its request and writes its answer."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, get_args

import orjson
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app import limits
from app.api import bodies
from app.api.admission import Caller
from app.api.encoding import Encoded
from nearword.errors import InvalidRequest, quoted

Limit = Annotated[int, Query(ge=1, le=10_000)]
Cursor = Annotated[str | None, Query(pattern=r"^[\w.@-]{1,100}$", description="`next` from the page before")]


class Answer(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class ModelAnswer(Answer):
    model: str
    """The version that answered, such as `wiki@2`."""


class WordsAnswer(Answer):
    parts: dict[str, list[str]] = {}
    """Each word that was not answered as it stands, with the tokens that answered for it. Left out if there is none."""


class Page[Item](Answer):
    items: list[Item]
    next: str | None


class Error(Answer):
    model_config = ConfigDict(extra="allow")
    code: str
    message: str
    """The cause and the remedy."""


class ErrorAnswer(Answer):
    error: Error


class _JsonRequest(Request):
    validated: Any = None

    async def json(self) -> Any:
        return bodies.parse(await self.body()) if self.validated is None else self.validated


class _StrictRoute(APIRoute):
    """Refuses unknown query fields, parses any body as JSON, and paces the work."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        returned = endpoint.__annotations__["return"]
        if getattr(returned, "__origin__", None) is Encoded:
            [options["response_model"]] = get_args(returned)
        super().__init__(path, endpoint, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        fields = self.dependant.query_params
        # A route that takes its query as one model forbids other fields by itself.
        is_model = any(hasattr(field.field_info.annotation, "model_fields") for field in fields)
        known = [field.alias for field in fields]

        async def strictly(request: Request) -> Response:
            for name in () if is_model else request.query_params:
                if name not in known:
                    remedy = f"Use {', '.join(known)}." if known else "This route takes none."
                    raise InvalidRequest(f"{quoted(name)} is not a query field here. {remedy}")
            if self.body_field:  # JSON whatever the header says, so that a bare `curl -d` works
                headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
                request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            request = _JsonRequest(request.scope, request.receive)
            body = await request.body() if self.body_field else b""
            with Caller(request.app.state.turns, request.receive).paced():
                # FastAPI validates on the event loop, but passes a model that is already made.
                if len(body) > limits.SMALL_REQUEST_BYTES:
                    request.validated = await run_in_threadpool(self._validated, body)
                return await handle(request)

        return strictly

    def _validated(self, body: bytes) -> Any:
        assert self.body_field
        try:
            value, errors = self.body_field.validate(bodies.parse(body), loc=("body",))
        except orjson.JSONDecodeError as error:
            raise InvalidRequest(bodies.invalid_json(error.msg, error.pos)) from None
        if errors:
            raise RequestValidationError(errors)
        return value


def new_router(prefix: str, tag: str) -> APIRouter:
    errors: dict[int | str, Any] = {
        "4XX": {"model": ErrorAnswer, "description": "The request cannot be served as it is"},
        "5XX": {"model": ErrorAnswer, "description": "The database or the storage is out of order"},
    }
    return APIRouter(prefix=prefix, tags=[tag], route_class=_StrictRoute, responses=errors)


def newest_first(
    session: Session, query: Select[Any], key: InstrumentedAttribute[str], limit: int, cursor: str | None
) -> tuple[list[Any], str | None]:
    """Fetch one page of rows, and the cursor of the next."""
    query = query.where(key < cursor) if cursor else query
    rows = list(session.scalars(query.order_by(key.desc()).limit(limit + 1)))
    return rows[:limit], getattr(rows[limit - 1], key.key) if len(rows) > limit else None
