"""Predicting with a stored classifier."""

from typing import NamedTuple

import numpy as np

from app.arrays import Array, Floats, Ints, batches, top_columns
from app.embeddings.model import Model
from app.embeddings.space import Space
from app.embeddings.texts import token_bags, words_left_out
from app.errors import BadInput
from app.inference.classifier import distinct_features, label_scores, ngram_hashes, pooling_weights
from app.inference.pooling import Bags
from app.text.hashing import find_hashes

_SCORES_AT_ONCE = 1 << 18


class Predicted(NamedTuple):
    labels: Ints  # each text's k likeliest
    probabilities: Floats
    coverage: Array
    unknown: list[list[str]]


def labels_of(model: Model) -> list[str]:
    if not model.traits.labels:
        raise BadInput(f"{model.ref} has no labels. Use a model of type classifier.", "wrong_model_type")
    return model.traits.labels


def space_of(model: Model, language: str | None) -> Space:
    """By default, that of the texts that it was trained on. Only a frozen classifier keeps a second language."""
    return model.space(language or model.manifest.spec["language"])


def predict(model: Model, texts: list[str], k: int, language: str | None = None) -> Predicted:
    space, heads = space_of(model, language), model.heads
    words, bags = token_bags(space, texts)
    word_rows = space.vocabulary.rows(words)
    rows = word_rows[bags.rows]
    size = len(space.vocabulary)
    ngrams = ngram_hashes(words, bags, model.traits.word_ngrams)
    ngram_rows = find_hashes(heads["ngram_hashes"], ngrams.rows)
    known = Bags(rows, bags.offsets)
    features = distinct_features([known, Bags(np.where(ngram_rows < 0, -1, size + ngram_rows), ngrams.offsets)])
    weights = pooling_weights(features, space.extras["importance"])
    is_word = features.rows < size
    of_words, of_ngrams = features.where(is_word), features.where(~is_word)
    pooled = of_words.sum(space.vectors, weights[is_word])
    if len(of_ngrams.rows):
        pooled += Bags(of_ngrams.rows - size, of_ngrams.offsets).sum(heads["ngram_vectors"], weights[~is_word])
    k = min(k, len(labels_of(model)))
    labels, chances = np.empty((len(texts), k), np.int64), np.empty((len(texts), k), np.float32)
    for part in batches(len(texts), _SCORES_AT_ONCE // len(labels_of(model))):
        scores = label_scores(pooled[part], heads["label_weights"], heads["label_bias"])
        labels[part] = top_columns(scores, k)
        chances[part] = model.traits.calibration.probabilities_of(scores, labels[part], model.traits.multi_label)
    return Predicted(labels, chances, *words_left_out(words, bags, word_rows >= 0))
