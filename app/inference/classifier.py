"""The classifier's forward pass: weighted word and n-gram vectors, summed, into a linear layer."""

import numpy as np

from app.arrays import Array
from app.inference.contexts import sigmoid, softmax
from app.inference.pooling import Bags
from app.text.hashing import combine_hashes

_EDGE = np.uint64(0x9E3779B97F4A7C15)  # stands before each text, so n-grams can tell how it opens


def ngram_hashes(words: Bags, longest: int) -> Bags:
    """From the hashes of each text's words, those of its runs of 2 to `longest` words."""
    places = np.arange(len(words.rows)) - words.spread(words.offsets[:-1])
    runs = np.empty((len(places), longest - 1), np.uint64)
    hashes = words.rows
    for back in range(1, longest):
        hashes = runs[:, back - 1] = combine_hashes(np.where(places >= back, np.roll(words.rows, back), _EDGE), hashes)
    fits = places[:, None] >= np.arange(longest - 1)
    return Bags(runs.ravel(), words.offsets * (longest - 1)).where(fits.ravel())


def distinct_features(parts: list[Bags]) -> Bags:
    """Each text's features from all the parts, once each. Negative ones are unknown, and left out."""
    keys = np.concatenate([(part.owners() << 32 | part.rows)[part.rows >= 0] for part in parts])
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return Bags(keys & 0xFFFFFFFF, keys.searchsorted(np.arange(parts[0].size + 1) << 32))


def pooling_weights(features: Bags, importance: Array) -> Array:
    """Each text's importances, scaled to length 1 as TF-IDF's are."""
    weights = importance[features.rows]
    lengths = np.sqrt(np.bincount(features.owners(), weights * weights, features.size))
    scaled: Array = weights / features.spread(lengths.astype(weights.dtype))
    return scaled


def label_probabilities(pooled: Array, weights: Array, bias: Array, multi_label: bool) -> Array:
    scores = pooled @ weights.T
    scores += bias
    return sigmoid(scores) if multi_label else softmax(scores)


def text_fingerprints(words: Bags) -> Array:
    """From the hashes of each text's words, one that is the same for the same words in the same order."""
    places = np.arange(len(words.rows)) - words.spread(words.offsets[:-1])
    sums = np.zeros(words.size, np.uint64)
    np.add.at(sums, words.owners(), combine_hashes(words.rows, places.astype(np.uint64)))
    return sums
