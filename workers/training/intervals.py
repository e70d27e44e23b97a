"""How far a score may be off, for want of data."""

import numpy as np

from nearword.arrays import Array

_Z_95 = 1.96


def ratio_with_interval(sums: Array, counts: Array) -> tuple[float, list[float]]:
    """Give a share of 0 to 1 with its 95% interval, from the sums and counts of independent groups."""
    value = sums.sum() / counts.sum()
    margin = _Z_95 * np.sqrt(np.square(sums - value * counts).sum()) / counts.sum()
    return float(value), [float(max(0, value - margin)), float(min(1, value + margin))]


def wilson_bounds(hits: Array, counts: Array, z: float = _Z_95) -> tuple[Array, Array]:
    """Bound shares of independent trials. Unlike a margin of standard errors, it holds for few, and near 0 or 1."""
    centre = (hits + z**2 / 2) / (counts + z**2)
    margin = z * np.sqrt(hits * (counts - hits) / counts + z**2 / 4) / (counts + z**2)
    return centre - margin, centre + margin


def share_with_interval(hits: int, count: int) -> tuple[float, tuple[float, float]]:
    """Give a share of independent trials with its 95% interval."""
    low, high = wilson_bounds(np.array(hits), np.array(count))
    return hits / count, (max(0.0, float(low)), min(1.0, float(high)))
