"""Every failure as {"error": {"code", "message"}}."""

import errno
import re
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.api.bodies import invalid_json
from app.api.routing import FastJson
from app.errors import BadInput, DiskFull, NearwordError
from app.specs.base import PATTERN_MEANINGS

_SHOWN_PROBLEMS = 3
_RETRY = {"Retry-After": "1"}
_UNION_MEMBER = re.compile(r"\[|^constrained-")  # how pydantic names the type that it tried
_REMEDIES = {404: "No such route. /docs lists them.", 405: "This route takes another method. /docs lists them."}


def error_response(error: NearwordError) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}.get(error.status)
    return FastJson({"error": error.as_dict()}, error.status, headers)


def _describe(problem: Any) -> str:
    place = ".".join(str(part) for part in problem["loc"][1:] if not _UNION_MEMBER.search(str(part)))
    if problem["type"] == "json_invalid":
        return invalid_json(problem["ctx"]["error"], place)
    if problem["type"] == "unknown_field":
        return str(problem["msg"])
    meaning = PATTERN_MEANINGS.get(problem.get("ctx", {}).get("pattern"))
    message = f"Give {meaning}" if meaning else problem["msg"].removeprefix("Value error, ")[:500]
    return f"`{place[:200] or problem['loc'][0]}`: {message}."


async def _handle(_request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        problems = error.errors()[:_SHOWN_PROBLEMS]
        error = BadInput(" ".join(map(_describe, problems)), "invalid_request")
    elif isinstance(error, HTTPException):
        if isinstance(error.__cause__, NearwordError):  # raised while FastAPI read the body
            return error_response(error.__cause__)
        code = HTTPStatus(error.status_code).name.lower()
        content = {"code": code, "message": _REMEDIES.get(error.status_code, error.detail)}
        return FastJson({"error": content}, error.status_code, error.headers)
    elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = DiskFull()
    if not isinstance(error, NearwordError):
        raise error
    return error_response(error)


def unexpected_response(request_id: str) -> Response:
    return error_response(NearwordError(f"The server failed. Its log has the details, under request {request_id}."))


async def _handle_unexpected(request: Request, _error: Exception) -> Response:
    return unexpected_response(request.scope["request_id"])


async def _handle_disconnect(_request: Request, _error: Exception) -> Response:
    return Response(status_code=499)  # for the log and the metrics alone


def add_error_handlers(app: FastAPI) -> None:
    app.add_exception_handler(ClientDisconnect, _handle_disconnect)
    for kind in (NearwordError, RequestValidationError, HTTPException, OSError):
        app.add_exception_handler(kind, _handle)
    app.add_exception_handler(Exception, _handle_unexpected)
