"""Questions about a few words."""

import numpy as np

from app.arrays import Array, Floats, unit_rows
from app.embeddings.model import Model
from app.embeddings.space import Parts, Space
from app.errors import BadInput
from app.inference.contexts import softmax, tree_probabilities
from app.specs.queries import Terms, weights_of


def cosines(first: Floats, second: Floats) -> Array:
    """Row by row. NaN where a vector is zero."""
    products = np.einsum("ij,ij->i", unit_rows(first), unit_rows(second)).astype(np.float64)
    return np.where(first.any(axis=1) & second.any(axis=1), products.clip(-1, 1), np.nan)


def belonging(space: Space, words: list[str]) -> tuple[Floats, Parts]:
    """Each word's cosine with the mean of them all. The lowest is the odd one out."""
    lookup = space.directions(words)
    return lookup.vectors @ unit_rows(lookup.vectors.mean(axis=0)), lookup.parts


def axis_between(space: Space, positive: Terms, negative: Terms) -> tuple[Floats, Parts]:
    high = space.directions(list(positive))
    low = space.directions(list(negative))
    axis = _weighted_mean(high.vectors, positive) - _weighted_mean(low.vectors, negative)
    if np.abs(axis).max() < 1e-6:
        raise BadInput("`positive` and `negative` have the same mean, so they span no axis. Change one.", "zero_vector")
    return unit_rows(axis), high.parts | low.parts


def _weighted_mean(units: Floats, terms: Terms) -> Array:
    weights = np.array(weights_of(terms))
    return np.asarray(weights @ units / (np.abs(weights).sum() or 1))


def context_probabilities(model: Model, word: str) -> tuple[Array, Parts]:
    """P(o | word) for every word o of the vocabulary."""
    if not model.traits.loss:
        raise BadInput(f"{model.ref} has no output layer. Use a skipgram or cbow model.", "wrong_model_type")
    space = model.space()
    lookup = space.lookup([word])
    if not lookup.found[0]:
        raise space.unusable_word(word, found=False)
    scores = (model.heads["context_vectors"] @ lookup.vectors[0]).astype(np.float64)
    if model.traits.loss == "hierarchical":
        return tree_probabilities(scores, model.heads["tree_links"]), lookup.parts
    if model.traits.loss == "negative":
        # Negative sampling learns how much likelier a word is than its chance as a negative.
        scores += model.manifest.spec["ns_exponent"] * np.log(np.maximum(space.vocabulary.counts, 1))
    return softmax(scores), lookup.parts
