"""How every route reads its request and writes its answer."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Generic, TypeVar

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
from app.errors import BadInput, quoted

Item = TypeVar("Item")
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


def noted_parts(parts: dict[str, list[str]]) -> dict[str, Any]:
    return {"parts": parts} if parts else {}


class Page(Answer, Generic[Item]):
    items: list[Item]
    next: str | None


class Error(Answer):
    model_config = ConfigDict(extra="allow")
    code: str
    message: str
    """The cause and the remedy."""


class ErrorAnswer(Answer):
    error: Error


class FastJson(Response):
    """For large answers: it skips validation, writes arrays directly, and writes NaN as null."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


class _JsonRequest(Request):
    validated: Any = None

    async def json(self) -> Any:
        return bodies.parse(await self.body()) if self.validated is None else self.validated


class _StrictRoute(APIRoute):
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
                    raise BadInput(f"{quoted(name)} is not a query field here. {remedy}", "invalid_request")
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
            raise BadInput(bodies.invalid_json(error.msg, error.pos), "invalid_request") from None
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
    query = query.where(key < cursor) if cursor else query
    rows = list(session.scalars(query.order_by(key.desc()).limit(limit + 1)))
    return rows[:limit], getattr(rows[limit - 1], key.key) if len(rows) > limit else None
