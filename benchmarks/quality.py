"""The quality score: the mean of four similarity correlations and analogy accuracy. None of nearword's code is used."""

import numpy as np
from scipy.stats import spearmanr

SIMILARITY_SETS = {"ws353": "EN-WS-353-ALL", "simlex": "EN-SIMLEX-999", "men": "EN-MEN-TR-3k", "rare": "EN-RW-STANFORD"}
ANALOGY_WORDS = 30_000


def _unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)


def correlation(data, name, vectors_of, known=lambda word: True):
    lines = (data / "similarity" / f"{SIMILARITY_SETS[name]}.txt").read_text().lower().splitlines()
    first, second, scores = zip(
        *(row for row in map(str.split, lines) if row and known(row[0]) and known(row[1])), strict=True
    )
    cosines = (_unit(np.nan_to_num(vectors_of(first))) * _unit(np.nan_to_num(vectors_of(second)))).sum(axis=1)
    return spearmanr(cosines, np.array(scores, float)).statistic


def quality(data, words, vectors_of):
    """`words`, commonest first, are the same for the models that are compared."""
    rows = {word: row for row, word in enumerate(words)}
    figures = [correlation(data, name, vectors_of, rows.__contains__) for name in SIMILARITY_SETS]
    lines = (data / "analogy" / "questions-words.txt").read_text().lower().splitlines()
    questions = np.array([[rows.get(w, ANALOGY_WORDS) for w in line.split()] for line in lines if line[0] != ":"])
    questions = questions[(questions < ANALOGY_WORDS).all(axis=1)]
    units = _unit(vectors_of(words[:ANALOGY_WORDS]))
    right = 0
    for part in np.array_split(questions, 20):
        scores = (units[part[:, 1]] - units[part[:, 0]] + units[part[:, 2]]) @ units.T
        np.put_along_axis(scores, part[:, :3], -np.inf, axis=1)
        right += (scores.argmax(axis=1) == part[:, 3]).sum()
    return float(np.mean([*figures, right / len(questions)]))


def recall(model, words, vectors, rows):
    """The share of the true ten nearest that the model's index finds."""
    lengths = np.linalg.norm(vectors, axis=1)
    hits = 0
    for part in np.array_split(rows, 1 + len(rows) * len(vectors) // 10**8):
        scores = vectors[part] @ vectors.T / lengths
        scores[np.arange(len(part)), part] = -np.inf
        truth = np.argpartition(scores, -10, axis=1)[:, -10:]
        for found, true in zip(model.neighbors_batch([words[row] for row in part]), truth, strict=True):
            hits += len({neighbor.word for neighbor in found} & {words[row] for row in true})
    return hits / (10 * len(rows))
