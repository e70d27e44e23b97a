"""What the client raises."""

import warnings
from collections.abc import Iterable
from itertools import chain
from typing import Any

_SHOWN = 10


class NearwordError(Exception):
    def __init__(self, message: str, code: str = "error", details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message, self.code, self.details = message, code, details or {}

    def __str__(self) -> str:
        return self.message


class InvalidRequest(NearwordError, ValueError):
    """A parameter or a file is wrong, or over a limit."""


class AccessDenied(NearwordError):
    """The key is missing, unknown or read-only."""


class NotFound(NearwordError):
    """There is no such model, dataset, job or word."""


class UnknownWord(NotFound, KeyError):
    @property
    def suggestions(self) -> list[str]:
        return list(self.details.get("suggestions", []))


class Conflict(NearwordError):
    """The thing is live, in use or already finished."""


class ServerUnavailable(NearwordError):
    """The server, its database or its storage cannot be reached, or it stayed too busy."""


class JobFailed(NearwordError):
    """The job failed or was cancelled. `details["job"]` is its id."""


_BY_STATUS = {401: AccessDenied, 403: AccessDenied, 404: NotFound, 409: Conflict}


def from_answer(error: dict[str, Any], status: int = 422) -> NearwordError:
    kind = _BY_STATUS.get(status, InvalidRequest if status < 500 else NearwordError)
    if error["code"] == "unknown_word":
        kind = UnknownWord
    elif status in (429, 502, 503, 504):
        kind = ServerUnavailable
    return kind(error["message"], error["code"], error)


class VocabularyWarning(UserWarning):
    """An answer that is only numbers left out unknown words, or took a word's parts for it."""

    def __init__(self, message: str, unknown: list[str], parts: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.unknown = unknown
        self.parts = parts


def vocabulary_note(unknown: list[str], parts: dict[str, list[str]]) -> str:
    """Say which words an answer did not take as they stand. Empty if it took all."""
    notes = [f"{word!r} was answered from {', '.join(map(repr, own))}." for word, own in list(parts.items())[:_SHOWN]]
    if unknown:
        more = f" and {len(unknown) - _SHOWN:,} more" if len(unknown) > _SHOWN else ""
        notes.append(f"Unknown words were left out: {', '.join(map(repr, unknown[:_SHOWN]))}{more}.")
    return " ".join(notes)


def warn_of_vocabulary(unknown: list[str], parts: dict[str, list[str]]) -> None:
    if note := vocabulary_note(unknown, parts):
        # warnings.warn would remember every distinct message, for as long as the program runs.
        warnings.warn_explicit(VocabularyWarning(note, unknown, parts), VocabularyWarning, "nearword", 0)


def warn_of_unknown(of_each_text: Iterable[Iterable[str]]) -> None:
    warn_of_vocabulary(list(dict.fromkeys(chain.from_iterable(of_each_text))), {})
