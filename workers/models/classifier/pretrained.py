"""A linear layer on texts' pretrained vectors.

It is trained apart, since the words' own vectors soon know the training texts by heart, and would leave it nothing.
"""

import math
from dataclasses import replace

import numpy as np

from nearword.arrays import Flags, Floats, batches, norms_of, unit_rows
from nearword.models.piece_table import PieceTable
from workers.machine import require_memory
from workers.models.classifier.corpus import Labelled, LabelledCorpus
from workers.models.classifier.layers import Layer
from workers.models.classifier.objective import Classifier
from workers.training.callbacks import Callbacks
from workers.training.kernels.bags import one_each
from workers.training.kernels.rows import padded_copy
from workers.training.loop import Schedule, train

# Chosen by cross-validation, on three training sets and small samples of them.
_LENGTH = 8.0
_RATE = 2.0
_EPOCHS = 12
_TEXTS_AT_ONCE = 10_000


def text_vectors(table: PieceTable, corpus: LabelledCorpus) -> Floats:
    """Give each text the sum of its words' pretrained vectors, at length 1."""
    rows = len(corpus.words) + 3 * corpus.tokens.size  # a run copies the texts' vectors
    require_memory(4 * table.dim * rows, f"Embedding {corpus.tokens.size:,} texts", "Leave out `init_from`.")
    of_words = table.word_vectors(corpus.words)
    vectors = np.empty((corpus.tokens.size, table.dim), np.float32)
    for part in batches(len(vectors), _TEXTS_AT_ONCE):
        vectors[part] = unit_rows(corpus.tokens.take(part).sum(of_words))
    return vectors


def train_layer(
    vectors: Floats, training: Flags, corpus: LabelledCorpus, schedule: Schedule, callbacks: Callbacks
) -> Layer:
    """Fit a logistic regression. That is a classifier in which each text is one frozen feature."""
    dim = vectors.shape[1]
    rows = padded_copy(vectors[training])
    # Texts of one kind share much of their vectors, which would only slow the descent.
    centre = rows.mean(axis=0)
    rows -= centre
    scale = _LENGTH / (math.sqrt(np.square(norms_of(rows)).mean()) + 1e-3)
    rows *= scale
    objective = Classifier(
        Labelled(one_each(np.arange(len(rows))), corpus.data.labels.take(np.flatnonzero(training))),
        rows,
        frozen=np.ones(len(rows), bool),
        importance=np.ones(len(rows), np.float32),
        dim=dim,
        label_count=len(corpus.labels),
        multi_label=corpus.multi_label,
        seed=schedule.seed,
    )
    train(objective, replace(schedule, epochs=_EPOCHS, learning_rate=_RATE), callbacks)
    weights = scale * objective.label_weights
    return Layer(weights[:, :dim], objective.label_bias - weights @ centre)
