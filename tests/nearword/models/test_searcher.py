from unittest.mock import Mock

import numpy as np
import pytest

from nearword.arrays import norms_of, unit_rows
from nearword.models.manifest import IndexInfo
from nearword.models.nearest.index import FlatIndex
from nearword.models.nearest.searcher import Filter, Searcher

VECTORS = np.random.default_rng(0).normal(size=(20_000, 64)).astype(np.float32)
VECTORS[::1000] = 0
NORMS = norms_of(VECTORS)


@pytest.mark.parametrize("share", [0.01, 0.2, 0.7, 1])
@pytest.mark.parametrize("queries", [1, 3, 100])
def test_cosines_are_the_same_however_the_rows_lie(share, queries):
    rows = np.flatnonzero(np.random.default_rng(1).random(len(VECTORS)) < share)
    units = unit_rows(VECTORS)
    cosines = Searcher(VECTORS, NORMS).cosines(units[1 : 1 + queries], rows)
    np.testing.assert_allclose(cosines, units[1 : 1 + queries] @ units[rows].T, atol=1e-6)


@pytest.mark.parametrize("share", [0.3, 0.7, 0.95])
def test_a_broad_filter_seldom_sends_a_query_to_a_scan(share):
    searcher = Searcher(VECTORS, NORMS, FlatIndex(IndexInfo(kind="flat", candidates=11), VECTORS, NORMS))
    allowed = np.random.default_rng(1).random(len(VECTORS)) < share
    rows = np.arange(1, 201)
    exact = searcher.scan(unit_rows(VECTORS[rows]), 10, Filter.without(rows, allowed))
    searcher.scan = Mock(wraps=searcher.scan)
    assert searcher.search_rows(rows, 10, allowed).rows.tolist() == exact.rows.tolist()
    assert sum(len(call.args[0]) for call in searcher.scan.call_args_list) <= 4
