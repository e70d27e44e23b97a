"""Answers that are made, or asked for, a slice of the batch at a time."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

Fields = dict[str, Any]
"""An answer, or a slice of one. A later slice continues its lists, arrays and objects."""


def merged(slices: Iterable[Fields]) -> Fields:
    """Join the slices of an answer."""
    slices = list(slices)
    if len(slices) == 1:
        return slices[0]
    pieces: dict[str, list[Any]] = {}
    for fields in slices:
        for name, value in fields.items():
            pieces.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else _joined(values) for name, values in pieces.items()}


def _joined(values: list[Any]) -> Any:
    if isinstance(values[0], np.ndarray):
        return np.concatenate(values)
    if isinstance(values[0], list):
        return list(chain.from_iterable(values))
    if isinstance(values[0], dict):
        return {key: item for value in values for key, item in value.items()}
    return values[0]
