"""OpenAI's embeddings protocol, for the many tools that speak it."""

import base64
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from app import limits
from app.api.routing import Answer, new_router
from app.api.service import Served
from app.api.sliced import Fields, sliced_json
from app.api.words import InLanguage
from app.arrays import unit_rows
from app.embeddings.model import Model
from app.embeddings.texts import check_answer_size, embed, slices_of
from app.errors import BadRequest, TooLarge, quoted
from app.specs.queries import Text

router = new_router("/v1", "texts")
_Item = TypeVar("_Item")
_Items = Annotated[list[_Item], Field(fail_fast=True)]


class EmbeddingsRequest(InLanguage):
    model: str = Field(examples=["demo@1"])
    """A pinned version."""
    input: Text | _Items[Text] | _Items[int] | _Items[_Items[int]] = Field(examples=[["Open the file."]])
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


def _answer(model: Model, request: EmbeddingsRequest) -> Response:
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
    if not texts:
        raise BadRequest("`input` is empty. Give at least one text.", "empty_input")
    check_answer_size(len(texts), model.manifest.dim)
    space = model.space(request.language)
    usage = {"prompt_tokens": 0, "total_tokens": 0}

    def answer(part: slice) -> Fields:
        vectors, _, unknown, tokens = embed(model, space, texts[part])
        if not (found := vectors.any(axis=1)).all():
            at = int(found.argmin())
            raise BadRequest(
                f"Input {part.start + at}, {quoted(texts[part][at])}, has no word that {model.ref} knows, and this "
                f"protocol has no way to say so for one input. Leave it out. {space.remedy_for_unknown}",
                "no_known_word",
                unknown=unknown[at],
            )
        usage["prompt_tokens"] += tokens
        usage["total_tokens"] += tokens
        rows: Any = unit_rows(vectors)
        if request.encoding_format == "base64":
            rows = [base64.b64encode(row).decode() for row in rows.astype("<f4")]
        items = enumerate(zip(rows, unknown, strict=True), part.start)
        return {
            "data": [
                {"object": "embedding", "index": at, "embedding": row, "unknown": words} for at, (row, words) in items
            ]
        }

    return sliced_json(map(answer, slices_of(texts, model.manifest.dim)), object="list", model=model.ref, usage=usage)
