"""k-means in NumPy. FAISS's own brings an old BLAS, which is four times slower on processors that it does not know."""

import numpy as np

from nearword.arrays import Floats, Ints, batches
from nearword.bags import Bags, offsets_of

_BLOCK_SCORES = 1 << 20


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    # |x - c|^2 is least where x.c - |c|^2 / 2 is greatest, and one more column makes that one product.
    extended = np.column_stack([centres, -np.square(centres).sum(axis=1) / 2]).T
    blocks = (points[part] for part in batches(len(points), max(256, _BLOCK_SCORES // len(centres))))
    return np.concatenate(
        [(np.pad(block, ((0, 0), (0, 1)), constant_values=1) @ extended).argmax(axis=1) for block in blocks]
    )


def find_centres(points: Floats, count: int, rounds: int = 8) -> Floats:
    """Run k-means from a seeded start."""
    centres = points[np.random.default_rng(0).choice(len(points), count, replace=False)]
    for _ in range(rounds):
        owners = nearest_centres(points, centres)
        members = Bags(np.argsort(owners), offsets_of(np.bincount(owners, minlength=count)))
        centres = np.where(members.lengths[:, None] > 0, members.mean(points), centres)
    return centres
