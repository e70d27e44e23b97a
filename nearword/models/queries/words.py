"""Questions about words, other than their neighbours."""

from collections.abc import Iterator
from itertools import compress, islice

import numpy as np

from nearword.answers import Fields
from nearword.arrays import Array, Floats, top_columns, unit_rows
from nearword.errors import BadInput
from nearword.models.inference.contexts import softmax, tree_probabilities
from nearword.models.model import MappedModel
from nearword.models.nearest.searcher import Filter
from nearword.models.queries.neighbors import listed
from nearword.models.queries.requests import (
    AxisRequest,
    ContextsRequest,
    OddOneOutRequest,
    SimilarityRequest,
    Terms,
    VectorsRequest,
    VocabularyRequest,
    weights_of,
)
from nearword.models.slicing import check_answer_size, slices_of
from nearword.models.space import Parts, Space

_STATUSES = np.array([b"unknown", b"subword", b"known"])


def vocabulary(model: MappedModel, request: VocabularyRequest) -> Iterator[Fields]:
    space = model.space(request.language)
    matching = space.vocabulary.with_prefix(space.info.tokenizer.normalize(request.prefix), int(request.cursor))
    rows = list(islice(matching, request.limit))
    following = next(matching, None)
    pairs = zip(space.vocabulary.words(rows), space.vocabulary.counts[rows].tolist(), strict=True)
    items = [{"word": word, "count": count or None} for word, count in pairs]
    yield {"items": items, "next": None if following is None else str(following)}


def vectors(model: MappedModel, request: VectorsRequest) -> Iterator[Fields]:
    """Give each word's vector. An unknown word gets a row of NaN."""
    check_answer_size(len(request.words), model.manifest.dim)
    space = model.space(request.language)
    for part in slices_of(request.words, model.manifest.dim):
        words = request.words[part]
        lookup = space.lookup(words)
        status = _STATUSES[lookup.found.astype(int) + (lookup.rows >= 0)]
        if lookup.parts:
            status[[len(lookup.parts.get(word, ())) > 1 for word in words]] = b"parts"
        lookup.vectors[~lookup.found] = np.nan
        yield {"vectors": lookup.vectors, "status": status, "parts": lookup.parts}


def similarity(model: MappedModel, request: SimilarityRequest) -> Iterator[Fields]:
    first_space = model.space(request.language)
    second_space = model.space(request.to or request.language)
    unknown: dict[str, None] = {}
    for part in slices_of(list(map("".join, request.pairs)), 2 * model.manifest.dim):
        words = [word for pair in request.pairs[part] for word in pair]
        first = first_space.lookup(words[::2])
        second = second_space.lookup(words[1::2])
        unknown |= dict.fromkeys(compress(words, ~np.column_stack([first.found, second.found]).ravel()))
        yield {"scores": cosines(first.vectors, second.vectors).round(6), "parts": first.parts | second.parts}
    yield {"unknown": list(unknown)}


def odd_one_out(model: MappedModel, request: OddOneOutRequest) -> Iterator[Fields]:
    lookup = model.space(request.language).directions(request.words)
    scores = lookup.vectors @ unit_rows(lookup.vectors.mean(axis=0))
    yield {"word": request.words[scores.argmin()], "scores": scores, "parts": lookup.parts}


def axis(model: MappedModel, request: AxisRequest) -> Iterator[Fields]:
    space = model.space(request.language)
    direction, parts = _axis_between(space, request.positive, request.negative)
    ends = space.searcher.scan(np.stack([direction, -direction]), request.k, Filter())
    ends.scores[1] *= -1
    highest, lowest = listed(space, ends)
    yield {"highest": highest, "lowest": lowest, "parts": parts}
    unknown: dict[str, None] = {}
    for part in slices_of(request.words, model.manifest.dim):
        placed = space.lookup(request.words[part])
        unknown |= dict.fromkeys(compress(request.words[part], ~placed.found))
        scores = cosines(placed.vectors, np.broadcast_to(direction, placed.vectors.shape))
        yield {"scores": scores.round(6), "parts": placed.parts}
    yield {"unknown": list(unknown)}


def contexts(model: MappedModel, request: ContextsRequest) -> Iterator[Fields]:
    probabilities, parts = context_probabilities(model, request.word)
    [rows] = top_columns(probabilities[None], request.k)
    pairs = zip(model.space().vocabulary.words(rows), probabilities[rows].tolist(), strict=True)
    yield {"contexts": [{"word": word, "probability": probability} for word, probability in pairs], "parts": parts}


def cosines(first: Floats, second: Floats) -> Array:
    """Give the cosines of two matrices, row by row. NaN where a vector is zero."""
    products = np.einsum("ij,ij->i", unit_rows(first), unit_rows(second)).astype(np.float64)
    return np.where(first.any(axis=1) & second.any(axis=1), products.clip(-1, 1), np.nan)


def _weighted_mean(units: Floats, terms: Terms) -> Array:
    weights = np.array(weights_of(terms))
    return np.asarray(weights @ units / (np.abs(weights).sum() or 1))


def _axis_between(space: Space, positive: Terms, negative: Terms) -> tuple[Floats, Parts]:
    high = space.directions(list(positive))
    low = space.directions(list(negative))
    axis = _weighted_mean(high.vectors, positive) - _weighted_mean(low.vectors, negative)
    if np.abs(axis).max() < 1e-6:
        raise BadInput("`positive` and `negative` have the same mean, so they span no axis. Change one.", "zero_vector")
    return unit_rows(axis), high.parts | low.parts


def context_probabilities(model: MappedModel, word: str) -> tuple[Array, Parts]:
    """Compute P(o | word) for every word o of the vocabulary."""
    if model.manifest.compressed:
        raise BadInput(f"{model.ref} is compressed, and has no output layer. Use its parent.", "wrong_model_type")
    if not model.head_config.loss:
        raise BadInput(f"{model.ref} has no output layer. Use a skipgram or cbow model.", "wrong_model_type")
    space = model.space()
    lookup = space.lookup([word])
    if not lookup.found[0]:
        raise space.unusable_word(word, found=False)
    scores = (model.heads["context_vectors"] @ lookup.vectors[0]).astype(np.float64)
    if model.head_config.loss == "hierarchical":
        return tree_probabilities(scores, model.heads["tree_links"]), lookup.parts
    if model.head_config.loss == "negative":
        # Negative sampling learns how much likelier a word is than its chance as a negative.
        scores += model.manifest.spec["ns_exponent"] * np.log(np.maximum(space.vocabulary.counts, 1))
    return softmax(scores), lookup.parts
