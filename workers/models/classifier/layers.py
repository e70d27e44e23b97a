"""A classifier's last layer: that of its own words, blended with any that reads pretrained vectors."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Floats
from nearword.models.inference.classifier import label_scores


class Layer(NamedTuple):
    weights: Floats
    bias: Floats

    def scores(self, pooled: Floats) -> Floats:
        return label_scores(pooled, self.weights, self.bias)


class Layers(NamedTuple):
    words: Layer
    pretrained: Layer | None

    def blended(self, pretrained_share: float) -> Layer:
        """Make one layer, for a text's two vectors side by side."""
        if not self.pretrained:
            return self.words
        own_share = 1 - pretrained_share
        return Layer(
            np.hstack([own_share * self.words.weights, pretrained_share * self.pretrained.weights]),
            own_share * self.words.bias + pretrained_share * self.pretrained.bias,
        )
