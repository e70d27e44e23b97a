"""The classifier's forward pass: weighted word and n-gram vectors, summed, into a linear layer."""

from itertools import accumulate

import numpy as np

from nearword.arrays import Array, pack_pairs, unpack_pairs
from nearword.bags import Bags
from nearword.models.inference.contexts import sigmoid, softmax
from nearword.text.hashing import combine_hashes, find_hashes, hash_words

_STEM_LETTERS = 4
_OPENING_WORDS = 5
_LONG_TEXT = 7  # words
_START = np.uint64(0x9E3779B97F4A7C15)  # stands before each text, so that n-grams can tell how it opens
_GAP = np.uint64(0xBF58476D1CE4E5B9)


def ngram_hashes(words: list[str], tokens: Bags, longest: int) -> Bags:
    """Each text's runs of 2 to `longest` words and, with those, a few looser hints of form and order.

    `tokens` are positions in `words`. Stored classifiers depend on these very hashes.
    """
    if longest == 1:
        return Bags(np.empty(0, np.uint64), 0 * tokens.offsets)
    places = tokens.places()
    own = hash_words(words)[tokens.rows]
    stems = hash_words([f"{word[:_STEM_LETTERS]} " for word in words])[tokens.rows]
    lengths = tokens.spread(np.minimum(tokens.lengths, _LONG_TEXT)).astype(np.uint64)

    def earlier(back: int) -> Array:
        return np.where(places >= back, np.roll(own, back), _START)

    runs = list(accumulate(map(earlier, range(1, longest)), lambda run, word: combine_hashes(word, run), initial=own))
    # Each kind is a hash for every word, and the words that it holds for.
    kinds = [(runs[back], places >= back - 1) for back in range(1, longest)] + [
        (stems, places >= 0),  # "bake" and "baked" share what is learned
        (combine_hashes(earlier(2) ^ _GAP, own), places >= 1),  # "not ... good"
        (stems ^ _START, places < _OPENING_WORDS),  # a text often names its subject first
        (combine_hashes(runs[1], lengths), places == 1),  # an opening means something else in a very short text
    ]
    hashes, holds = (np.column_stack(part).ravel() for part in zip(*kinds, strict=True))
    return Bags(hashes, tokens.offsets * len(kinds)).where(holds)


def text_features(words: Bags, ngrams: Bags, known_ngrams: Array, vocabulary_size: int) -> Bags:
    """List each text's known features, once each: the rows of its words, then those of its n-grams.

    `words` has rows, or -1. `ngrams` has hashes, and row vocabulary_size + i stands for known_ngrams[i].
    """
    found = find_hashes(known_ngrams, ngrams.rows)
    word_keys = pack_pairs(words.owners(), words.rows)[words.rows >= 0]
    ngram_keys = pack_pairs(ngrams.owners(), vocabulary_size + found)[found >= 0]
    keys = np.concatenate([word_keys, ngram_keys])
    keys.sort()
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    texts, features = unpack_pairs(keys[is_first])
    return Bags(features, texts.searchsorted(np.arange(words.size + 1)))


def pooling_weights(features: Bags, importance: Array) -> Array:
    """Each text's importances, scaled to length 1 as TF-IDF's are."""
    weights = importance[features.rows]
    lengths = np.sqrt(np.bincount(features.owners(), weights * weights, features.size))
    scaled: Array = weights / features.spread(lengths.astype(weights.dtype))
    return scaled


def label_scores(pooled: Array, weights: Array, bias: Array) -> Array:
    scores: Array = pooled @ weights.T
    scores += bias
    return scores


def label_probabilities(scores: Array, multi_label: bool) -> Array:
    return sigmoid(scores) if multi_label else softmax(scores)


def text_fingerprints(words: list[str], tokens: Bags) -> Array:
    """A hash for each text that is the same for the same words in the same order."""
    sums = np.zeros(tokens.size, np.uint64)
    np.add.at(sums, tokens.owners(), combine_hashes(hash_words(words)[tokens.rows], tokens.places().astype(np.uint64)))
    return sums
