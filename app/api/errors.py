"""Every failure as {"error": {"code", "message"}}."""

import errno
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.api.bodies import invalid_json
from app.errors import BadRequest, Busy, DiskFull, TimedOut, Unauthorized
from nearword.errors import AccessDenied, Conflict, InvalidRequest, NearwordError, NotFound, ServerUnavailable, TooLarge
from nearword.validation import as_error

_STATUSES: dict[type, int] = {
    BadRequest: 400,
    Unauthorized: 401,
    AccessDenied: 403,
    NotFound: 404,
    TimedOut: 408,
    Conflict: 409,
    TooLarge: 413,
    InvalidRequest: 422,
    Busy: 429,
    NearwordError: 500,
    ServerUnavailable: 503,
    DiskFull: 507,
}
_RETRY = {"Retry-After": "1"}
_REMEDIES = {404: "No such route. /docs lists them.", 405: "This route takes another method. /docs lists them."}


def error_response(error: NearwordError) -> Response:
    status = next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}.get(status)
    return JSONResponse({"error": error.as_dict()}, status, headers)


def _validation_error(problems: Sequence[Any]) -> NearwordError:
    """Turn FastAPI's problems into one error.

    FastAPI starts each problem's place with `body` or `query`, which says nothing beside a field's name.
    """
    first = problems[0]
    if first["type"] == "json_invalid":
        return InvalidRequest(invalid_json(first["ctx"]["error"], first["loc"][-1]))
    return as_error([problem | {"loc": problem["loc"][1:] or problem["loc"]} for problem in problems[:10]])


async def _handle(_request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _validation_error(error.errors())
    elif isinstance(error, HTTPException):
        if isinstance(error.__cause__, NearwordError):  # raised while FastAPI read the body
            return error_response(error.__cause__)
        code = HTTPStatus(error.status_code).name.lower()
        content = {"code": code, "message": _REMEDIES.get(error.status_code, error.detail)}
        return JSONResponse({"error": content}, error.status_code, error.headers)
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
