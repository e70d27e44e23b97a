"""How far a score may be off, for want of data."""

import numpy as np

from nearword.arrays import Array

_Z_95 = 1.96


def ratio_with_interval(sums: Array, counts: Array) -> tuple[float, list[float]]:
    """Give a share of 0 to 1 with its 95% interval, from the sums and counts of independent groups."""
    value = sums.sum() / counts.sum()
    margin = _Z_95 * np.sqrt(np.square(sums - value * counts).sum()) / counts.sum()
    return float(value), [float(max(0, value - margin)), float(min(1, value + margin))]
