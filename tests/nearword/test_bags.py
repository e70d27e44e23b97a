"""Sums over bags, against SciPy's sparse product."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from nearword.bags import Bags, offsets_of


@given(st.lists(st.integers(0, 9) | st.just(300), max_size=40), st.sampled_from([1, 7, 1000]))
def test_weighted_sums(lengths, dim):
    random = np.random.default_rng(0)
    bags = Bags(random.integers(20, size=sum(lengths)), offsets_of(np.array(lengths, int)))
    matrix = random.normal(size=(20, dim))
    weights = random.normal(size=len(bags.rows))
    assert_allclose(bags.sum(matrix, weights), csr_array((weights, *bags), (bags.size, 20)) @ matrix, atol=1e-9)
