"""Parsing a JSON body, unless that would take many times its size in memory."""

from typing import Any

import numpy as np
import orjson

from app import limits
from nearword.arrays import batches
from nearword.errors import TooLarge

_BLOCK_BYTES = 1 << 20
_CONTAINER_WEIGHT = 4  # an object or an array takes this many times the memory of a number or a word


def parse(body: bytes) -> Any:
    if len(body) > limits.REQUEST_VALUES // _CONTAINER_WEIGHT and _count_values(body) > limits.REQUEST_VALUES:
        raise TooLarge(f"The request has more than {limits.REQUEST_VALUES:,} values. Send smaller batches.")
    # Unlike the standard parser, orjson refuses NaN and halves of characters.
    return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))


def invalid_json(cause: str, place: object) -> str:
    return f"The body is not valid JSON: {cause}, at character {place}."


def _count_values(body: bytes) -> int:
    """Count the commas, colons and brackets that stand outside strings."""
    data = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    weights = np.zeros(256, np.uint8)
    weights[list(b",:")] = 1
    weights[list(b"[{")] = _CONTAINER_WEIGHT
    count = 0
    starts_in_string = False
    for block in batches(len(data), _BLOCK_BYTES):
        in_string = np.logical_xor.accumulate(data[block] == ord('"')) ^ starts_in_string
        count += int(weights[data[block][~in_string]].sum(dtype=np.int64))
        starts_in_string = in_string[-1]
    return count
