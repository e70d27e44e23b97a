"""Searching a model's documents."""

from typing import Annotated, Any

from fastapi import Query

from app.api.encoding import Encoded, as_json
from app.api.routing import Answer, ErrorAnswer, ModelAnswer, new_router
from app.api.service import OpenModel
from nearword.models.queries import search
from nearword.models.queries.requests import DocumentSearch, TextSearch

router = new_router("/v1/models/{ref}", "search")


class Hit(Answer):
    id: str
    score: float
    """Only its order among one query's hits has meaning. By `vectors` it is the cosine, and by `words` BM25."""
    fields: dict[str, Any]


class HitList(Answer):
    hits: list[Hit]
    """Best first. Empty if the query has no word."""
    unknown: list[str]
    """The query's words that no document has."""
    corrections: dict[str, str]
    """Those of them that look misspelt, each with the word that was searched for too."""


class Hits(HitList, ModelAnswer):
    pass


class SearchResults(ModelAnswer):
    results: list[HitList | ErrorAnswer]


@router.get("/search")
def search_text(model: OpenModel, request: Annotated[TextSearch, Query()]) -> Encoded[Hits]:
    """Find the documents that best answer a text."""
    return as_json(model, search.search_text(model, request))


@router.post("/search")
def search_documents(model: OpenModel, request: DocumentSearch) -> Encoded[SearchResults]:
    """Answer a batch of queries. `where` applies inside the search, so k hits come back whenever k qualify."""
    return as_json(model, search.search(model, request))
