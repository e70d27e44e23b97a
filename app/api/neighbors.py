"""Nearest neighbours."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import Field

from app.api.routing import Answer, ErrorAnswer, FastJson, ModelAnswer, WordsAnswer, new_router
from app.api.service import OpenModel
from app.api.sliced import sliced_json
from app.embeddings.neighbors import find_neighbors
from app.errors import NearwordError
from app.specs.queries import NeighborQuery, NeighborSearch, SearchOptions

router = new_router("/v1/models/{ref}", "neighbours")


class WordSearch(SearchOptions):
    word: str = Field(examples=["file"])


class Neighbor(Answer):
    word: str
    score: float
    """The exact cosine, or the value of 3CosMul or CSLS where one of those ranks."""


class NeighborList(WordsAnswer):
    neighbors: list[Neighbor]
    unknown: list[str] = Field([])
    """For a text: its words that the model lacks, and left out."""


class Neighbors(NeighborList, ModelAnswer):
    pass


class NeighborResults(ModelAnswer):
    results: list[NeighborList | ErrorAnswer]


@router.get("/neighbors", response_model=Neighbors)
def neighbors_of_word(model: OpenModel, query: Annotated[WordSearch, Query()]) -> Any:
    """The word itself is left out. An unknown word is a 404 with close spellings."""
    search = NeighborSearch(queries=[NeighborQuery(word=query.word)], **query.model_dump(exclude={"word"}))
    [[found]] = find_neighbors(model, search)
    if isinstance(found, NearwordError):
        raise found
    return FastJson({"model": model.ref, **found})


@router.post("/neighbors", response_model=NeighborResults)
def search_neighbors(model: OpenModel, search: NeighborSearch) -> Any:
    """A batch of queries. Filters apply inside the search, so k results come back whenever k qualify."""
    slices = (
        {"results": [{"error": found.as_dict()} if isinstance(found, NearwordError) else found for found in results]}
        for results in find_neighbors(model, search)
    )
    return sliced_json(slices, model=model.ref)
