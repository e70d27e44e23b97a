"""The blocking model, on a server or loaded from an archive."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self

from nearword.client.async_model import AsyncModel, Matrix
from nearword.client.blocking import blocking, finish
from nearword.client.data import Word
from nearword.errors import InvalidRequest


class Model:
    """One model. It has the same methods, and gives the same answers, from a server and from `load`."""

    def __init__(self, calls: AsyncModel) -> None:
        self.ref = calls.ref
        self._calls = calls
        self._backend = calls._backend

    def __repr__(self) -> str:
        return f"Model({self.ref!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # it never changes, and scikit-learn copies every parameter

    def __getitem__(self, words: Word | Iterable[Word]) -> Matrix:
        """Give a word's vector, or a row for each of several words."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self.vectors([words])[0]  # type: ignore[no-any-return]
        return self.vectors(words)

    def __contains__(self, word: Word) -> bool:
        """Tell whether the word has a vector, in any of the model's languages."""
        try:
            return self.knows(word)
        except InvalidRequest as error:
            if error.code != "unknown_language":
                raise
        return any(self.knows(word, language=own["language"]) for own in self.info().languages)

    def __len__(self) -> int:
        """Count the vocabulary."""
        return self.info().vocabulary_size

    def __iter__(self) -> Iterator[str]:
        """Go through the vocabulary, commonest first, and one language after the other."""
        for language in [own["language"] for own in self.info().languages] or [None]:
            yield from self.vocabulary(language=language)

    def __bool__(self) -> bool:
        return True  # or `if model:` would ask a server for its length

    def pinned(self) -> Model:
        """Give the version that this model is now, which no promotion changes."""
        return Model(finish(self._calls.pinned()))

    info = blocking(AsyncModel.info)
    promote = blocking(AsyncModel.promote)
    delete = blocking(AsyncModel.delete)
    evaluate = blocking(AsyncModel.evaluate)
    compare = blocking(AsyncModel.compare)
    export = blocking(AsyncModel.export)
    vocabulary = blocking(AsyncModel.vocabulary)
    vectors = blocking(AsyncModel.vectors)
    knows = blocking(AsyncModel.knows)
    similarity = blocking(AsyncModel.similarity)
    similarities = blocking(AsyncModel.similarities)
    neighbors = blocking(AsyncModel.neighbors)
    neighbors_batch = blocking(AsyncModel.neighbors_batch)
    odd_one_out = blocking(AsyncModel.odd_one_out)
    axis = blocking(AsyncModel.axis)
    contexts = blocking(AsyncModel.contexts)
    map = blocking(AsyncModel.map)
    search = blocking(AsyncModel.search)
    search_batch = blocking(AsyncModel.search_batch)
    recommend = blocking(AsyncModel.recommend)
    recommend_batch = blocking(AsyncModel.recommend_batch)
    find_items = blocking(AsyncModel.find_items)
    apply = blocking(AsyncModel.apply)
    tokenize = blocking(AsyncModel.tokenize)
    embed = blocking(AsyncModel.embed)
    embed_with_coverage = blocking(AsyncModel.embed_with_coverage)
    predict = blocking(AsyncModel.predict)
    features = blocking(AsyncModel.features)
    score = blocking(AsyncModel.score)


def load(path: str | os.PathLike[str]) -> Model:
    """Open an archive, and answer from it in this process. The file is checked, then mapped into memory.

    The model can be pickled, as its path.
    """
    try:
        from nearword.client.in_process import InProcessBackend
    except ModuleNotFoundError as error:
        raise ImportError(f"`load` needs {error.name}. Install nearword-client with its extra [offline].") from error
    return Model(AsyncModel(InProcessBackend(Path(path))))
