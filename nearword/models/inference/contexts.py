"""From an output layer's scores to probabilities."""

import numpy as np

from nearword.arrays import Array, Ints


def softmax(scores: Array) -> Array:
    weights: Array = scores - scores.max(axis=-1, keepdims=True)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def sigmoid(scores: Array) -> Array:
    values: Array = -scores
    np.exp(np.minimum(values, 80, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)


def tree_probabilities(node_scores: Array, links: Ints) -> Array:
    """Compute the chance of reaching each word from the root of a Huffman tree.

    `links` has, for each word and then each node, 2 * its parent + its branch, or -1 for the root. Branch 1 is taken
    with probability sigmoid(the parent's score).
    """
    words = (len(links) + 1) // 2
    above = np.where(links >= 0, words + (links >> 1), np.arange(len(links)))
    chances = np.where(links >= 0, sigmoid((2 * (links & 1) - 1) * node_scores[links >> 1]), 1.0)
    while (links[above] >= 0).any():  # each round doubles how far up the products reach
        chances = chances * chances[above]
        above = above[above]
    return chances[:words]
