"""Whole texts as tokens, vectors and window scores."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from nearword.arrays import Array, Flags, Floats, Ints, batches, has_direction, unit_rows
from nearword.bags import Bags
from nearword.errors import BadInput
from nearword.models.inference.pooling import adjacent_pairs, sif_weights, sum_tanh_pairs
from nearword.models.inference.window_scorer import score_windows, window_rows
from nearword.models.model import MappedModel
from nearword.models.slicing import check_answer_size
from nearword.models.space import Space
from nearword.models.text_encoder import TextEncoder, with_leads
from nearword.models.vocabulary import UNKNOWN
from nearword.options import Pooling
from nearword.vector_store import VectorStore

_PAIR_FLOATS = 1 << 22


class Embedded(NamedTuple):
    vectors: Floats  # zero for a text with no known word
    coverage: Array  # the share of each text's tokens that had a vector
    unknown: list[list[str]]  # the others
    count_tokens: Callable[[], int]  # few callers ask, and it may take as long as embedding did


def token_bags(space: Space, texts: list[str]) -> tuple[list[str], Bags]:
    """Give the texts' distinct tokens, and each text as positions in that list."""
    tokens = space.pipeline.tokenize_all(texts)
    numbers = defaultdict(count().__next__, {"\n": -1})
    stream = np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))
    return list(numbers)[1:], Bags.split(stream, stream < 0)


def words_left_out(words: list[str], bags: Bags, found: Flags) -> tuple[Array, list[list[str]]]:
    """Give each text's share of tokens that were found, and its other words, once each."""
    missed = bags.where(~found[bags.rows])
    unknown: list[list[str]] = [[] for _ in range(bags.size)]
    if not len(missed.rows):
        return (bags.lengths > 0).astype(np.float64), unknown
    for text, word in dict.fromkeys(zip(missed.owners().tolist(), missed.rows.tolist(), strict=True)):
        unknown[text].append(words[word])
    lengths = bags.lengths
    return (lengths - missed.lengths) / np.maximum(1, lengths), unknown


def word_shares(space: Space, rows: Ints) -> Array:
    """Give each word's share of the corpus. Without counts, Zipf's law guesses it from the rank."""
    if space.info.total_count:
        shares = space.vocabulary.counts[rows] / space.info.total_count
    else:
        shares = 1 / ((rows + 2) * np.log(len(space.vocabulary) + 2))
    return np.where(rows == UNKNOWN, 0, shares)


def embed(model: MappedModel, space: Space, texts: list[str], pooling: Pooling | None = None) -> Embedded:
    """Give each text's vector. By default a model that learned from whole texts does as it did; others use SIF."""
    check_answer_size(len(texts), model.manifest.dim)
    if pooling is None and model.documents:
        return _encode(model.encoder, texts)
    if pooling != "sif" and space.pieces:
        return _pool_pieces(space, texts)
    words, bags = token_bags(space, texts)
    if space.info.guesses_words:
        check_answer_size(len(words), model.manifest.dim)
    matrix, positions, found = space.token_vectors(words)
    known = bags.where(found[bags.rows])
    vectors_of = Bags(positions[known.rows], known.offsets)
    if pooling is None and model.head_config.composition == "bigram":
        vectors = _bigram_vectors(matrix, adjacent_pairs(vectors_of))
    elif pooling is None and model.head_config.composition == "add":
        vectors = vectors_of.sum(matrix)
    elif pooling == "mean":
        vectors = vectors_of.mean(matrix)
    else:
        weights = _word_weights(space, words)[known.rows]
        totals = np.bincount(known.owners(), weights, known.size)
        vectors = vectors_of.sum(matrix, weights / known.spread(totals))
    return Embedded(vectors, *words_left_out(words, bags, found), lambda: len(bags.rows))


def _encode(encoder: TextEncoder, texts: list[str]) -> Embedded:
    """Embed as a search model does. Unseen words are listed, but get a guess, so the coverage is whole."""
    bags, unseen = encoder.read(texts)
    check_answer_size(len(unseen), encoder.dim)
    # Every known word stands as one more entry, after the unseen ones.
    places = Bags(np.where(bags.rows < 0, ~bags.rows, len(unseen)), bags.offsets)
    _, unknown = words_left_out(unseen, places, np.arange(len(unseen) + 1) == len(unseen))
    coverage = (bags.lengths > 0).astype(np.float64)
    return Embedded(encoder.encode(with_leads(bags), unseen), coverage, unknown, lambda: len(bags.rows))


def _pool_pieces(space: Space, texts: list[str]) -> Embedded:
    """Embed as the makers of an imported static model do."""
    assert space.pieces and space.info.piece_pooling
    split = partial(space.pieces.split, texts, space.info.piece_pooling.max_pieces)
    if space.piece_encoder:
        vectors = space.piece_encoder.encode(texts)
    else:
        means = split().mean(space.vectors)
        vectors = unit_rows(means) if space.info.piece_pooling.normalizes else means
    coverage = has_direction(vectors).astype(np.float64)
    unknown: list[list[str]] = [[] for _ in texts]
    if doubtful := space.pieces.doubtful_texts(texts):
        words, bags = token_bags(space, [texts[at] for at in doubtful])
        shares, left_out = words_left_out(words, bags, space.pieces.split(words).lengths > 0)
        for at, share, own in zip(doubtful, shares, left_out, strict=True):
            coverage[at] = share or coverage[at]
            unknown[at] = own
    return Embedded(vectors, coverage, unknown, lambda: len(split().rows))


def _bigram_vectors(matrix: VectorStore, pairs: Bags) -> Floats:
    vectors = np.zeros((pairs.size, matrix.shape[1]), np.float32)
    for part in batches(len(pairs.rows), _PAIR_FLOATS // matrix.shape[1]):
        within = Bags(pairs.rows[part], (pairs.offsets - part.start).clip(0, part.stop - part.start))
        vectors += sum_tanh_pairs(matrix, within)[0]
    return vectors


def _word_weights(space: Space, words: list[str]) -> Array:
    rows = space.vocabulary.rows(words)
    weights = sif_weights(word_shares(space, rows))
    if space.info.subwords:
        weights[rows == UNKNOWN] *= space.info.subwords.guess_weight
    return weights


class WindowScores(NamedTuple):
    known: Bags  # each text's known words, as rows
    scores: Floats  # of the window around each
    coverage: Array
    unknown: list[list[str]]


def window_scores(model: MappedModel, texts: list[str]) -> WindowScores:
    if "hidden_weights" not in model.heads:
        raise BadInput(f"{model.ref} does not score windows. Use a model of type cw.", "wrong_model_type")
    space = model.space()
    reach = model.manifest.spec["window"]
    words, bags = token_bags(space, texts)
    word_rows = space.vocabulary.rows(words)
    rows = word_rows[bags.rows]
    known = Bags(rows, bags.offsets).where(rows != UNKNOWN)
    starts = known.spread(known.offsets[:-1])
    stops = known.spread(known.offsets[1:])
    network = [model.heads[name] for name in ("hidden_weights", "hidden_bias", "output_weights")]
    scores = np.empty(len(known.rows), np.float32)
    for part in batches(len(scores), (1 << 20) // len(network[0])):
        windows = window_rows(known.rows, np.arange(part.start, part.stop), starts[part], stops[part], reach)
        scores[part] = score_windows(space.vectors, windows, *network)
    return WindowScores(known, scores, *words_left_out(words, bags, word_rows != UNKNOWN))
