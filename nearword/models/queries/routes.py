"""Each query by the name of its HTTP route, for callers in this process."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from nearword.answers import Fields
from nearword.models.model import MappedModel
from nearword.models.queries import items, labels, neighbors, projection, requests, search, texts, words
from nearword.validation import Strict


class Query(NamedTuple):
    request: type[Strict]
    answer: Callable[[MappedModel, Any], Iterator[Fields]]


QUERIES = {
    "GET neighbors": Query(requests.WordSearch, neighbors.neighbors_of_word),
    "POST neighbors": Query(requests.NeighborSearch, neighbors.neighbors),
    "GET search": Query(requests.TextSearch, search.search_text),
    "POST search": Query(requests.DocumentSearch, search.search),
    "POST recommend": Query(requests.RecommendRequest, items.recommend),
    "GET items": Query(requests.ItemsRequest, items.items_by_title),
    "GET vocabulary": Query(requests.VocabularyRequest, words.vocabulary),
    "POST vectors": Query(requests.VectorsRequest, words.vectors),
    "POST similarity": Query(requests.SimilarityRequest, words.similarity),
    "POST odd-one-out": Query(requests.OddOneOutRequest, words.odd_one_out),
    "POST axis": Query(requests.AxisRequest, words.axis),
    "GET contexts": Query(requests.ContextsRequest, words.contexts),
    "GET map": Query(requests.MapRequest, projection.word_map),
    "POST tokenize": Query(requests.TextsRequest, texts.tokenize),
    "POST embed": Query(requests.EmbedRequest, texts.embed),
    "POST predict": Query(requests.PredictRequest, labels.predict),
    "GET features": Query(requests.FeaturesRequest, labels.strongest_features),
    "POST score": Query(requests.TextsRequest, texts.score),
}
