"""OpenAI's embeddings route, for the many tools that speak its protocol."""

from typing import Literal

from fastapi.concurrency import run_in_threadpool

from app.api.encoding import Encoded, as_json
from app.api.openai_protocol import EmbeddingsRequest, embeddings
from app.api.routing import Answer, new_router
from app.api.service import ServiceDependency

router = new_router("/v1", "texts")


class Embedding(Answer):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str
    unknown: list[str]
    """Not in OpenAI's protocol: the input's words that the model lacks. Only a search model guesses those."""


class Usage(Answer):
    prompt_tokens: int
    total_tokens: int


class EmbeddingList(Answer):
    object: Literal["list"]
    model: str
    data: list[Embedding]
    usage: Usage


@router.post("/embeddings")
async def create_embeddings(service: ServiceDependency, request: EmbeddingsRequest) -> Encoded[EmbeddingList]:
    """Give the vectors of `embed`, at length 1 as OpenAI's are."""
    model = await service.models.get(request.model)
    return await run_in_threadpool(as_json, model, embeddings(model, request))
