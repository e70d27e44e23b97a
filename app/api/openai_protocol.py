"""Text vectors in the terms of OpenAI's embeddings protocol."""

import base64
from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field

from app.errors import BadRequest
from nearword import limits
from nearword.answers import Fields
from nearword.arrays import has_direction, unit_rows
from nearword.errors import TooLarge, quoted
from nearword.models.model import MappedModel
from nearword.models.queries.requests import InLanguage, Text
from nearword.models.slicing import check_answer_size, slices_of
from nearword.models.text_vectors import embed

# Not a `type` statement: pydantic would publish each use of that as a named schema.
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


def embeddings(model: MappedModel, request: EmbeddingsRequest) -> Iterator[Fields]:
    _check_model(model, request)
    texts = _texts_of(request)
    check_answer_size(len(texts), model.manifest.dim)
    space = model.space(request.language)
    tokens = 0
    for part in slices_of(texts, model.manifest.dim):
        embedded = embed(model, space, texts[part])
        if not (found := has_direction(embedded.vectors)).all():
            at = int(found.argmin())
            which, remedy = (
                (f" that {model.ref} knows", f" {space.remedy_for_unknown}") if embedded.unknown[at] else ("", "")
            )
            raise BadRequest(
                f"Input {part.start + at}, {quoted(texts[part][at])}, has no word{which}, and this "
                f"protocol has no way to say so for one input. Leave it out.{remedy}",
                "no_known_word",
                unknown=embedded.unknown[at],
            )
        tokens += embedded.count_tokens()
        rows: Any = unit_rows(embedded.vectors)
        if request.encoding_format == "base64":
            rows = [base64.b64encode(row).decode() for row in rows.astype("<f4")]
        items = enumerate(zip(rows, embedded.unknown, strict=True), part.start)
        data = [{"object": "embedding", "index": at, "embedding": row, "unknown": words} for at, (row, words) in items]
        yield {"data": data}
    yield {"object": "list", "usage": {"prompt_tokens": tokens, "total_tokens": tokens}}


def _check_model(model: MappedModel, request: EmbeddingsRequest) -> None:
    if model.ref != request.model:
        raise BadRequest(
            f"Set `model` to {model.ref}. {request.model} can come to mean another version, whose "
            "vectors could not be compared with those that you have stored.",
            "unpinned_model",
        )
    if request.dimensions not in (None, model.manifest.dim):
        raise BadRequest(f"{model.ref} has {model.manifest.dim} dimensions. Leave out `dimensions`.", "wrong_dimension")


def _texts_of(request: EmbeddingsRequest) -> list[str]:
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
    return texts
