"""Minimising a smooth function of a few bounded numbers, by Newton's method on finite differences."""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from nearword.arrays import Array

_DIFFERENCE = 1e-3
_MAX_STEPS = 50
_SMALLEST_STEP = 1e-5
_LEAST_CURVATURE = 1e-6


def minimise(loss: Callable[..., float], bounds: list[tuple[float, float]]) -> list[float]:
    """Find the arguments, each within its bounds, at which the loss is least. The search starts from zeros."""
    low, high = np.transpose(bounds)
    point = np.zeros(len(bounds))
    for _ in range(_MAX_STEPS):
        value = loss(*point)
        gradient, hessian = _derivatives(loss, point, value)
        is_free = ~(((point <= low) & (gradient > 0)) | ((point >= high) & (gradient < 0)))
        curvatures, axes = np.linalg.eigh(hessian[np.ix_(is_free, is_free)])
        step = np.zeros(len(point))
        # With every curvature taken as positive, the step goes downhill also where the loss is not convex.
        step[is_free] = -axes @ (gradient[is_free] @ axes / np.abs(curvatures).clip(_LEAST_CURVATURE))
        step /= max(1, np.abs(step).max())
        while np.abs(step).max() > _SMALLEST_STEP and loss(*(point + step).clip(low, high)) >= value:
            step /= 2
        if np.abs(step).max() <= _SMALLEST_STEP:
            break
        point = (point + step).clip(low, high)
    return list(map(float, point))


def _derivatives(loss: Callable[..., float], point: Array, value: float) -> tuple[Array, Array]:
    nudges = _DIFFERENCE * np.eye(len(point))
    above = np.array([loss(*(point + nudge)) for nudge in nudges])
    below = np.array([loss(*(point - nudge)) for nudge in nudges])
    hessian = np.empty(nudges.shape)
    for i, j in combinations_with_replacement(range(len(point)), 2):
        both = loss(*(point + nudges[i] + nudges[j]))
        hessian[i, j] = hessian[j, i] = (both - above[i] - above[j] + value) / _DIFFERENCE**2
    return (above - below) / (2 * _DIFFERENCE), hessian
