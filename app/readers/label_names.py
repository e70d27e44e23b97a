"""From labels as they were written to a classifier's own: lists are split, and spellings of one label joined."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from app.readers.separators import likely_separator
from app.readers.source import LabelOptions
from nearword import limits
from nearword.errors import BadInput, quoted
from nearword.text.normal_forms import normalized

_WHOLE_NUMBER = re.compile(r"^(-?\d+)(?:\.0+|,00?)$")  # but 1,000 is a thousand


class NamedLabels(NamedTuple):
    labels: list[list[str]]  # of each row
    separator: str | None
    respelt: dict[str, str]  # each spelling that gave way, and the one that stands for it


def name_labels(
    written: Sequence[tuple[str, ...]], options: LabelOptions, file_name: str, known: Collection[str] = ()
) -> NamedLabels:
    """Settle every row's labels at once, since the whole column tells how to read each cell.

    `known` are the labels of a model. They keep their spelling, and are never split.
    """
    rows = Counter(written)
    separator = options.separator
    if separator is None and all(len(row) < 2 for row in rows):
        separator = _separator([row[0].strip() for row in rows if row], known, file_name)
    parts = {row: [part for label in row for part in _split(label, separator)] for row in rows}
    counts: Counter[str] = Counter()
    for row, count in rows.items():
        counts.update(dict.fromkeys(parts[row], count))
    if long := next((label for label in counts if len(label) > limits.TOKEN_CHARACTERS), None):
        raise BadInput(
            f"{quoted(file_name)} has a label as long as a text: {quoted(long)}. Check `label_column`.", "no_labels"
        )
    respelt = {} if options.exact else _respellings(counts, known)
    names = {row: list(dict.fromkeys(respelt.get(part, part) for part in own)) for row, own in parts.items()}
    return NamedLabels([names[row] for row in written], separator, respelt)


def _separator(cells: list[str], known: Collection[str], file_name: str) -> str | None:
    found = likely_separator(list(dict.fromkeys([*cells, *known])))
    if not found or any(found.mark in label for label in known):
        return None
    if not found.is_certain:
        raise BadInput(
            f"{quoted(file_name)} has labels such as {quoted(found.example)}, which may be one or several. Set "
            f"`label_separator` to {found.mark!r} to split them, or to an empty string to keep them whole.",
            "unclear_labels",
        )
    return found.mark


def _split(label: str, separator: str | None) -> list[str]:
    parts = label.split(separator) if separator else [label]
    return [normalized("NFC", part.strip()) for part in parts if part.strip()]


def _key(label: str) -> str:
    """Give a label's key.

    Labels with one key differ only in case, spacing, width, a full stop or a zero fraction. 007 is not 7.
    """
    plain = "".join(normalized("NFKC", label[: limits.TOKEN_CHARACTERS]).split()).casefold()
    return _WHOLE_NUMBER.sub(r"\1", plain.removesuffix("."))


def _respellings(counts: Counter[str], known: Collection[str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for label in [*known, *(label for label, _ in counts.most_common())]:
        chosen.setdefault(_key(label), label)
    kept = {*known, *chosen.values()}
    return {label: chosen[_key(label)] for label in counts if label not in kept}
