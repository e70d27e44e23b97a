"""OpenAI's embeddings protocol, for the many tools that speak it."""

import base64
from typing import Annotated, Any, Literal, TypeVar

from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app import limits
from app.api.routing import Answer, FastJson, new_router
from app.api.service import Served
from app.api.words import InLanguage
from app.arrays import unit_rows
from app.embeddings.model import Model
from app.embeddings.texts import embed
from app.errors import BadRequest, TooLarge, quoted

router = new_router("/v1", "texts")
_Item = TypeVar("_Item")
_Items = Annotated[list[_Item], Field(fail_fast=True)]


class EmbeddingsRequest(InLanguage):
    model: str = Field(examples=["demo@1"])
    """A pinned version."""
    input: str | _Items[str] | _Items[int] | _Items[_Items[int]] = Field(examples=[["Open the file."]])
    encoding_format: Literal["float", "base64"] | None = "float"
    dimensions: int | None = None
    """Only the model's own."""
    user: str | None = None
    """Ignored."""


class Embedding(Answer):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str
    unknown: list[str]
    """Not in OpenAI's protocol: the input's words that the model lacks, and left out."""


class Usage(Answer):
    prompt_tokens: int
    total_tokens: int


class EmbeddingList(Answer):
    object: Literal["list"]
    model: str
    data: list[Embedding]
    usage: Usage


@router.post("/embeddings", response_model=EmbeddingList)
async def create_embeddings(service: Served, request: EmbeddingsRequest) -> Any:
    """The vectors of `embed`, at length 1 as OpenAI's are."""
    model = await service.models.get(request.model)
    if model.ref != request.model:
        raise BadRequest(
            f"Set `model` to {model.ref}. {request.model} can come to mean another version, whose "
            "vectors could not be compared with those that you have stored.",
            "unpinned_model",
        )
    if request.dimensions not in (None, model.manifest.dim):
        raise BadRequest(f"{model.ref} has {model.manifest.dim} dimensions. Leave out `dimensions`.", "wrong_dimension")
    return await run_in_threadpool(_answer, model, request)


def _answer(model: Model, request: EmbeddingsRequest) -> FastJson:
    given = [request.input] if isinstance(request.input, str) else request.input
    texts = [text for text in given if isinstance(text, str)]
    if len(texts) < len(given):
        raise BadRequest(
            "`input` holds token ids, which belong to another model's tokenizer. Send text. In "
            "LangChain, use OpenAIEmbeddings(check_embedding_ctx_length=False).",
            "token_input",
        )
    if len(texts) > limits.BATCH:
        raise TooLarge(f"`input` may hold {limits.BATCH:,} texts. Send smaller batches.")
    space = model.space(request.language)
    vectors, _, unknown, tokens = embed(model, space, texts)
    if not (found := vectors.any(axis=1)).all():
        at = int(found.argmin())
        raise BadRequest(
            f"Input {at}, {quoted(texts[at])}, has no word that {model.ref} knows, and this protocol has "
            f"no way to say so for one input. Leave it out. {space.remedy_for_unknown}",
            "no_known_word",
            unknown=unknown[at],
        )
    rows: Any = unit_rows(vectors)
    if request.encoding_format == "base64":
        rows = [base64.b64encode(row).decode() for row in rows.astype("<f4")]
    data = [
        {"object": "embedding", "index": at, "embedding": row, "unknown": unknown[at]} for at, row in enumerate(rows)
    ]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return FastJson({"object": "list", "model": model.ref, "data": data, "usage": usage})
