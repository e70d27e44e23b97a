"""Printing for people, or as JSON for programs."""

import dataclasses
import json
import sys
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

from nearword import Client


def shown(value: Any) -> str:
    """Spell a value for a terminal. Users' words may hold control characters, which a terminal would obey."""
    text = f"{value:.4f}" if isinstance(value, float) else "" if value is None else str(value)
    return "".join(ascii(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)


def shortened(value: Any, characters: int = 50) -> str:
    """Spell a field on one line. A terminal gets only the start of a long one."""
    items = value if isinstance(value, list) else [] if value is None else [value]
    text = " ".join(", ".join(map(str, items)).split())
    return text[: characters - 1] + "…" if len(text) > characters and sys.stdout.isatty() else text


def _as_json(value: Any) -> Any:
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else value.tolist()  # type: ignore[arg-type]


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, default=_as_json)


def table(rows: Iterable[Sequence[Any]]) -> str:
    """Lay out rows: aligned on a terminal, and separated by tabs for a pipe."""
    cells = [list(map(shown, row)) for row in rows]
    if not sys.stdout.isatty():
        return "\n".join(map("\t".join, cells))
    widths = [max(map(len, column)) for column in zip(*cells, strict=False)]
    return "\n".join("  ".join(map(str.ljust, row, [*widths, *[0] * len(row)], strict=False)).rstrip() for row in cells)


def client_command(function: Callable[..., tuple[Any, str]]) -> Callable[..., None]:
    """Make a command of a function. The function takes a client, and returns its answer both as data and as text."""

    @wraps(function)
    def run(url: str | None = None, json: bool = False, **options: Any) -> None:
        with Client(url, retries=2) as client, warnings.catch_warnings(record=True) as warned:
            data, text = function(client, **options)
        if text or (json and data is not None):
            print(as_json(data) if json else text)
        for warning in warned:
            print(shown(warning.message), file=sys.stderr)

    return run
