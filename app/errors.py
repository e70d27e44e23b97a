"""Failures that only a server has. app/api/errors.py gives each kind its HTTP status."""

from nearword.errors import AccessDenied, InvalidRequest, NearwordError, ServerUnavailable


class BadRequest(InvalidRequest):
    """A mistake in OpenAI's protocol, whose clients expect a 400."""

    code = "bad_request"


class Unauthorized(AccessDenied):
    code = "unauthorized"


class TimedOut(NearwordError):
    code = "timeout"


class Busy(ServerUnavailable):
    code = "busy"


class Damaged(NearwordError):
    code = "damaged"

    @classmethod
    def model(cls, ref: str, files: list[str]) -> Damaged:
        return cls(
            f"The stored files of {ref} are damaged or missing: {', '.join(files[:10])}. "
            "Copy its folder back from a backup, or train it again.",
            files=files,
        )

    @classmethod
    def dataset(cls, name: str) -> Damaged:
        return cls(f"The stored dataset {name} is damaged or missing. Upload the file again.")

    @classmethod
    def catalog(cls, cause: object) -> Damaged:
        return cls(f"The catalog is damaged ({cause}). Restore a backup into a new data folder.")


class DiskFull(NearwordError):
    code = "disk_full"

    def __init__(self) -> None:
        super().__init__("The server's disk is full. Delete a model or a dataset, or add space, then try again.")
