"""A model as a step of a scikit-learn pipeline."""

import os
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from nearword.arrays import Floats, unit_rows
from nearword.client.model import Model, load
from nearword.client.values import as_texts
from nearword.errors import InvalidRequest, quoted
from nearword.options import Pooling


class TextVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns texts into a model's vectors. It learns nothing from them.

    Parameters
    ----------
    model : a model, or the path of an archive.
    normalize : scale each vector to length 1, as TfidfVectorizer does.
    missing : what a text with no known word gets: zeros, as from TfidfVectorizer, a row of NaN, or an error.
    pooling, language : as in `Model.embed`.
    """

    def __init__(
        self,
        model: Model | str | os.PathLike[str],
        *,
        normalize: bool = True,
        missing: Literal["zeros", "nan", "raise"] = "zeros",
        pooling: Pooling | None = None,
        language: str | None = None,
    ) -> None:
        self.model = model
        self.normalize = normalize
        self.missing = missing
        self.pooling = pooling
        self.language = language

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        """Open the model. One on a server is pinned, so that a promotion cannot change a fitted pipeline's features."""
        self.model_ = self.model.pinned() if isinstance(self.model, Model) else load(self.model)
        return self

    def transform(self, X: Iterable[str]) -> Floats:
        """Give a row for each text."""
        check_is_fitted(self)
        texts = as_texts(X)
        vectors, coverage = self.model_.embed_with_coverage(texts, pooling=self.pooling, language=self.language)
        if self.missing == "raise" and not coverage.all():
            text = quoted(texts[coverage.argmin()])
            raise InvalidRequest(f"{text} has no word that {self.model_.ref} knows. Leave it out.", "no_known_word")
        if self.missing == "zeros":
            vectors[coverage == 0] = 0
        return unit_rows(vectors) if self.normalize else vectors

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """Name the columns."""
        check_is_fitted(self)
        return np.array([f"nearword{at}" for at in range(self.model_.info().dim)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
