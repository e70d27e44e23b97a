"""The best answer to each of many analogies, by 3CosAdd and by 3CosMul (Levy and Goldberg 2014).

A test set asks about the same few hundred words again and again. So each word's cosines are taken once, a
block of the vocabulary at a time, and the questions only combine them.
"""

import numpy as np

from app.arrays import Floats, Ints, batches, unit_rows
from workers.kernels.compiler import inlined, kernel

_BLOCK_ROWS = 512


def best_answers(vectors: Floats, asked: Ints, answers: Ints) -> Ints:
    """For each method and each row (a, b, c) of `asked`: a is to b as c is to what?

    Row r stands for the answer answers[r], which may not be -1 or a word of the question.
    """
    words, terms = np.unique(asked, return_inverse=True)
    units, rows = unit_rows(vectors[words]), np.flatnonzero(answers >= 0)
    best, scores = np.full((2, len(asked)), -1), np.full((2, len(asked)), -np.inf, np.float32)
    for block in batches(len(rows), _BLOCK_ROWS):
        cosines = units @ unit_rows(vectors[rows[block]]).T
        _improve(cosines, terms.reshape(asked.shape), asked, answers[rows[block]], best, scores)
    return best


@inlined
def _scores(a: float, b: float, c: float) -> tuple[float, float]:
    one, half = np.float32(1), np.float32(0.5)
    return b + c - a, (b + one) * half * (c + one) * half / ((a + one) * half + np.float32(1e-6))  # type: ignore[return-value]


@kernel
def _improve(cosines: Floats, terms: Ints, asked: Ints, answers: Ints, best: Ints, scores: Floats) -> None:
    for question in range(len(terms)):
        a, b, c = cosines[terms[question, 0]], cosines[terms[question, 1]], cosines[terms[question, 2]]
        gains = False
        for at in range(len(answers)):  # most blocks hold nothing better, which this finds out in whole vectors
            by_sum, by_product = _scores(a[at], b[at], c[at])
            gains |= (by_sum > scores[0, question]) | (by_product > scores[1, question])
        for at in range(len(answers) if gains else 0):
            for method, score in enumerate(_scores(a[at], b[at], c[at])):
                if score > scores[method, question] and answers[at] not in asked[question]:
                    best[method, question], scores[method, question] = answers[at], score
