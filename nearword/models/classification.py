"""Predicting with a stored classifier."""

from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, batches, has_direction, top_columns, unit_rows
from nearword.bags import Bags
from nearword.errors import BadInput
from nearword.models.inference.classifier import label_scores, ngram_hashes, pooling_lengths
from nearword.models.inference.familiarity import UNFAMILIAR_BELOW, FitTable, with_doubt
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.models.text_vectors import token_bags
from nearword.text.hashing import find_hashes
from nearword.vector_store import VectorStore

_SCORES_AT_ONCE = 1 << 18


class ReadTexts(NamedTuple):
    """Texts as a classifier sees them."""

    words: list[str]
    tokens: Bags  # as positions in `words`
    word_rows: Ints  # of each of `words`, or -1
    ngrams: Bags  # as places among the model's, or -1
    pretrained: Floats | None  # each word's vector in the model's static table

    @property
    def has_vector(self) -> Flags:
        """Whether each of `words` counts."""
        is_trained = self.word_rows >= 0
        return is_trained if self.pretrained is None else is_trained | has_direction(self.pretrained)


class Predicted(NamedTuple):
    labels: Ints  # each text's k likeliest
    probabilities: Floats
    is_answered: Flags  # the text has a word that counts
    familiarities: Array | None

    @property
    def is_unfamiliar(self) -> Flags:
        if self.familiarities is None:
            return np.zeros(len(self.labels), bool)
        return self.familiarities < UNFAMILIAR_BELOW


def labels_of(model: MappedModel) -> list[str]:
    if not model.head_config.labels:
        raise BadInput(f"{model.ref} has no labels. Use a model of type classifier.", "wrong_model_type")
    return model.head_config.labels


def space_of(model: MappedModel, language: str | None) -> Space:
    """Choose a classifier's space: by default, that of the texts that it was trained on.

    Only a frozen classifier keeps a second language.
    """
    return model.space(language or model.manifest.spec.get("language"))


class Predictor:
    """A classifier in one of its languages. For whole tables, a worker compiles the first four methods."""

    def __init__(self, model: MappedModel, language: str | None = None) -> None:
        self.model = model
        self.labels = labels_of(model)
        self.space = space_of(model, language)
        self.is_in_trained_language = self.space is space_of(model, None)
        self.word_vectors = self.space.vectors
        self.ngram_vectors = model.heads["ngram_vectors"]
        self.label_weights = model.heads["label_weights"][:]

    def token_bags(self, texts: list[str]) -> tuple[list[str], Bags]:
        return token_bags(self.space, texts)

    def find(self, ascending: Array, wanted: Array) -> Ints:
        return find_hashes(ascending, wanted)

    def distinct(self, bags: Bags) -> Bags:
        return bags.distinct()

    def sum(self, bags: Bags, matrix: VectorStore, weights: Array | None = None) -> Floats:
        return bags.sum(matrix, weights)

    def read(self, texts: list[str]) -> ReadTexts:
        model = self.model
        words, tokens = self.token_bags(texts)
        hashes = ngram_hashes(words, tokens, model.head_config.word_ngrams)
        ngrams = Bags(self.find(model.heads["ngram_hashes"], hashes.rows), hashes.offsets)
        pretrained = model.pretrained.word_vectors(words) if model.pretrained else None
        return ReadTexts(words, tokens, self.space.vocabulary.rows(words), ngrams, pretrained)

    def pool(self, texts: ReadTexts) -> Floats:
        """Give each text's weighted sum of its features' vectors and, after it, any pretrained vector of the text."""
        importance = self.space.extras["importance"]
        words = self.distinct(Bags(texts.word_rows[texts.tokens.rows], texts.tokens.offsets))
        ngrams = self.distinct(texts.ngrams)
        of_words = importance[words.rows]
        of_ngrams = importance[len(self.space.vocabulary) :][ngrams.rows]
        pooled = self.sum(words, self.word_vectors, of_words)
        pooled += self.sum(ngrams, self.ngram_vectors, of_ngrams)
        pooled /= pooling_lengths((words, of_words), (ngrams, of_ngrams))[:, None]
        if texts.pretrained is None:
            return pooled
        return np.hstack([pooled, unit_rows(self.sum(texts.tokens, texts.pretrained))])

    def scores(self, pooled: Floats) -> Floats:
        return label_scores(pooled, self.label_weights, self.model.heads["label_bias"])

    def rank(self, texts: ReadTexts, k: int) -> Predicted:
        """Find each text's k likeliest labels, and their probabilities."""
        k = min(k, len(self.labels))
        config = self.model.head_config
        pooled = self.pool(texts)
        labels = np.empty((len(pooled), k), np.int64)
        probabilities = np.empty((len(pooled), k), np.float32)
        for part in batches(len(pooled), _SCORES_AT_ONCE // len(self.labels)):
            scores = self.scores(pooled[part])
            labels[part] = best = top_columns(scores, k)
            probabilities[part] = config.calibration.probabilities_of(scores, best, config.multi_label)
        has_vector = texts.has_vector
        counted = texts.tokens if has_vector.all() else texts.tokens.where(has_vector[texts.tokens.rows])
        is_answered = counted.lengths > 0
        familiarities = self._familiarities(texts)
        if familiarities is not None:
            familiarities *= is_answered
            probabilities = with_doubt(probabilities, familiarities, 0 if config.multi_label else 1 / len(self.labels))
        return Predicted(labels, probabilities, is_answered, familiarities)

    def _familiarities(self, texts: ReadTexts) -> Array | None:
        """Give None where the model cannot tell, as in its second language."""
        model = self.model
        scale = model.head_config.familiarity
        if not (scale and self.is_in_trained_language):
            return None
        table = FitTable(model.heads["fit_hashes"], model.heads["fit_weights"])
        return scale.familiarities(table.fits(texts.words, texts.tokens, self.find))

    def predict(self, texts: list[str], k: int) -> Predicted:
        return self.rank(self.read(texts), k)
