"""Collobert & Weston's network: a window's vectors, in order, through one hard-tanh layer to a score."""

import numpy as np

from nearword.arrays import Array, Ints
from nearword.vector_store import VectorStore

NO_WORD = -1  # past the edge of a text; its vector is zero


def window_rows(words: Ints, centres: Ints, starts: Ints, stops: Ints, reach: int) -> Ints:
    """Gather, for each centre, the 2 * reach + 1 words around it that lie between its start and stop."""
    positions = centres[:, None] + np.arange(-reach, reach + 1)
    inside = (positions >= starts[:, None]) & (positions < stops[:, None])
    return np.where(inside, words.take(positions, mode="clip"), NO_WORD)


def window_inputs(vectors: VectorStore, rows: Ints) -> Array:
    inputs = vectors[rows]
    inputs[rows == NO_WORD] = 0
    return inputs.reshape(len(rows), -1)


def score_windows(vectors: VectorStore, rows: Ints, weights: Array, bias: Array, output: Array) -> Array:
    scores: Array = (window_inputs(vectors, rows) @ weights + bias).clip(-1, 1) @ output
    return scores
