"""A bag-of-words classifier: cross-entropy over a softmax, or over a sigmoid for each label.

Its loss moves the word and n-gram vectors themselves.
"""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, batches
from nearword.bags import Bags
from nearword.models.inference.classifier import label_probabilities, label_scores, pooling_weights
from workers.models.classifier.corpus import Labelled
from workers.training.kernels.bags import FROZEN, adagrad, gather, one_each
from workers.training.kernels.rows import padded_matrix, random_rows
from workers.training.loop import EpochShuffle, Objective, Step, Tally

_LABEL_RATE_SHARE = 0.3
_BIAS_RATE_SHARE = 0.05
_LABEL_SCALE = 0.5  # labels start far apart, or the vectors, which start at zero, would have no gradient
_FIRST_HISTORY = 1.0  # keeps a word's first step in proportion to its gradient
_BATCH = 128
_MIN_BATCHES = 8
_BATCHES_PER_CHUNK = 8
_PATIENCE = 2
_MIN_GAIN = 0.002


class Gradients(NamedTuple):
    loss: float
    pooled: Floats
    label_weights: Floats
    label_bias: Floats


class Classifier(Objective):
    def __init__(
        self,
        data: Labelled,
        vectors: Floats,
        frozen: Flags,
        importance: Floats,
        dim: int,
        label_count: int,
        multi_label: bool,
        seed: int,
        validation: Labelled | None = None,
    ) -> None:
        """Set up an untrained classifier.

        With `validation`, training stops once it no longer gains on those examples.
        """
        self.data = data
        self.vectors = vectors
        self.importance = importance
        self.multi_label = multi_label
        self.validation = validation
        self.seed = seed
        self.label_weights = random_rows(label_count, dim, 0 if frozen.any() else _LABEL_SCALE, seed + 1)
        shares = (np.bincount(data.labels.rows, minlength=label_count) + 0.5) / (data.labels.size + 1)
        self.label_bias = np.log(shares / (1 - shares) if multi_label else shares).astype(np.float32)
        self.history = np.where(frozen, FROZEN, np.float32(_FIRST_HISTORY))
        self.label_history = np.full((2, label_count), _FIRST_HISTORY, np.float32)
        self.best = np.array([0.0, -1.0, 0.0])  # its epoch and merit; the last epoch
        self.state = {
            name: getattr(self, name)
            for name in ("vectors", "label_weights", "label_bias", "history", "label_history", "best")
        }
        self.batch = max(1, min(_BATCH, data.labels.size // _MIN_BATCHES))
        self.chunks = math.ceil(data.labels.size / (self.batch * _BATCHES_PER_CHUNK))
        self.chance_loss = label_count * math.log(2) if multi_label else math.log(label_count + 1)
        self.shuffle = EpochShuffle(data.labels.size, self.chunks, seed)

    def pool(self, features: Bags) -> tuple[Floats, Floats]:
        weights = pooling_weights(features, self.importance)
        pooled = padded_matrix(features.size, self.vectors.shape[1])
        gather(self.vectors, features, weights, pooled)
        return pooled, weights

    def scores(self, features: Bags) -> Floats:
        return label_scores(self.pool(features)[0], self.label_weights, self.label_bias)

    def gradients(self, pooled: Floats, labels: Bags) -> Gradients:
        errors = label_probabilities(label_scores(pooled, self.label_weights, self.label_bias), self.multi_label)
        true = labels.owners(), labels.rows
        right = errors[true]
        loss = -np.log(right.clip(1e-30)).sum(dtype=np.float64)
        if self.multi_label:
            errors[true] = 0
            loss -= np.log((1 - errors).clip(1e-7)).sum()
        errors[true] = right - 1
        return Gradients(float(loss), errors @ self.label_weights, errors.T @ pooled, errors.sum(axis=0))

    def train_chunk(self, step: Step) -> Tally:
        chunk = self.data.take(self.shuffle.chunk(step))
        every_label = one_each(np.arange(len(self.label_bias)))
        ones = np.ones(len(self.label_bias), np.float32)
        loss = 0.0
        for part in batches(chunk.labels.size, self.batch):
            batch = chunk.take(part)
            pooled, weights = self.pool(batch.features)
            gradients = self.gradients(pooled, batch.labels)
            adagrad(self.vectors, self.history, batch.features, weights, gradients.pooled, step.rate)
            rate = step.rate * _LABEL_RATE_SHARE
            adagrad(self.label_weights, self.label_history[0], every_label, ones, gradients.label_weights, rate)
            self.label_history[1] += np.square(gradients.label_bias)
            self.label_bias -= _BIAS_RATE_SHARE * step.rate * gradients.label_bias / np.sqrt(self.label_history[1])
            loss += gradients.loss
        return Tally(loss, chunk.labels.size, len(chunk.features.rows))

    def after_epoch(self, epoch: int, loss: float) -> dict[str, float]:
        if not self.validation:
            return {}
        right = 0
        merit = 0.0
        for part in batches(self.validation.labels.size, 1024):
            features, labels = self.validation.take(part)
            chances = label_probabilities(self.scores(features), self.multi_label)
            right += int((labels.rows == labels.spread(chances.argmax(axis=1))).sum())
            # A soft count of right answers: accuracy itself is too noisy to stop by.
            sharpened = np.square(np.square(chances / chances.max(axis=1, keepdims=True)))
            merit += float((sharpened[labels.owners(), labels.rows] / labels.spread(sharpened.sum(axis=1))).sum())
        labelled = max(1, int(np.count_nonzero(self.validation.labels.lengths)))
        score = right / labelled
        merit = merit / labelled
        if merit > self.best[1] + _MIN_GAIN:
            self.best[:2] = epoch, merit
        self.best[2] = epoch
        return {"validation_score": score}

    def has_finished(self) -> bool:
        return bool(self.best[2] - self.best[0] >= _PATIENCE)
