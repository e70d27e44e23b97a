import numpy as np
import pytest

from nearword.arrays import top_columns


@pytest.mark.parametrize("width", [3, 100, 2305, 12_101])
@pytest.mark.parametrize("k", [1, 2, 10])
def test_the_top_columns_are_those_of_a_sort(width, k):
    scores = np.random.default_rng(0).normal(size=(20, width))
    scores[0] = np.arange(width)  # so that the best stand together, after the last whole group
    scores[1, 2:] = -np.inf
    found = top_columns(scores, k)
    np.testing.assert_array_equal(np.take_along_axis(scores, found, axis=1), -np.sort(-scores)[:, :k])
    assert all(len(set(columns)) == min(k, width) for columns in found)
