"""Judging each text's labels by classifiers that were trained on the other texts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Ints
from nearword.bags import Bags
from nearword.models.classification import Predicted
from nearword.models.label_choice import APPLIES
from nearword.models.manifest import HeadConfig
from workers.models.classifier import held_out
from workers.models.classifier.calibration import HeldOut, fit_calibration, fit_pretrained_share
from workers.models.classifier.runs import ClassifierConfig, ClassifierData
from workers.training.callbacks import Callbacks

NO_LABEL = -1
_FOLDS = 10
_FOLDS_FOR_MANY = 4
_MANY_TEXTS = 50_000
_EPOCH_SHARE = 1 / 3  # a short run has not yet learned the wrong labels by heart
_LEAST_EPOCHS = 4
_DISTRUSTED_BELOW = 0.1  # of chance
_WELL_LEARNED = 0.3  # the mean probability of a label on its own texts
_LEAST_PROBABILITY = 1e-30


class Round(NamedTuple):
    """One cross-validation of all the texts."""

    is_judged: Flags  # the others share no word with the rest
    of_labels: Array  # the probability of each label that a text has, in the order of the corpus
    suggested: Ints  # each text's likeliest other label
    of_suggested: Array
    rows: Ints  # of the corpus, in the order of `predicted`
    predicted: Predicted


class Doubts(NamedTuple):
    """The texts for which the others suggest something else, most doubtful first."""

    rows: Ints
    labels: Ints  # NO_LABEL if the text only lacks one
    probabilities: Array
    suggested: Ints  # NO_LABEL if nothing should take the label's place
    suggested_probabilities: Array


def judge(config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> tuple[Doubts, Round]:
    """Give the doubts, and the round in which every text was learned from."""
    corpus = data.corpus
    labels = corpus.data.labels
    config = replace(config, epochs=max(_LEAST_EPOCHS, round(_EPOCH_SHARE * config.epochs)))
    first = _round(corpus.training, config, data, callbacks, "judging", (0.3, 0.65))
    # Wrong labels mislead the judges too, so a second round does without the worst, on other folds.
    is_distrusted = first.of_labels < _DISTRUSTED_BELOW / len(corpus.labels)
    trusted = corpus.training & ~(first.is_judged & (labels.where(is_distrusted).lengths > 0))
    second = _round(trusted, replace(config, seed=config.seed + 1), data, callbacks, "judging again", (0.65, 1.0))
    both = second._replace(of_labels=np.sqrt(first.of_labels * second.of_labels))
    return _doubts(both, labels, corpus.head_config()), first


def _round(
    training: Flags,
    config: ClassifierConfig,
    data: ClassifierData,
    callbacks: Callbacks,
    stage: str,
    progress: tuple[float, float],
) -> Round:
    corpus = data.corpus
    labels = corpus.data.labels
    parts = held_out.split(corpus, _FOLDS if labels.size < _MANY_TEXTS else _FOLDS_FOR_MANY, config.seed)
    folds = held_out.cross_validate(parts, training, config, data, callbacks, stage, progress)
    share = fit_pretrained_share(folds)
    scored = HeldOut.of(folds, share)
    calibration = fit_calibration(scored, corpus.multi_label)
    is_judged = np.zeros(labels.size, bool)
    is_judged[scored.rows] = scored.is_answered
    of_labels = np.ones(len(labels.rows))
    suggested = np.zeros(labels.size, np.int64)
    of_suggested = np.zeros(labels.size)
    entries = Bags(np.arange(len(labels.rows)), labels.offsets)
    for fold in folds:
        for part, scores in fold.scored(share):
            rows = fold.rows[part]
            probabilities = calibration.probabilities(scores, corpus.multi_label)
            own = entries.take(rows)
            cells = own.owners(), labels.rows[own.rows]
            of_labels[own.rows] = probabilities[cells].clip(_LEAST_PROBABILITY)
            probabilities[cells] = 0
            suggested[rows] = probabilities.argmax(axis=1)
            of_suggested[rows] = probabilities.max(axis=1)
    predicted = scored.predicted(calibration, corpus.multi_label)
    return Round(is_judged, of_labels, suggested, of_suggested, scored.rows, predicted)


def _doubts(judged: Round, labels: Bags, config: HeadConfig) -> Doubts:
    """Rank texts by how unlikely their weakest label is, or by how likely a label is that they lack."""
    # A label that is hard to learn is unlikely on all its texts, and that says nothing about any one of them.
    usual = np.bincount(labels.rows, judged.of_labels) / np.bincount(labels.rows).clip(1)
    plausibilities = judged.of_labels / np.minimum(usual, _WELL_LEARNED)[labels.rows]
    has_labels = labels.lengths > 0
    weakest = np.lexsort([plausibilities, labels.owners()]).take(labels.offsets[:-1], mode="clip")
    suggests_none = bool(config.may_have_no_label) & (judged.of_suggested < APPLIES)
    of_suggested = np.where(suggests_none, 1 - judged.of_labels[weakest], judged.of_suggested)
    is_outranked = has_labels & (judged.of_labels[weakest] < np.minimum(of_suggested, APPLIES))
    of_wrong = np.where(is_outranked, plausibilities[weakest], np.inf)
    of_lacking = np.where(config.multi_label & (judged.of_suggested >= APPLIES), 1 - judged.of_suggested, np.inf)
    least = np.where(judged.is_judged, np.minimum(of_wrong, of_lacking), np.inf)
    rows = np.argsort(least, kind="stable")[: np.count_nonzero(np.isfinite(least))]
    return Doubts(
        rows,
        np.where(is_outranked, labels.rows[weakest], NO_LABEL)[rows],
        judged.of_labels[weakest][rows],
        np.where(suggests_none, NO_LABEL, judged.suggested)[rows],
        of_suggested[rows],
    )
