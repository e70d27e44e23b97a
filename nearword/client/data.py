"""The types of what the SDK's methods take."""

import os
from collections.abc import Iterable, Mapping
from typing import IO, Any, Protocol

from nearword.client.records import Dataset


class _ArrowTable(Protocol):
    def to_batches(self) -> Any: ...


class _KeyedVectors(Protocol):
    index_to_key: Any


class _GensimModel(Protocol):
    wv: Any


class _HasRef(Protocol):
    @property
    def ref(self) -> str: ...


Data = Dataset | str | os.PathLike[str] | bytes | IO[Any] | Iterable[Any] | _ArrowTable | _KeyedVectors | _GensimModel
"""A dataset or its id, a file, a folder, a list of Paths, bytes, strings, lists of tokens, dicts, a pandas, polars or
Arrow table, or gensim's vectors."""

ModelRef = str | _HasRef
"""A model, or its ref."""

Word = str | int
"""A word, or an item's id."""

Terms = Iterable[Word | tuple[Word, float]] | Mapping[str, float] | Mapping[int, float]
"""Words, perhaps with weights."""
