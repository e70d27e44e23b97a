"""How much each word and n-gram weighs in a text's vector."""

import numpy as np

from nearword.arrays import Floats, Ints, batches_by_cost, pack_pairs, unpack_pairs
from nearword.models.inference.pooling import sif_weights
from nearword.models.space import Space
from nearword.models.text_vectors import word_shares
from workers.models.classifier.corpus import Labelled

_NGRAM_IMPORTANCE = 0.7
_PAIRS_AT_ONCE = 1 << 22


def feature_importance(data: Labelled, words: int, size: int) -> Floats:
    """Weigh features more if they are rare, as TF-IDF does, and if their labels differ from the usual."""
    features, labels, together = _count_together(data)
    totals = np.bincount(features, together, size)
    shares = together / totals[features]
    usual = np.bincount(data.labels.rows) / max(1, len(data.labels.rows))
    divergence = np.bincount(features, shares * np.log(shares / usual[labels]), size).clip(0)
    rarity = 1 + np.log((1 + data.features.size) / (1 + np.bincount(data.features.rows, minlength=size)))
    # A feature that was seen only a few times says little about its labels yet.
    importance: Floats = np.sqrt(rarity * (0.02 + divergence * totals / (totals + 5))).astype(np.float32)
    importance[words:] *= _NGRAM_IMPORTANCE
    return importance


def _count_together(data: Labelled) -> tuple[Ints, Ints, Ints]:
    """List each feature and label that share a text, and how many texts they share."""
    counted = []
    for part in batches_by_cost((data.features.lengths * data.labels.lengths).tolist(), _PAIRS_AT_ONCE):
        features, labels = data.take(part)
        of_entries = labels.take(features.owners())
        counted.append(np.unique(pack_pairs(of_entries.spread(features.rows), of_entries.rows), return_counts=True))
    keys, counts = map(np.concatenate, zip(*counted, strict=True))
    if len(counted) > 1:
        keys, same = np.unique(keys, return_inverse=True)
        counts = np.bincount(same, counts)
    return *unpack_pairs(keys), counts


def importance_by_frequency(space: Space) -> Floats:
    """Weigh words alike in either language of a model, which the labelled texts' own frequencies would not."""
    return sif_weights(word_shares(space, np.arange(len(space.vocabulary)))).astype(np.float32)
