"""Choosing a model's words."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Array, Ints
from nearword.errors import BadInput
from nearword.models.space import Space
from nearword.vector_store import VectorStore


@dataclass
class Lexicon:
    words: list[str]  # commonest first
    counts: Ints  # in this job's data alone
    total_counts: Ints  # with the parent's
    rows: Ints  # for each word that was offered: its row, or -1
    parent_rows: Ints  # for each row: the parent's row, or -1

    def with_unseen(self, words: list[str]) -> Lexicon:
        """Add words that no data has."""
        zeros = np.zeros(len(words), np.int64)
        counts, totals = (np.append(own, zeros) for own in (self.counts, self.total_counts))
        return Lexicon(self.words + words, counts, totals, self.rows, np.append(self.parent_rows, zeros - 1))

    def inherit(self, matrix: Array, parents: VectorStore) -> None:
        """Copy the rows of one of the parent's matrices to where its words now stand."""
        inherited = np.flatnonzero(self.parent_rows >= 0)
        matrix[inherited, : parents.shape[1]] = parents[self.parent_rows[inherited]]


def choose_words(
    offered: list[str],
    counts: Ints,
    min_count: int,
    parent: Space | None = None,
    highest: int = 0,
    recounted: Ints | None = None,
) -> Lexicon:
    """Choose the words seen `min_count` times, and all of the parent's. `highest` is for the error message.

    `recounted` is the part of `counts` that the parent has counted too.
    """
    old = len(parent.vocabulary) if parent else 0
    rows = parent.vocabulary.rows(offered) if parent else np.full(len(offered), -1)
    new = np.flatnonzero((rows < 0) & (counts >= min_count))
    rows[new] = old + np.arange(len(new))
    own_counts = np.zeros(old + len(new), np.int64)
    own_counts[rows[rows >= 0]] = counts[rows >= 0]
    if not own_counts.any():
        raise BadInput(
            f"No word occurs {min_count:,} times: the commonest occurs {counts.max(initial=highest):,}. "
            "Lower `min_count`, or add text.",
            "empty_vocabulary",
        )
    words = [offered[at] for at in new.tolist()]
    totals = own_counts.copy()
    if parent:
        words = parent.vocabulary.words(range(old)) + words
        totals[:old] += parent.vocabulary.counts
    if recounted is not None:
        totals[rows] = np.maximum(counts, totals[rows] - recounted)
    order = np.argsort(-totals, kind="stable")
    return Lexicon(
        words=[words[at] for at in order.tolist()],
        counts=own_counts[order],
        total_counts=totals[order],
        rows=np.where(rows < 0, -1, np.argsort(order)[rows]),
        parent_rows=np.where(order < old, order, -1),
    )
