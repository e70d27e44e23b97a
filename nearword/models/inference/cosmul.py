"""3CosMul (Levy and Goldberg 2014). Queries call these on arrays, and numba compiles them for single numbers."""

from typing import Any

import numpy as np

_ONE = np.float32(1)
_HALF = np.float32(0.5)
_FLOOR = np.float32(1e-6)


def shifted_cosine(cosine: Any) -> Any:
    """Move a cosine to between 0 and 1."""
    return (cosine + _ONE) * _HALF


def cosmul_ratio(positive: Any, negative: Any) -> Any:
    """Score a word by the products of its shifted cosines with the positive terms and with the negative ones."""
    return positive / (negative + _FLOOR)
