"""The exceptions for errors that come as JSON."""

from typing import Any

from nearword.errors import (
    AccessDenied,
    Conflict,
    InvalidRequest,
    NearwordError,
    NotFound,
    ServerUnavailable,
    UnknownWord,
)

_BY_STATUS: dict[int, type[NearwordError]] = {
    401: AccessDenied,
    403: AccessDenied,
    404: NotFound,
    409: Conflict,
    **dict.fromkeys([429, 502, 503, 504], ServerUnavailable),
}


def from_answer(error: dict[str, Any], status: int = 422) -> NearwordError:
    kind = _BY_STATUS.get(status, InvalidRequest if status < 500 else NearwordError)
    return (UnknownWord if error["code"] == UnknownWord.code else kind)(error["message"], error["code"], **error)
