"""Python's and NumPy's values as the text and JSON that the server takes."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Number
from typing import Any

from nearword.errors import InvalidRequest


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out the fields that are None."""
    return {name: value for name, value in fields.items() if value is not None}


def plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    # A gap turns a data frame's column of ids into floats.
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_text(value: Any) -> str:
    """Spell a word, an id or a text. A missing one is empty."""
    if isinstance(value, str):
        return value
    value = plain(value)
    if isinstance(value, bytes):
        return value.decode()
    if value is None or (not isinstance(value, Iterable) and str(value) in ("nan", "<NA>", "NaT")):
        return ""
    if isinstance(value, Iterable) or not (isinstance(value, Number) or has_own_str(value)):
        raise TypeError(f"Give a string or a number here, not a {type(value).__name__}: {str(value)[:60]}")
    return str(value)


def has_own_str(value: Any) -> bool:
    """Tell whether a value's class defines its text.

    Without one, str() gives an object's repr, which is not its text.
    """
    return any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])


def column_names(values: Any) -> list[Any] | None:
    """Name the columns of a pandas, polars or Arrow table. None for anything else."""
    for attribute in ("column_names", "columns"):
        if hasattr(type(values), attribute):  # a series also has its index's entries as attributes
            return list(getattr(values, attribute))
    return None


def listed(values: Iterable[Any]) -> list[Any]:
    """Give the values as a list. A table gives its rows."""
    if isinstance(values, str | bytes):
        raise TypeError(f"Give a list, such as [{values[:40]!r}]: a string would be read as its letters")
    if (names := column_names(values)) is not None:
        table: Any = values
        return list(zip(*(listed(table[name]) for name in names), strict=True))
    if isinstance(values, Mapping) and any(isinstance(value, str | list) for value in values.values()):
        raise TypeError("Give a list: a dict would be read as its keys. Pass its .values() or its .keys()")
    for method in ("tolist", "to_pylist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def as_texts(values: Iterable[Any]) -> list[str]:
    """Spell words, ids or texts. Of a table, they are its only column or the one called text."""
    if type(values) is list and set(map(type, values)) == {str}:  # the usual case, at no cost
        return values
    if (names := column_names(values)) is not None:
        chosen = names if len(names) == 1 else [name for name in names if str(name).lower() == "text"]
        if len(chosen) != 1:
            listing = ", ".join(map(repr, names[:50]))
            raise InvalidRequest(f"Give one column of the table, as table[name]. It has {listing}.", "unclear_column")
        values = values[chosen[0]]  # type: ignore[index]
    return list(map(as_text, listed(values)))


def _is_weighted_series(values: Any) -> bool:
    """Whether a pandas series has the words in its index, as value_counts gives, and is no column of ids."""
    if not hasattr(values, "iloc") or values.ndim != 1 or values.dtype.kind not in "iuf":
        return False
    has_own_index = values.name is None and list(values.index) != list(range(len(values)))
    are_weights = values.name in ("count", "proportion") or (values.dropna() % 1).any()
    return bool(has_own_index or are_weights or values.index.inferred_type == "string")


def as_terms(values: Any) -> list[str] | dict[str, float]:
    """Spell words, or words with their weights: a dict, or gensim's list in which some are (word, weight)."""
    terms: list[Any]
    if isinstance(values, Mapping) or _is_weighted_series(values):
        terms = list(values.items())
    else:
        terms = as_texts(values) if column_names(values) else listed(values)
    if not any(isinstance(term, tuple | list) for term in terms):
        return as_texts(terms)
    weights: dict[str, float] = {}
    for term in terms:
        word, weight = term if isinstance(term, tuple | list) else (term, 1)
        weights[as_text(word)] = weights.get(as_text(word), 0) + float(weight)
    return weights


def _encodable(server: str | None, value: Any) -> Any:
    if hasattr(value, "_backend"):  # a model, blocking or not
        return value._backend.ref_on(server)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"A request cannot hold a {type(value).__name__}")


def as_json(body: Any, server: str | None = None) -> bytes:
    """Encode a request for the server at this address."""
    return json.dumps(body, default=partial(_encodable, server), ensure_ascii=False).encode(errors="replace")
