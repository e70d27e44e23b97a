"""Failures that a user can act on. Every message names the cause and the remedy."""

from typing import Any


class NearwordError(Exception):
    status = 500
    code = "internal"

    def __init__(self, message: str, code: str | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details

    def as_dict(self) -> dict[str, Any]:
        return {"code": self.code, "message": str(self), **self.details}


class BadRequest(NearwordError):
    status, code = 400, "bad_request"


class Unauthorized(NearwordError):
    status, code = 401, "unauthorized"


class Forbidden(NearwordError):
    status, code = 403, "forbidden"


class NotFound(NearwordError):
    status, code = 404, "not_found"


class TimedOut(NearwordError):
    status, code = 408, "timeout"


class Conflict(NearwordError):
    status, code = 409, "conflict"


class TooLarge(NearwordError):
    status, code = 413, "too_large"


class BadInput(NearwordError):
    status, code = 422, "bad_input"


class Busy(NearwordError):
    status, code = 429, "busy"


class Damaged(NearwordError):
    status, code = 500, "damaged"

    @classmethod
    def model(cls, ref: str, files: list[str]) -> "Damaged":
        return cls(
            f"The stored files of {ref} are damaged or missing: {', '.join(files[:10])}. "
            "Copy its folder back from a backup, or train it again.",
            files=files,
        )

    @classmethod
    def dataset(cls, name: str) -> "Damaged":
        return cls(f"The stored dataset {name} is damaged or missing. Upload the file again.")

    @classmethod
    def catalog(cls, cause: object) -> "Damaged":
        return cls(f"The catalog is damaged ({cause}). Restore a backup into a new data folder.")


class Unavailable(NearwordError):
    status, code = 503, "unavailable"


class DiskFull(NearwordError):
    status, code = 507, "disk_full"

    def __init__(self) -> None:
        super().__init__("The server's disk is full. Delete a model or a dataset, or add space, then try again.")


def quoted(text: str) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= 80 else text[:77] + "...")
