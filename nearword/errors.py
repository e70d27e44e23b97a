"""Failures that a user can act on, the same on a server and in-process. A message names the cause and the remedy."""

from typing import Any


class NearwordError(Exception):
    """`code` names the failure for programs, and `details` holds whatever else it says."""

    code = "internal"

    def __init__(self, message: str, code: str | None = None, /, **details: Any) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details

    @property
    def message(self) -> str:
        return str(self.args[0])

    def __str__(self) -> str:
        return self.message  # a KeyError would quote it

    def as_dict(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}


class InvalidRequest(NearwordError, ValueError):
    """A parameter or a file is wrong, or over a limit."""

    code = "invalid_request"


class BadInput(InvalidRequest):
    """The request is well formed, but its data or its model does not suit it."""

    code = "bad_input"


class TooLarge(InvalidRequest):
    """The request or its data is over a limit."""

    code = "too_large"


class AccessDenied(NearwordError):
    """The key is missing, unknown or read-only."""

    code = "forbidden"


class NotFound(NearwordError):
    """There is no such model, dataset, job or word."""

    code = "not_found"


class UnknownWord(NotFound, KeyError):
    """The model has no vector for a word."""

    code = "unknown_word"

    @property
    def suggestions(self) -> list[str]:
        return list(self.details.get("suggestions", []))


class Conflict(NearwordError):
    """The thing is live, in use or already finished."""

    code = "conflict"


class ServerUnavailable(NearwordError):
    """The server, its database or its storage cannot be reached, or it stayed too busy."""

    code = "unavailable"


class JobFailed(NearwordError):
    """The job failed or was cancelled. `details["job"]` is its id."""


def quoted(text: str) -> str:
    """Quote a user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
