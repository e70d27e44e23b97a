"""Nearest neighbours."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from app.api.encoding import Encoded, as_json
from app.api.routing import Answer, ErrorAnswer, ModelAnswer, WordsAnswer, new_router
from app.api.service import OpenModel
from nearword.models.queries import neighbors
from nearword.models.queries.requests import (
    NeighborSearch,
    WordSearch,
)

router = new_router("/v1/models/{ref}", "neighbours")


class Neighbor(Answer):
    word: str
    score: float
    """The exact cosine, or the value of 3CosMul or CSLS where one of those ranks."""
    fields: dict[str, Any] = Field({})
    """Of an item, if the model was given an `items_dataset`."""


class NeighborList(WordsAnswer):
    neighbors: list[Neighbor]
    unknown: list[str] = Field([])
    """For a text: its words that the model lacks, and left out."""


class Neighbors(NeighborList, ModelAnswer):
    pass


class NeighborResults(ModelAnswer):
    results: list[NeighborList | ErrorAnswer]


@router.get("/neighbors")
def neighbors_of_word(model: OpenModel, request: Annotated[WordSearch, Query()]) -> Encoded[Neighbors]:
    """Find the words nearest to one, which is itself left out. An unknown word is a 404 with close spellings."""
    return as_json(model, neighbors.neighbors_of_word(model, request))


@router.post("/neighbors")
def search_neighbors(model: OpenModel, request: NeighborSearch) -> Encoded[NeighborResults]:
    """Answer a batch of queries. Filters apply inside the search, so k results come back whenever k qualify."""
    return as_json(model, neighbors.neighbors(model, request))
