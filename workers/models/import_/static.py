"""A pretrained static model as one language of a model."""

from dataclasses import replace

import numpy as np

from app.readers.static_models import StaticModel
from app.readers.vectors.base import first_unusable, malformed
from nearword import limits
from nearword.errors import quoted
from nearword.text.pipeline import Pipeline
from nearword.text.rules import new_tokenizer
from workers.models.import_.vectors import is_cased
from workers.training.callbacks import Callbacks
from workers.training.drafts import SpaceDraft

_WORD_STARTS = ("▁", "Ġ")  # as SentencePiece and byte-level BPE mark them
_LEAST_MARKED = 0.1  # of the tokens, where a mark is in use
_CONTINUATION = "##"


def static_space(model: StaticModel, name: str, callbacks: Callbacks) -> SpaceDraft:
    if (bad := first_unusable(model.vectors)) is not None:
        raise malformed(name, f"has NaN, infinity or a huge number for {quoted(model.tokens[bad])}")
    if not 0 < model.vectors.shape[1] <= limits.DIM:
        raise malformed(name, f"has {model.vectors.shape[1]:,} dimensions")
    words = _as_words(model.tokens)
    tokenizer = replace(new_tokenizer("cased" if is_cased(words) else "words"), keeps_known_pieces=True)
    space = SpaceDraft(words, np.zeros(len(words), np.int64), model.vectors, Pipeline(tokenizer, foreign_words=True))
    space.piece_pooling = model.pooling
    space.extras = {"piece_tokenizer": np.frombuffer(model.tokenizer, np.uint8)}
    if model.pooling.max_pieces:
        callbacks.note(
            f"As its makers do, it embeds only the first {model.pooling.max_pieces:,} pieces of a text. "
            "A search model or a classifier that starts from it reads the whole."
        )
    return space


def _as_words(tokens: list[str]) -> list[str]:
    """Spell tokens as WordPiece does. Otherwise "king" would be the end of "walking", and not the word."""
    for mark in _WORD_STARTS:
        if sum(token.startswith(mark) for token in tokens) > _LEAST_MARKED * len(tokens):
            tokens = [token[1:] or mark if token.startswith(mark) else _CONTINUATION + token for token in tokens]
            break
    words: dict[str, None] = {}
    for id, token in enumerate(tokens):
        while not token or token in words:
            token += f"<{id}>"
        words[token] = None
    return list(words)
