"""Runs that leave texts out: to find when to stop, and to see how texts that a run never saw are scored."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, batches
from nearword.bags import Bags
from workers.models.classifier.corpus import LabelledCorpus
from workers.models.classifier.layers import Layers
from workers.models.classifier.runs import ClassifierConfig, ClassifierData, Run, train_on, train_words
from workers.training.callbacks import Callbacks
from workers.training.loop import Schedule

FOLDS = 5
MAX_EPOCHS = 100
_MIN_EPOCHS = 12
_EPOCHS_FOR_FEW_TEXTS = 30
_HELD_OUT_ONE_IN = 8
_MAX_HELD_OUT = 20_000
_MIN_HELD_OUT = 20  # with fewer, a stopping point would be chance
_SCORES_AT_ONCE = 1 << 20


def find_epochs(config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> int:
    """Train, for at most the config's epochs, until the held-out texts gain no more."""
    validation = _validation_texts(data.corpus, config.seed)
    if validation is None:
        return _EPOCHS_FOR_FEW_TEXTS
    training = data.corpus.training & ~validation
    schedule = Schedule(config.epochs, config.learning_rate, config.seed, config.threads, (0.1, 0.3), "validating")
    search = train_words(training, schedule, config, data, callbacks, validation)
    best_epoch = float(search.best[0])
    callbacks.report(validation={"history": callbacks.history})
    return max(_MIN_EPOCHS, round(1.5 * best_epoch))  # the rate now falls to zero on the way


def _validation_texts(corpus: LabelledCorpus, seed: int) -> Flags | None:
    """Choose the texts to hold out by their fingerprints, so that copies of a text stay together."""
    if corpus.in_validation_dataset.any():
        return corpus.in_validation_dataset
    one_in = max(_HELD_OUT_ONE_IN, len(corpus.training) // _MAX_HELD_OUT)
    held_out: Flags = corpus.training & (corpus.fingerprints % np.uint64(one_in) == seed % one_in)
    return held_out if _MIN_HELD_OUT <= held_out.sum() <= corpus.training.sum() / 2 else None


class Fold(NamedTuple):
    """Texts as a run that did not train on them sees them. It keeps that run's last layer, but not its matrix."""

    rows: Ints  # in the corpus
    labels: Bags
    pooled: Floats
    is_answered: Flags
    layers: Layers

    @classmethod
    def of(cls, run: Run, chosen: Flags, config: ClassifierConfig, data: ClassifierData) -> Fold:
        """Pool texts as a query would: by the features that the run's own training would have kept."""
        corpus = data.corpus
        counts = np.bincount(run.words.data.features.rows, minlength=corpus.feature_count)
        is_known = (counts >= config.min_count) | data.inherited
        features, labels = corpus.examples(chosen)
        features = features.where(is_known[features.rows])
        pooled = run.words.pool(features)[0][:, : config.dim]
        is_answered = features.where(features.rows < len(corpus.lexicon.words)).lengths > 0
        if data.pretrained is not None:
            pooled = np.hstack([pooled, data.pretrained[chosen]])
            is_answered |= pooled[:, config.dim :].any(axis=1)
        return cls(np.flatnonzero(chosen), labels, pooled, is_answered, run.layers)

    def scored(self, pretrained_share: float) -> Iterator[tuple[slice, Floats]]:
        """Yield every label's score, for some of the texts at a time."""
        layer = self.layers.blended(pretrained_share)
        for part in batches(len(self.rows), _SCORES_AT_ONCE // len(layer.bias)):
            yield part, layer.scores(self.pooled[part])


def fold_numbers(families: Array, labels: Bags, folds: int, seed: int) -> Ints:
    """Deal texts into folds, evenly for each label. Those of one family stay together."""
    _, first, copy_of = np.unique(families, return_index=True, return_inverse=True)
    first_labels = np.where(labels.lengths > 0, labels.rows.take(labels.offsets[:-1], mode="clip"), -1)
    order = np.lexsort([np.random.default_rng(seed).random(len(first)), first_labels[first]])
    numbers: Ints = (np.argsort(order) % folds)[copy_of]
    return numbers


def split(corpus: LabelledCorpus, folds: int, seed: int) -> list[Flags]:
    """Divide the training texts into at most this many folds. One family of texts cannot be divided, and gives none."""
    numbers = np.full(len(corpus.training), -1)
    labels = corpus.data.labels.take(np.flatnonzero(corpus.training))
    numbers[corpus.training] = fold_numbers(corpus.families[corpus.training], labels, folds, seed)
    return [numbers == fold for fold in range(numbers.max() + 1)] if numbers.max() > 0 else []


def cross_validate(
    folds: list[Flags],
    training: Flags,
    config: ClassifierConfig,
    data: ClassifierData,
    callbacks: Callbacks,
    stage: str,
    progress: tuple[float, float],
) -> list[Fold]:
    """For each fold, train on the rest of `training`."""
    marks = np.linspace(*progress, len(folds) + 1).tolist()
    scored = []
    for at, fold in enumerate(folds):
        name = f"{stage} {at + 1} of {len(folds)}"
        run = train_on(training & ~fold, config, data, callbacks, name, (marks[at], marks[at + 1]))
        scored.append(Fold.of(run, fold, config, data))
        del run  # before the next one's matrix is made
    return scored
