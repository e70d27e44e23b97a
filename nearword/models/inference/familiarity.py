"""How much a text is like a classifier's training texts.

A text's fit is the mean, over its words, of how much likelier each is in those texts than in everyday language.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Ints
from nearword.bags import Bags
from nearword.models.inference.classifier import pair_hashes
from nearword.models.inference.contexts import sigmoid
from nearword.text.hashing import find_hashes, hash_words

UNFAMILIAR_BELOW = 0.02
_WEIGHT_PER_LETTER = 0.32
_MOST_LETTERS = 8
_USUAL_LETTERS = 5


def rarity_by_length(words: list[str]) -> Array:
    """Weigh words of which nothing else is known. Longer ones are rarer anywhere, so they surprise less when unseen."""
    letters = np.fromiter(map(len, words), np.float32, len(words))
    weights: Array = _WEIGHT_PER_LETTER * (np.minimum(letters, _MOST_LETTERS) - _USUAL_LETTERS)
    return weights


class FitTable(NamedTuple):
    """What words and pairs of words add to a fit, beyond what an unseen word adds by its length."""

    hashes: Array  # their low halves, ascending
    weights: Array

    def fits(self, words: list[str], tokens: Bags, find: Callable[[Array, Array], Ints] = find_hashes) -> Array:
        hashes = hash_words(words)
        rows = find(self.hashes, np.concatenate([hashes, pair_hashes(hashes, tokens)]))
        weights = np.where(rows >= 0, self.weights[rows], np.float32(0))
        of_words = rarity_by_length(words) + weights[: len(words)]
        sums = np.bincount(tokens.owners(), of_words[tokens.rows] + weights[len(words) :], tokens.size)
        fits: Array = sums / np.maximum(1, tokens.lengths)
        return fits


@dataclass(frozen=True)
class FamiliarityScale:
    """The fits of held-out texts."""

    usual: float  # the median
    lowest: float  # a text below this is unfamiliar

    def familiarities(self, fits: Array) -> Array:
        """Turn fits into about the share of held-out texts that fit less."""
        steepness = math.log(1 / UNFAMILIAR_BELOW - 1) / (self.usual - self.lowest)
        return sigmoid(steepness * (fits - self.usual))


def with_doubt(probabilities: Array, familiarities: Array, chance: float) -> Array:
    """Move unfamiliar texts' probabilities towards chance, since no held-out text vouches for them."""
    if familiarities.min(initial=1) >= UNFAMILIAR_BELOW:
        return probabilities
    trust = np.minimum(1, familiarities / UNFAMILIAR_BELOW).astype(probabilities.dtype)[:, None]
    doubted: Array = probabilities - (1 - trust) * (probabilities - chance)
    return doubted
