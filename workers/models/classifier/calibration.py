"""Fitting a classifier's calibration to texts that it was not trained on."""

import math
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, top_columns
from nearword.bags import Bags
from nearword.models.inference.calibration import Calibration, spread_of
from workers.training.newton import minimise

FOLDS = 5
ENOUGH_TEXTS = 2000  # held out. Further folds would cost more time than they gain
_MAX_FOLD_TEXTS = 20_000
_KEPT_SCORES = 100  # of each text; the others have next to no probability
_FITTED_LABELS = 5  # of each text with several, or the countless unlikely ones would outweigh them
# What decides where texts are few: doubt is safer than certainty, and the plainest shape is likeliest.
_CAUTION = 1.5
_POWER_PENALTY = 8.0
_LOG_SCALE_BOUNDS = (-3.0, 2.0)
_POWER_BOUNDS = (-0.8, 0.8)


class HeldOut(NamedTuple):
    """Some texts' highest scores, highest first."""

    scores: Floats
    is_right: Flags
    spreads: Floats

    @classmethod
    def of(cls, scores: Floats, labels: Bags) -> HeldOut:
        is_right = np.zeros(scores.shape, bool)
        is_right[labels.owners(), labels.rows] = True
        best = top_columns(scores, min(_KEPT_SCORES, scores.shape[1]))
        return cls(np.take_along_axis(scores, best, 1), np.take_along_axis(is_right, best, 1), spread_of(scores))


def fold_numbers(families: Array, labels: Bags, seed: int) -> Ints:
    """Deal texts into folds, evenly for each label. Those of one family stay together."""
    _, first, copy_of = np.unique(families, return_index=True, return_inverse=True)
    first_labels = np.where(labels.lengths > 0, labels.rows.take(labels.offsets[:-1], mode="clip"), -1)
    order = np.lexsort([np.random.default_rng(seed).random(len(first)), first_labels[first]])
    folds = max(FOLDS, len(first) // _MAX_FOLD_TEXTS)
    numbers: Ints = (np.argsort(order) % folds)[copy_of]
    return numbers


def fit_calibration(parts: list[HeldOut], multi_label: bool) -> Calibration:
    """Find the calibration under which the held-out answers, right and wrong, are likeliest."""
    if not parts:  # no held-out text shared a word with the others, so nothing shows that the model knows anything
        return Calibration() if multi_label else Calibration(math.exp(_LOG_SCALE_BOUNDS[0]))
    scores, is_right, spreads = map(np.concatenate, zip(*parts, strict=True))
    scores = scores.astype(np.float64)  # float32 would lose the optimiser's small steps
    if multi_label:
        return _fit_independent(scores[:, :_FITTED_LABELS], is_right[:, :_FITTED_LABELS])
    return _fit_exclusive(scores, is_right[:, 0], spreads.astype(np.float64))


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
