"""Recommending items, and finding them by title."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from nearword.answers import Fields
from nearword.arrays import Flags, Ints, batches_by_cost, by_row, rounded
from nearword.bags import Bags, offsets_of
from nearword.errors import BadInput
from nearword.models.model import MappedModel
from nearword.models.queries.neighbors import allowed_rows
from nearword.models.queries.requests import ItemsRequest, RecommendRequest
from nearword.models.records import FieldReader, listed_hits, rows_of_ids

_SLICE_COST = 20_000  # items of histories, and hits
_EVIDENCE_PER_HIT = 3


def recommend(model: MappedModel, request: RecommendRequest) -> Iterator[Fields]:
    _ = model.recommender  # another kind of model is refused first
    space = model.spaces[0]
    allowed = allowed_rows(space, request.allow, request.deny, where=request.where)
    fields = FieldReader(space.records, request.fields)
    histories = request.histories
    cost_of_hits = request.k * (20 if request.explain else 1)
    for part in batches_by_cost((len(history) + cost_of_hits for history in histories), _SLICE_COST):
        yield {"results": _results(model, histories[part], request, allowed, fields) if histories else []}


def recommend_plainly(model: MappedModel, histories: list[list[str]], k: int) -> list[Fields]:
    """Answer histories that come with no option."""
    return _results(model, histories, RecommendRequest(histories=[], k=k), None, FieldReader(model.spaces[0].records))


def _results(
    model: MappedModel,
    histories: list[list[str]],
    request: RecommendRequest,
    allowed: Flags | None,
    fields: FieldReader,
) -> list[Fields]:
    vocabulary = model.spaces[0].vocabulary
    ids = list(chain.from_iterable(histories))
    given = Bags(rows_of_ids(vocabulary, ids), offsets_of(np.array(list(map(len, histories)))))
    known = given.where(given.rows >= 0)
    found = model.recommender.recommend(known, request.k, allowed, request.exact)
    is_hit = found.rows >= 0
    hits = by_row(listed_hits(vocabulary, fields, found.rows[is_hit], found.scores[is_hit]), is_hit)
    unknown: list[dict[str, None]] = [{} for _ in histories]
    missing = np.flatnonzero(given.rows < 0)
    for owner, at in zip(given.owners()[missing].tolist(), missing.tolist(), strict=True):
        unknown[owner][ids[at]] = None
    for at in range(len(histories)) if request.explain else ():
        _add_evidence(model, known.take(slice(at, at + 1)).rows, found.rows[at, is_hit[at]], hits[at])
    return [
        {"hits": own, "unknown": list(lacking), "popular": not length}
        for own, lacking, length in zip(hits, unknown, known.lengths.tolist(), strict=True)
    ]


def _add_evidence(model: MappedModel, history: Ints, rows: Ints, hits: list[Fields]) -> None:
    items, shares = model.recommender.evidence(history, rows)
    ids = model.spaces[0].vocabulary.words(items)
    for hit, own in zip(hits, rounded(shares, 6), strict=True):
        best = np.argsort(-own, kind="stable")[:_EVIDENCE_PER_HIT].tolist()
        hit["evidence"] = [{"id": ids[at], "weight": float(own[at])} for at in best if own[at] > 0]


def items_by_title(model: MappedModel, request: ItemsRequest) -> Iterator[Fields]:
    space = model.spaces[0]
    if not space.titles:
        raise BadInput(
            f"{model.ref} has no titles. Train it on item sessions with an `items_dataset` that has a column of them.",
            "no_fields",
        )
    rows = np.array(space.titles.search(request.title, request.k), np.int64)
    columns = space.vocabulary.words(rows), space.vocabulary.counts[rows].tolist(), FieldReader(space.records).of(rows)
    yield {"items": [{"id": id, "events": count, "fields": own} for id, count, own in zip(*columns, strict=True)]}
