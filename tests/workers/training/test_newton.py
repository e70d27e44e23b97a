"""The minimiser, against SciPy's."""

import numpy as np
import pytest
from scipy.optimize import minimize

from workers.training.newton import minimise


@pytest.mark.parametrize("seed", range(10))
def test_it_finds_scipys_minimum_of_a_bounded_logistic_loss(seed):
    random = np.random.default_rng(seed)
    inputs = random.normal(size=(500, 4)) @ random.normal(size=(4, 4))
    signs = np.sign(inputs @ random.normal(size=4) + random.logistic(size=500))
    bounds = [(-1, 0.5), (-3, 2), (-0.2, 0.2), (-10, 10)]

    def loss(log_weight, *weights):
        return np.logaddexp(0, -signs * (inputs @ [np.exp(log_weight), *weights])).sum()

    found = minimise(loss, bounds)
    assert all(low <= value <= high for value, (low, high) in zip(found, bounds, strict=True))
    assert loss(*found) < minimize(lambda values: loss(*values), np.zeros(4), bounds=bounds).fun + 0.01
