"""Predicting with a stored classifier."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints, batches, top_columns
from nearword.bags import Bags
from nearword.errors import BadInput
from nearword.models.inference.classifier import label_scores, ngram_hashes, pooling_weights, text_features
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.models.text_vectors import token_bags, words_left_out

_SCORES_AT_ONCE = 1 << 18


class Predicted(NamedTuple):
    labels: Ints  # each text's k likeliest
    probabilities: Floats
    coverage: Array
    unknown: list[list[str]]


def labels_of(model: MappedModel) -> list[str]:
    if not model.head_config.labels:
        raise BadInput(f"{model.ref} has no labels. Use a model of type classifier.", "wrong_model_type")
    return model.head_config.labels


def space_of(model: MappedModel, language: str | None) -> Space:
    """Choose a classifier's space: by default, that of the texts that it was trained on.

    Only a frozen classifier keeps a second language.
    """
    return model.space(language or model.manifest.spec.get("language"))


class PooledTexts(NamedTuple):
    pooled: Floats  # each text's weighted sum of its features' vectors
    coverage: Array
    unknown: list[list[str]]


def pool_texts(model: MappedModel, texts: list[str], language: str | None) -> PooledTexts:
    space = space_of(model, language)
    size = len(space.vocabulary)
    words, tokens = token_bags(space, texts)
    word_rows = space.vocabulary.rows(words)
    ngrams = ngram_hashes(words, tokens, model.head_config.word_ngrams)
    features = text_features(Bags(word_rows[tokens.rows], tokens.offsets), ngrams, model.heads["ngram_hashes"], size)
    weights = pooling_weights(features, space.extras["importance"])
    is_word = features.rows < size
    pooled = features.where(is_word).sum(space.vectors, weights[is_word])
    of_ngrams = Bags(features.rows - size, features.offsets).where(~is_word)
    pooled += of_ngrams.sum(model.heads["ngram_vectors"], weights[~is_word])
    return PooledTexts(pooled, *words_left_out(words, tokens, word_rows >= 0))


def _rank_labels(model: MappedModel, pooled: Floats, k: int) -> tuple[Ints, Floats]:
    """Find each pooled text's k likeliest labels, and their probabilities."""
    label_count = len(labels_of(model))
    k = min(k, label_count)
    config = model.head_config
    labels = np.empty((len(pooled), k), np.int64)
    probabilities = np.empty((len(pooled), k), np.float32)
    for part in batches(len(pooled), _SCORES_AT_ONCE // label_count):
        scores = label_scores(pooled[part], model.heads["label_weights"], model.heads["label_bias"])
        labels[part] = best = top_columns(scores, k)
        probabilities[part] = config.calibration.probabilities_of(scores, best, config.multi_label)
    return labels, probabilities


def predict(model: MappedModel, texts: list[str], k: int, language: str | None = None) -> Predicted:
    pooled, coverage, unknown = pool_texts(model, texts, language)
    return Predicted(*_rank_labels(model, pooled, k), coverage, unknown)
