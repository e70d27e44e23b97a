"""What items have in common by their fields: words of titles, genres, brands, and prices of about one size."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from app.readers.field_types import Column
from nearword.arrays import Array, Flags, Floats, batches, pack_pairs, unpack_pairs
from nearword.bags import Bags, offsets_of
from nearword.text.hashing import combine_hashes, hash_word, hash_words
from nearword.text.rules import new_tokenizer

_MOST_PER_CELL = 24  # the first words of a long description
_READ_CHARACTERS = 1000
_ITEMS_AT_ONCE = 50_000
_STEPS_PER_DOUBLING = 2


class Features(NamedTuple):
    hashes: Array  # ascending. Each is of a column's name and a value
    of_items: Bags  # places among the hashes
    weights: Floats  # of each entry: its inverse frequency, scaled so that an item's have length 1

    @classmethod
    def none(cls, items: int) -> Features:
        bags = Bags(np.empty(0, np.int32), np.zeros(items + 1, np.int64))
        return cls(np.empty(0, np.uint64), bags, np.empty(0, np.float32))


def find_features(columns: dict[str, Column], has_events: Flags) -> Features:
    """Keep the features that tell items apart, that several items share, and that events can teach."""
    items = len(has_events)
    blocks = [block for name, column in columns.items() for block in _hashed(name, column)]
    if not blocks:
        return Features.none(items)
    owners, hashes = map(np.concatenate, zip(*blocks, strict=True))
    hashes, numbers = np.unique(hashes, return_inverse=True)
    owners, places = unpack_pairs(np.unique(pack_pairs(owners, numbers)))
    holders = np.bincount(places, minlength=len(hashes))
    is_useful = (holders > 1) & (holders < items) & (np.bincount(places, has_events[owners], len(hashes)) > 0)
    owners = owners[is_useful[places]]
    places = places[is_useful[places]]
    weights = np.log(items / holders)[places]
    weights /= np.sqrt(np.bincount(owners, np.square(weights), items))[owners]
    bags = Bags((is_useful.cumsum() - 1)[places].astype(np.int32), owners.searchsorted(np.arange(items + 1)))
    return Features(hashes[is_useful], bags, weights.astype(np.float32))


def _hashed(name: str, column: Column) -> Iterator[tuple[Array, Array]]:
    """Yield items with the hashes of their features in one column."""
    tokenizer = new_tokenizer("words")
    words_of = lru_cache(_ITEMS_AT_ONCE)(lambda text: tokenizer.tokenize(text[:_READ_CHARACTERS]))
    are_codes = column.type == "number" and all(isinstance(value, int | None) for value in column.values)

    def spelt(value: Any) -> list[str]:
        if value is None:
            return []
        if column.type == "text":
            return words_of(value)
        if column.type == "list":
            return [item.casefold() for item in value]
        if column.type == "time":
            return [value[:4], value[:7]]  # the year and the month
        if column.type == "boolean" or are_codes or value <= 0:
            return [str(value)]
        return [f"about {round(_STEPS_PER_DOUBLING * math.log2(value))}"]

    for part in batches(len(column.values), _ITEMS_AT_ONCE):
        cells = [spelt(value)[:_MOST_PER_CELL] for value in column.values[part]]
        hashes = hash_words([word for cell in cells for word in cell])
        owners = Bags(hashes, offsets_of(np.array(list(map(len, cells))))).owners()
        yield part.start + owners, combine_hashes(hashes, np.array(hash_word(name), np.uint64))
