"""Recommending items, and finding them by title."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from app.api.encoding import Encoded, as_json
from app.api.routing import Answer, ModelAnswer, new_router
from app.api.service import OpenModel
from nearword.models.queries import items
from nearword.models.queries.requests import ItemsRequest, RecommendRequest

router = new_router("/v1/models/{ref}", "recommendations")


class ItemEvidence(Answer):
    id: str
    weight: float
    """This item's share of the hit's score."""


class RecommendedItem(Answer):
    id: str
    score: float
    """Only its order among one history's hits has meaning."""
    fields: dict[str, Any]
    evidence: list[ItemEvidence] = Field([])
    """With `explain`: the history's three items that count most for it."""


class Recommendation(Answer):
    hits: list[RecommendedItem]
    """Best first."""
    unknown: list[str]
    """The history's items that the model lacks, and skipped."""
    popular: bool
    """Whether the history had no known item, so that the hits are just the most popular ones."""


class Recommendations(ModelAnswer):
    results: list[Recommendation]


class FoundItem(Answer):
    id: str
    events: int
    """How many it had in training."""
    fields: dict[str, Any]


class FoundItems(ModelAnswer):
    items: list[FoundItem]


@router.post("/recommend")
def recommend(model: OpenModel, request: RecommendRequest) -> Encoded[Recommendations]:
    """Recommend items after each history. Filters apply inside the search, so k come back whenever k qualify."""
    return as_json(model, items.recommend(model, request))


@router.get("/items")
def find_items(model: OpenModel, request: Annotated[ItemsRequest, Query()]) -> Encoded[FoundItems]:
    """Find the most popular items whose titles have all of some words."""
    return as_json(model, items.items_by_title(model, request))
