"""From a classifier's scores to probabilities that mean what they say."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Array, Ints
from nearword.models.inference.contexts import sigmoid, softmax

_LEAST_SPREAD = 1e-3


@dataclass(frozen=True)
class Calibration:
    """A change of each text's scores that keeps their order. By default, none.

    One temperature does not suit all texts: those whose scores lie far apart may need more of it, or less.
    """

    scale: float = 1.0
    spread_power: float = 0.0
    # For several labels a text: beta calibration (Kull et al. 2017), which also heeds the text's best score.
    shift: float = 0.0
    positive_weight: float = 0.0
    best_score_weight: float = 0.0

    def exclusive(self, scores: Array, spreads: Array) -> Array:
        """Give probabilities that add up to 1 for each text."""
        return softmax(scores * (self.scale * spreads**self.spread_power))

    def independent(self, scores: Array) -> Array:
        """Give each label's own probability. The scores may be only each text's highest."""
        logits = self.scale * scores + self.positive_weight * np.logaddexp(0, scores)
        return sigmoid(logits + (self.shift + self.best_score_weight * scores.max(axis=1, keepdims=True)))

    def probabilities(self, scores: Array, multi_label: bool) -> Array:
        """Give the probabilities of all labels."""
        return self.independent(scores) if multi_label else self.exclusive(scores, spread_of(scores))

    def probabilities_of(self, scores: Array, best: Ints, multi_label: bool) -> Array:
        """Give the probabilities of each text's `best` labels."""
        texts = np.arange(len(scores))[:, None]
        if multi_label:
            return self.independent(scores[texts, best])
        return self.probabilities(scores, multi_label)[texts, best]


def spread_of(scores: Array) -> Array:
    """Give the standard deviation of each text's scores, as a column."""
    count = scores.shape[1]
    deviations = scores - np.add.reduce(scores, axis=1, keepdims=True) / count
    spreads: Array = np.maximum(np.sqrt(np.vecdot(deviations, deviations) / count), _LEAST_SPREAD)[:, None]
    return spreads
