"""The classifier's forward pass: weighted word and n-gram vectors, summed, into a linear layer."""

from functools import cache
from itertools import accumulate

import numpy as np

from nearword.arrays import Array, Flags, pack_pairs, unpack_pairs
from nearword.bags import Bags
from nearword.models.inference.contexts import sigmoid, softmax
from nearword.text.hashing import combine_hashes, find_hashes, hash_words

_STEM_LETTERS = 4
_OPENING_WORDS = 5
_LONG_TEXT = 7  # words
_START = np.uint64(0x9E3779B97F4A7C15)  # stands before each text, so that n-grams can tell how it opens
_GAP = np.uint64(0xBF58476D1CE4E5B9)


def ngram_hashes(words: list[str], tokens: Bags, longest: int) -> Bags:
    """Hash each text's runs of 2 to `longest` words and, with those, a few looser hints of form and order.

    `tokens` are positions in `words`. Stored classifiers depend on these very hashes.
    """
    if longest == 1:
        return Bags(np.empty(0, np.uint64), 0 * tokens.offsets)
    places = tokens.places()
    own = hash_words(words)[tokens.rows]
    stems = hash_words([f"{word[:_STEM_LETTERS]} " for word in words])[tokens.rows]
    lengths = tokens.spread(np.minimum(tokens.lengths, _LONG_TEXT)).astype(np.uint64)

    def earlier(back: int) -> Array:
        hashes = np.empty_like(own)
        hashes[back:] = own[:-back]
        hashes[places < back] = _START
        return hashes

    runs = list(accumulate(map(earlier, range(1, longest)), lambda run, word: combine_hashes(word, run), initial=own))
    # Each kind has a hash for every word. `_kinds_by_place` says for which words it holds.
    kinds = [
        *runs[1:],
        stems,  # "bake" and "baked" share what is learned
        combine_hashes(earlier(2) ^ _GAP, own),  # "not ... good"
        stems ^ _START,  # a text often names its subject first
        combine_hashes(runs[1], lengths),  # an opening means something else in a very short text
    ]
    holds = _kinds_by_place(longest).take(places, axis=0, mode="clip")
    return Bags(np.array(kinds).T.ravel(), tokens.offsets * len(kinds)).where(holds.ravel())


@cache
def _kinds_by_place(longest: int) -> Flags:
    """Say which kinds of n-gram a word has at each place in its text. The last row holds for all later places."""
    places = np.arange(max(_OPENING_WORDS, longest) + 1)
    runs = [places >= back - 1 for back in range(1, longest)]
    return np.column_stack([*runs, places >= 0, places >= 1, places < _OPENING_WORDS, places == 1])


def text_features(words: Bags, ngrams: Bags, known_ngrams: Array, vocabulary_size: int) -> Bags:
    """List each text's known features, once each: the rows of its words, then those of its n-grams.

    `words` has rows, or -1. `ngrams` has hashes, and row vocabulary_size + i stands for known_ngrams[i].
    """
    found = find_hashes(known_ngrams, ngrams.rows)
    found[found >= 0] += vocabulary_size
    features = np.concatenate([words.rows, found])
    keys = pack_pairs(np.concatenate([words.owners(), ngrams.owners()]), features)
    keys.sort()  # an unknown feature's key is -1
    texts, features = unpack_pairs(keys[keys > np.concatenate([[-1], keys[:-1]])])
    return Bags(features, texts.searchsorted(np.arange(words.size + 1)))


def pooling_weights(features: Bags, importance: Array) -> Array:
    """Weigh each text's features by their importances, scaled to length 1 as TF-IDF's are."""
    weights = importance.take(features.rows)
    texts = features.owners()
    lengths = np.sqrt(np.bincount(texts, weights * weights)).astype(weights.dtype)
    scaled: Array = weights / lengths[texts]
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
