"""Questions about whole texts."""

from app.api.encoding import OR_NPZ, Accept, Encoded, as_json, as_json_or_npz
from app.api.routing import Answer, ModelAnswer, new_router
from app.api.service import OpenModel
from nearword.models.queries import texts
from nearword.models.queries.requests import EmbedRequest, TextsRequest

router = new_router("/v1/models/{ref}", "texts")


class Tokens(ModelAnswer):
    tokens: list[list[str]]


@router.post("/tokenize")
def tokenize_texts(model: OpenModel, request: TextsRequest) -> Encoded[Tokens]:
    """Split texts as the model split its corpus, phrases included."""
    return as_json(model, texts.tokenize(model, request))


class Embeddings(ModelAnswer):
    vectors: list[list[float] | None]
    """Null for a text with no known word."""
    coverage: list[float]
    """The share of each text's tokens that the model knows."""
    unknown: list[list[str]]
    """Each text's other words, which its vector leaves out. A search model guesses them, so its coverage is 1."""


@router.post("/embed", responses=OR_NPZ)
def embed_texts(model: OpenModel, request: EmbedRequest, accept: Accept = "") -> Encoded[Embeddings]:
    """Give a vector for each text."""
    return as_json_or_npz(model, texts.embed(model, request), len(request.texts), accept)


class Plausibility(Answer):
    score: float | None
    """The mean over the windows. Only differences between scores have meaning."""
    words: list[str]
    """The text's known words."""
    windows: list[float]
    """The score of the window around each."""
    coverage: float
    unknown: list[str]


class Plausibilities(ModelAnswer):
    results: list[Plausibility]


@router.post("/score")
def score_texts(model: OpenModel, request: TextsRequest) -> Encoded[Plausibilities]:
    """Say how much each window looks like the corpus, with a Collobert & Weston model."""
    return as_json(model, texts.score(model, request))
