"""How well some recommendations foresee the items that came next."""

from typing import Any

import numpy as np

from nearword.arrays import Array, Ints, pack_pairs, unpack_pairs
from nearword.bags import Bags
from workers.training.intervals import ratio_with_interval


def hits_and_gains(recommended: Ints, targets: Bags) -> Array:
    """Give three columns for each history: its targets, those that were recommended, and its nDCG.

    Every history has a target. One that the model lacks is -1, and a miss.
    """
    owners = targets.owners()
    k = recommended.shape[1]
    matches = (recommended[owners] == targets.rows[:, None]) & (targets.rows >= 0)[:, None]
    relevant = np.logical_or.reduceat(matches, targets.offsets[:-1])
    discounts = 1 / np.log2(np.arange(k) + 2)
    gains = relevant @ discounts / discounts.cumsum()[np.minimum(k, targets.lengths) - 1]
    return np.column_stack([targets.lengths, np.bincount(owners, matches.any(axis=1)), gains])


def figures(by_history: Array) -> dict[str, Any]:
    """Sum up the rows of `hits_and_gains`. One history's targets are not independent."""
    targets, hits, gains = by_history.T
    hit_rate, hit_interval = ratio_with_interval(hits, targets)
    ndcg, ndcg_interval = ratio_with_interval(gains, np.ones(len(gains)))
    return {"hit_rate": hit_rate, "hit_rate_interval": hit_interval, "ndcg": ndcg, "ndcg_interval": ndcg_interval}


def most_popular(histories: Bags, k: int, items: int, repeats: bool) -> Ints:
    """Recommend the first k rows that each history may get, since rows are commonest first."""
    keys = np.unique(pack_pairs(histories.owners(), histories.rows)[: 0 if repeats else None])
    each = np.arange(histories.size)[:, None]
    owners, _ = unpack_pairs(keys)
    starts = owners.searchsorted(each.ravel())
    # A seen row, less the seen rows before it, is the number of unseen rows before it.
    unseen_before = keys - (np.arange(len(keys)) - starts[owners])
    rows = np.arange(k) + unseen_before.searchsorted(pack_pairs(each, np.arange(k)), side="right") - starts[:, None]
    return np.where(rows < items, rows, -1)
