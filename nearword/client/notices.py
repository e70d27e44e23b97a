"""Warnings for answers that have no place to say what they left out."""

import warnings
from collections.abc import Iterable
from itertools import chain

_SHOWN = 10


class ExportWarning(UserWarning):
    """An export lacks some of the model's behaviour, which an archive would keep."""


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
