"""Fitting the blend of a classifier's layers, and its calibration, to texts that it was not trained on."""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, top_columns
from nearword.bags import Bags
from nearword.models.classification import Predicted
from nearword.models.inference.calibration import Calibration, spread_of
from nearword.models.inference.contexts import softmax
from workers.models.classifier.held_out import Fold
from workers.training.newton import minimise

_KEPT_SCORES = 100  # of each text; the others have next to no probability
_FITTED_LABELS = 5  # of each text with several, or the countless unlikely ones would outweigh them
# What decides where texts are few: doubt is safer than certainty, and the plainest shape is likeliest.
_CAUTION = 1.5
_POWER_PENALTY = 8.0
_LOG_SCALE_BOUNDS = (-3.0, 2.0)
_POWER_BOUNDS = (-0.8, 0.8)
_USUAL_SHARE = 0.5  # of the pretrained layer
_BLEND_PENALTY = 1.0
_BLENDED_LABELS = 20
_MOST_BLENDED_TEXTS = 20_000


class HeldOut(NamedTuple):
    """Some folds' texts, each with its highest scores, highest first."""

    rows: Ints  # in the corpus
    is_answered: Flags
    labels: Ints
    scores: Floats
    is_right: Flags
    spreads: Floats

    @classmethod
    def of(cls, folds: list[Fold], pretrained_share: float) -> HeldOut:
        parts = []
        for fold in folds:
            for part, scores in fold.scored(pretrained_share):
                best = top_columns(scores, min(_KEPT_SCORES, scores.shape[1]))
                is_right = _as_flags(fold.labels.take(part), scores.shape[1])
                kept = (np.take_along_axis(matrix, best, 1) for matrix in (scores, is_right))
                parts.append((fold.rows[part], fold.is_answered[part], best, *kept, spread_of(scores)))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def predicted(self, calibration: Calibration, multi_label: bool) -> Predicted:
        if multi_label:
            return Predicted(self.labels, calibration.independent(self.scores), self.is_answered, None)
        return Predicted(self.labels, calibration.exclusive(self.scores, self.spreads), self.is_answered, None)


def fit_pretrained_share(folds: list[Fold]) -> float:
    """Find the blend of the two layers under which the held-out texts' true labels are likeliest."""
    if not folds or not folds[0].layers.pretrained:
        return _USUAL_SHARE
    candidates = []
    for fold in folds:
        for (part, own), (_, pretrained) in zip(fold.scored(0), fold.scored(1), strict=True):
            best = top_columns(own + pretrained, min(_BLENDED_LABELS, own.shape[1]))
            matrices = (own, pretrained, _as_flags(fold.labels.take(part), own.shape[1]))
            candidates.append([np.take_along_axis(matrix, best, 1) for matrix in matrices])
    own, pretrained, is_right = (np.concatenate(parts)[:_MOST_BLENDED_TEXTS] for parts in zip(*candidates, strict=True))
    own = own.astype(np.float64)

    def loss(log_scale: float, log_odds: float) -> float:
        share = 1 / (1 + math.exp(-log_odds))
        chances = softmax(math.exp(log_scale) * ((1 - share) * own + share * pretrained))
        return float(-np.log(chances[is_right].clip(1e-12)).sum()) + _BLEND_PENALTY * log_odds**2

    return 1 / (1 + math.exp(-minimise(loss, [_LOG_SCALE_BOUNDS, (-4, 4)])[1]))


def _as_flags(labels: Bags, label_count: int) -> Flags:
    flags = np.zeros((labels.size, label_count), bool)
    flags[labels.owners(), labels.rows] = True
    return flags


def fit_calibration(held_out: HeldOut | None, multi_label: bool) -> Calibration:
    """Find the calibration under which the held-out answers, right and wrong, are likeliest."""
    # If no held-out text shared a word with the others, nothing shows that the model knows anything.
    if held_out is None or not held_out.is_answered.any():
        return Calibration() if multi_label else Calibration(math.exp(_LOG_SCALE_BOUNDS[0]))
    answered = held_out.is_answered
    scores = held_out.scores[answered].astype(np.float64)  # float32 would lose the optimiser's small steps
    is_right = held_out.is_right[answered]
    if multi_label:
        return _fit_independent(scores[:, :_FITTED_LABELS], is_right[:, :_FITTED_LABELS])
    return _fit_exclusive(scores, is_right[:, 0], held_out.spreads[answered].astype(np.float64))


def _fit_exclusive(scores: Array, first_is_right: Flags, spreads: Array) -> Calibration:
    def loss(log_scale: float, power: float) -> float:
        chances = Calibration(math.exp(log_scale), power).exclusive(scores, spreads)[:, 0]
        return _log_loss(chances, first_is_right) + _CAUTION * log_scale + _POWER_PENALTY * power**2

    log_scale, power = minimise(loss, [_LOG_SCALE_BOUNDS, _POWER_BOUNDS])
    return Calibration(math.exp(log_scale), power)


def _fit_independent(scores: Array, is_right: Flags) -> Calibration:
    def calibration(log_scale: float, log_positive_scale: float, shift: float, best_weight: float) -> Calibration:
        scale = math.exp(log_scale)  # both slopes stay above zero, which keeps the labels' order
        return Calibration(scale, 0.0, shift, math.exp(log_positive_scale) - scale, best_weight)

    def loss(*parameters: float) -> float:
        return _log_loss(calibration(*parameters).independent(scores), is_right) + math.hypot(*parameters) ** 2 / 2

    return calibration(*minimise(loss, [_LOG_SCALE_BOUNDS, _LOG_SCALE_BOUNDS, (-10, 10), (-2, 2)]))


def _log_loss(chances: Array, is_right: Flags) -> float:
    return float(-np.log(np.where(is_right, chances, 1 - chances).clip(1e-12)).sum())
