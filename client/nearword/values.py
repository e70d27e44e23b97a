"""Python's and NumPy's values as the text and JSON that the server takes."""

import json
from collections.abc import Iterable
from typing import Any


def plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    # A gap turns a data frame's column of ids into floats.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_text(value: Any) -> str:
    """A word, an id or a text. A missing one is empty."""
    if isinstance(value, str):
        return value
    value = plain(value)
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Iterable):
        raise TypeError(f"Give a string or a number here, not a {type(value).__name__}: {str(value)[:60]}")
    return "" if value is None or str(value) in ("nan", "<NA>") else str(value)


def listed(values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str):
        raise TypeError(f"Give a list, such as [{values[:40]!r}]: a string would be read as its letters")
    return list(values.tolist() if hasattr(values, "tolist") else values)


def as_texts(values: Iterable[Any]) -> list[str]:
    return list(map(as_text, listed(values)))


def _encodable(value: Any) -> Any:
    if hasattr(value, "ref"):  # a model of either client
        return value.ref
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"A request cannot hold a {type(value).__name__}")


def as_json(body: Any) -> bytes:
    return json.dumps(body, default=_encodable, ensure_ascii=False).encode(errors="replace")
