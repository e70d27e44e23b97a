"""Drawing negatives."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from workers.training.kernels.output_layers import SPARE_DRAWS, NegativeSampling


def test_negatives_are_drawn_in_proportion():
    counts = np.array([1000, 300, 300, 40, 0, 7, 1])
    drawn = np.bincount(NegativeSampling(counts, 5, 0.75).draw(100_000, seed=1), minlength=7)
    weights = counts[counts > 0] ** 0.75
    assert drawn[4] == 0
    assert chisquare(drawn[counts > 0], weights / weights.sum() * drawn.sum()).pvalue > 0.001


@pytest.mark.parametrize("positions", [1, 77, 5000])
def test_a_large_vocabularys_draws_come_back_but_never_within_a_window(positions):
    matrix = np.zeros((100_000, 1), np.float32)
    drawn = NegativeSampling(np.ones(len(matrix)), 3, 0.75, 10).outputs(matrix, matrix[:0], positions, 0).negatives
    draws = list(map(tuple, drawn.reshape(-1, 3).tolist()))
    assert len(draws) >= positions + SPARE_DRAWS and set(Counter(draws).values()) == {8}
    assert all(len(set(draws[at : at + 10])) == 10 for at in range(len(draws) - 9))
