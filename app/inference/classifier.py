"""The classifier's forward pass: weighted word and n-gram vectors, summed, into a linear layer."""

import numpy as np

from app.arrays import Array
from app.inference.contexts import sigmoid, softmax
from app.inference.pooling import Bags
from app.text.hashing import combine_hashes, hash_words

_STEM_LETTERS = 4
_EDGE = np.uint64(0x9E3779B97F4A7C15)  # stands before each text, so n-grams can tell how it opens


def _places(tokens: Bags) -> Array:
    return np.arange(len(tokens.rows)) - tokens.spread(tokens.offsets[:-1])


def ngram_hashes(words: list[str], tokens: Bags, longest: int) -> Bags:
    """Each text's runs of 2 to `longest` words and, with those, its words' first letters, which let
    "bake" and "baked" share what is learned. `tokens` are positions in `words`."""
    if longest == 1:
        return Bags(np.empty(0, np.uint64), 0 * tokens.offsets)
    places, own = _places(tokens), hash_words(words)[tokens.rows]
    columns = [hash_words([f"{word[:_STEM_LETTERS]} " for word in words])[tokens.rows]]
    run = own
    for back in range(1, longest):
        columns.append(run := combine_hashes(np.where(places >= back, np.roll(own, back), _EDGE), run))
    fits = places[:, None] >= np.arange(longest) - 1
    return Bags(np.column_stack(columns).ravel(), tokens.offsets * longest).where(fits.ravel())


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


def text_fingerprints(words: list[str], tokens: Bags) -> Array:
    """A hash for each text that is the same for the same words in the same order."""
    sums = np.zeros(tokens.size, np.uint64)
    np.add.at(sums, tokens.owners(), combine_hashes(hash_words(words)[tokens.rows], _places(tokens).astype(np.uint64)))
    return sums
