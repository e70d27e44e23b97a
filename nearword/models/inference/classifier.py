"""The classifier's forward pass: weighted word and n-gram vectors, summed, into a linear layer."""

from functools import cache, partial
from itertools import accumulate

import numpy as np

from nearword.arrays import Array, Flags, Ints
from nearword.bags import Bags
from nearword.models.inference.contexts import sigmoid, softmax
from nearword.text.hashing import combine_hashes, hash_words

_STEM_LETTERS = 4
_OPENING_WORDS = 5
_LONG_TEXT = 7  # words
_LEAST_SQUARE = 1e-30
_START = np.uint64(0x9E3779B97F4A7C15)  # stands before each text, so that n-grams can tell how it opens
_GAP = np.uint64(0xBF58476D1CE4E5B9)


def stem_hashes(words: list[str]) -> Array:
    return hash_words([f"{word[:_STEM_LETTERS]} " for word in words])


def pair_hashes(word_hashes: Array, tokens: Bags) -> Array:
    """Hash each word with the one before it."""
    own = word_hashes[tokens.rows]
    return combine_hashes(_earlier(own, tokens.places(), 1), own)


def _earlier(own: Array, places: Ints, back: int) -> Array:
    hashes = np.empty_like(own)
    hashes[back:] = own[:-back]
    hashes[places < back] = _START
    return hashes


def ngram_hashes(words: list[str], tokens: Bags, longest: int) -> Bags:
    """Hash each text's runs of 2 to `longest` words and, with those, a few looser hints of form and order.

    `tokens` are positions in `words`. Stored classifiers depend on these very hashes.
    """
    if longest == 1:
        return Bags(np.empty(0, np.uint64), 0 * tokens.offsets)
    places = tokens.places()
    own = hash_words(words)[tokens.rows]
    stems = stem_hashes(words)[tokens.rows]
    lengths = tokens.spread(np.minimum(tokens.lengths, _LONG_TEXT)).astype(np.uint64)
    earlier = partial(_earlier, own, places)
    runs = list(accumulate(map(earlier, range(1, longest)), lambda run, word: combine_hashes(word, run), initial=own))
    # Each kind has a hash for every word. `_kinds_by_place` says for which words it holds, and `ngram_spans` how far
    # back it reaches.
    kinds = [
        *runs[1:],
        stems,  # "bake" and "baked" share what is learned
        combine_hashes(earlier(2) ^ _GAP, own),  # "not ... good"
        stems ^ _START,  # a text often names its subject first
        combine_hashes(runs[1], lengths),  # an opening means something else in a very short text
    ]
    holds = _kinds_by_place(longest).take(places, axis=0, mode="clip")
    return Bags(np.array(kinds).T.ravel(), tokens.offsets * len(kinds)).where(holds.ravel())


def ngram_spans(length: int, longest: int) -> tuple[Ints, Ints]:
    """Give the places of the first and the last word of each n-gram that `ngram_hashes` finds in one text."""
    places = np.arange(length if longest > 1 else 0)
    lasts, kinds = _kinds_by_place(longest).take(places, axis=0, mode="clip").nonzero()
    reaches = np.array([*range(1, longest), 0, 2, 0, 1])
    return np.maximum(0, lasts - reaches[kinds]), lasts


@cache
def _kinds_by_place(longest: int) -> Flags:
    """Say which kinds of n-gram a word has at each place in its text. The last row holds for all later places."""
    places = np.arange(max(_OPENING_WORDS, longest) + 1)
    runs = [places >= back - 1 for back in range(1, longest)]
    return np.column_stack([*runs, places >= 0, places >= 1, places < _OPENING_WORDS, places == 1])


def ngram_rows(places: Ints, vocabulary_size: int) -> Ints:
    """Give n-grams their rows, which follow the words'. An unknown one stays -1."""
    return np.where(places >= 0, places + vocabulary_size, -1)


def text_features(words: Bags, ngrams: Bags, vocabulary_size: int) -> Bags:
    """List each text's known features, once each: the rows of its words, then those of its n-grams."""
    rows = np.concatenate([words.rows, ngram_rows(ngrams.rows, vocabulary_size)])
    return Bags.of_pairs(np.concatenate([words.owners(), ngrams.owners()]), rows, words.size)


def pooling_lengths(*parts: tuple[Bags, Array]) -> Array:
    """Give what each text's weights are divided by, so that they have length 1 as TF-IDF's do."""
    squares = sum(np.bincount(features.owners(), weights * weights, features.size) for features, weights in parts)
    lengths: Array = np.sqrt(np.maximum(squares, _LEAST_SQUARE)).astype(parts[0][1].dtype)
    return lengths


def pooling_weights(features: Bags, importance: Array) -> Array:
    """Weigh each text's features by their importances."""
    weights = importance.take(features.rows)
    scaled: Array = weights / features.spread(pooling_lengths((features, weights)))
    return scaled


def label_scores(pooled: Array, weights: Array, bias: Array) -> Array:
    scores: Array = pooled @ weights.T
    scores += bias
    return scores


def label_probabilities(scores: Array, multi_label: bool) -> Array:
    return sigmoid(scores) if multi_label else softmax(scores)


def text_fingerprints(words: list[str], tokens: Bags) -> Array:
    """Give a hash for each text that is the same for the same words in the same order."""
    sums = np.zeros(tokens.size, np.uint64)
    np.add.at(sums, tokens.owners(), combine_hashes(hash_words(words)[tokens.rows], tokens.places().astype(np.uint64)))
    return sums
