"""What a classifier's scores are made of. It is linear, so each word and phrase has an exact share."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints, batches, norms_of, top_columns
from nearword.bags import Bags
from nearword.models.classification import Predictor, ReadTexts
from nearword.models.inference.classifier import ngram_rows, ngram_spans, pooling_weights, stem_hashes
from nearword.text.hashing import combine_hashes, find_hashes, hash_words

_FLOATS_AT_ONCE = 1 << 20
_MOST_CANDIDATE_FLOATS = 10_000_000


class Evidence(NamedTuple):
    """Of one text. For each label, the weights and the bias add up to its score."""

    phrases: list[str]
    weights: Array  # [label, phrase]
    biases: Array


class Explainer:
    def __init__(self, predictor: Predictor) -> None:
        self._model = model = predictor.model
        self._space = predictor.space
        self._names_pairs = predictor.is_in_trained_language and "common_pairs" in model.heads
        self._dim = model.manifest.dim
        weights = model.heads["label_weights"]
        bias = model.heads["label_bias"]
        # Where labels exclude each other, what all of them share speaks for none. So scores count from their mean.
        is_relative = not model.head_config.multi_label
        self._shared_weights = is_relative * weights.mean(axis=0)
        self._biases = bias - is_relative * bias.mean()

    def _label_weights(self, labels: Ints) -> Floats:
        weights: Floats = self._model.heads["label_weights"][labels] - self._shared_weights
        return weights

    def _feature_vectors(self, rows: Ints) -> Floats:
        space = self._space
        is_word = rows < len(space.vocabulary)
        vectors = np.empty((len(rows), self._dim), np.float32)
        vectors[is_word] = space.vectors[rows[is_word]]
        vectors[~is_word] = self._model.heads["ngram_vectors"][rows[~is_word] - len(space.vocabulary)]
        return vectors

    def explain(self, texts: ReadTexts, number: int, labels: Ints) -> Evidence:
        """Share out one text's scores among its words and phrases."""
        own = slice(number, number + 1)
        text = texts._replace(tokens=texts.tokens.take(own), ngrams=texts.ngrams.take(own))
        label_weights = self._label_weights(labels)
        firsts, lasts, shares = self._trained_shares(text, label_weights[:, : self._dim])
        if text.pretrained is not None:
            places = text.tokens.places()
            firsts = np.concatenate([firsts, places])
            lasts = np.concatenate([lasts, places])
            shares = np.concatenate([shares, _pretrained_shares(text, label_weights[:, self._dim :])])
        words = [text.words[at] for at in text.tokens.rows.tolist()]
        numbers: dict[str, int] = {}
        spelt = (" ".join(words[first : last + 1]) for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True))
        owners = [numbers.setdefault(phrase, len(numbers)) for phrase in spelt]
        weights = np.zeros((len(numbers), len(labels)))
        np.add.at(weights, owners, shares)
        return Evidence(list(numbers), weights.T, self._biases[labels])

    def _trained_shares(self, text: ReadTexts, label_weights: Floats) -> tuple[Ints, Ints, Array]:
        """Give where each known word and n-gram starts and ends, and what it adds to each label."""
        places = text.tokens.places()
        firsts, lasts = ngram_spans(len(places), self._model.head_config.word_ngrams)
        rows = np.concatenate(
            [text.word_rows[text.tokens.rows], ngram_rows(text.ngrams.rows, len(self._space.vocabulary))]
        )
        is_known = rows >= 0
        features, feature_of, repeats = np.unique(rows[is_known], return_inverse=True, return_counts=True)
        effects = np.empty((len(features), len(label_weights)))
        for part in batches(len(features), _FLOATS_AT_ONCE // self._dim):
            effects[part] = self._feature_vectors(features[part]) @ label_weights.T
        weights = pooling_weights(Bags(features, np.array([0, len(features)])), self._space.extras["importance"])
        effects *= (weights / repeats)[:, None]  # a feature counts once, however often it occurs
        return (
            np.concatenate([places, firsts])[is_known],
            np.concatenate([places, lasts])[is_known],
            effects[feature_of],
        )

    def strongest(self, labels: Ints, k: int) -> list[list[tuple[str, float]]]:
        """List the k words and pairs of words that speak most for each label, with their weights."""
        phrases, vectors = self._candidates()
        found = []
        for part in batches(len(labels), _FLOATS_AT_ONCE // len(phrases)):
            weights = self._label_weights(labels[part])[:, : self._dim] @ vectors.T
            for own, best in zip(weights, top_columns(weights, min(k, len(phrases))).tolist(), strict=True):
                found.append([(phrases[at], float(own[at])) for at in best if own[at] > 0])
        return found

    def _candidates(self) -> tuple[list[str], Floats]:
        """List the commonest words and pairs, each with what it adds to a text's vector before that is scaled."""
        space = self._space
        most = _MOST_CANDIDATE_FLOATS // (2 * self._dim)
        rows = np.arange(min(most, len(space.vocabulary)))
        words = space.vocabulary.words(rows)
        vectors = space.vectors[rows] * space.extras["importance"][rows, None]
        vectors += self._ngram_effects(stem_hashes(words))
        if not self._names_pairs:
            return words, vectors
        firsts, seconds = map(space.vocabulary.words, self._model.heads["common_pairs"][:most].T)
        of_pairs = self._ngram_effects(combine_hashes(hash_words(firsts), hash_words(seconds)))
        return words + list(map(" ".join, zip(firsts, seconds, strict=True))), np.concatenate([vectors, of_pairs])

    def _ngram_effects(self, hashes: Array) -> Floats:
        space = self._space
        found = find_hashes(self._model.heads["ngram_hashes"], hashes)
        rows = found[found >= 0] + len(space.vocabulary)
        effects = np.zeros((len(hashes), self._dim), np.float32)
        effects[found >= 0] = self._feature_vectors(rows) * space.extras["importance"][rows, None]
        return effects


def _pretrained_shares(text: ReadTexts, label_weights: Floats) -> Array:
    """Give what each word of one text adds to each label by its pretrained vector."""
    assert text.pretrained is not None
    distinct, word_of = np.unique(text.tokens.rows, return_inverse=True)
    length = norms_of(text.tokens.sum(text.pretrained))[0]
    shares: Array = (text.pretrained[distinct] @ label_weights.T)[word_of] / (length or 1)
    return shares
