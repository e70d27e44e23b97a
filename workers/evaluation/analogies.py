"""The best answer to each of many analogies, by 3CosAdd and by 3CosMul (Levy and Goldberg 2014).

A test set asks about the same few hundred words again and again. So each word's cosines are taken once, a
block of the vocabulary at a time, and the questions only combine them.
"""

import numpy as np

from nearword.arrays import Floats, Ints, batches, unit_rows
from nearword.models.inference.cosmul import cosmul_ratio, shifted_cosine
from nearword.vector_store import VectorStore
from workers.training.kernels.compiler import inlined, kernel

_BLOCK_ROWS = 512
_shifted_cosine = inlined(shifted_cosine)
_cosmul_ratio = inlined(cosmul_ratio)


def best_answers(vectors: VectorStore, asked: Ints, answers: Ints) -> Ints:
    """Answer each row (a, b, c) of `asked` by each method: a is to b as c is to what?

    Row r stands for the answer answers[r], which may not be -1 or a word of the question.
    """
    words, terms = np.unique(asked, return_inverse=True)
    units = unit_rows(vectors[words])
    rows = np.flatnonzero(answers >= 0)
    best = np.full((2, len(asked)), -1)
    scores = np.full((2, len(asked)), -np.inf, np.float32)
    for block in batches(len(rows), _BLOCK_ROWS):
        cosines = units @ unit_rows(vectors[rows[block]]).T
        _improve(cosines, terms.reshape(asked.shape), asked, answers[rows[block]], best, scores)
    return best


@inlined
def _scores(a: float, b: float, c: float) -> tuple[float, float]:
    """Score a word by 3CosAdd and by 3CosMul, from its cosines with a question's three words."""
    return b + c - a, _cosmul_ratio(_shifted_cosine(b) * _shifted_cosine(c), _shifted_cosine(a))


@kernel
def _improve(cosines: Floats, terms: Ints, asked: Ints, answers: Ints, best: Ints, scores: Floats) -> None:
    for question in range(len(terms)):
        a = cosines[terms[question, 0]]
        b = cosines[terms[question, 1]]
        c = cosines[terms[question, 2]]
        gains = False
        for at in range(len(answers)):  # most blocks hold nothing better, which this finds out in whole vectors
            by_sum, by_product = _scores(a[at], b[at], c[at])
            gains |= (by_sum > scores[0, question]) | (by_product > scores[1, question])
        for at in range(len(answers) if gains else 0):
            for method, score in enumerate(_scores(a[at], b[at], c[at])):
                if score > scores[method, question] and answers[at] not in asked[question]:
                    best[method, question] = answers[at]
                    scores[method, question] = score
