"""How well a search model ranks the documents that are known to answer some queries."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from app.readers.judgments import Judgments
from nearword.arrays import Array
from nearword.models.documents.collection import Documents
from nearword.models.documents.queries import Query
from nearword.models.documents.ranking import Ranking, rank
from workers.training.intervals import ratio_with_interval


class QueryScores(NamedTuple):
    """Each has a figure for each query."""

    ndcg: Array  # with the relevance as the gain
    recall: Array
    mrr: Array

    def summary(self) -> dict[str, Any]:
        """Give each figure's mean, with its 95% interval over the queries."""
        figures: dict[str, Any] = {}
        for name, values in self._asdict().items():
            figures[name], figures[f"{name}_interval"] = ratio_with_interval(values, np.ones(len(values)))
        return figures


def score_queries(
    documents: Documents, queries: Sequence[Query], judgments: Judgments, ranking: Ranking
) -> QueryScores:
    discounts = 1 / np.log2(np.arange(ranking.k) + 2)
    scores = np.zeros((3, len(queries)))
    for at, query in enumerate(queries):
        own = slice(*judgments.documents.offsets[at : at + 2])
        gains = judgments.gains[own]
        gain_of = dict(zip(judgments.documents.rows[own].tolist(), gains.tolist(), strict=True))
        found = np.array([gain_of.get(row, 0.0) for row in rank(documents, query, ranking).rows.tolist()])
        ideal = np.sort(gains)[::-1][: ranking.k]
        if len(hits := np.flatnonzero(found)):
            ndcg = found @ discounts[: len(found)] / (ideal @ discounts[: len(ideal)])
            scores[:, at] = ndcg, len(hits) / len(gains), 1 / (hits[0] + 1)
    return QueryScores(*scores)
