"""Word similarity and analogies, by the same rules as gensim's evaluations."""

from typing import Any

import numpy as np

from app.readers.pairs import analogy_questions, scored_pairs
from nearword.arrays import Array, Flags, Floats, Ints, batches
from nearword.models.queries.words import cosines
from workers.evaluation.analogies import best_answers
from workers.evaluation.task import Task

_QUESTIONS_AT_ONCE = 10_000


class _Words:
    """The commonest words. Of those that differ only in case, the commonest stands for all."""

    def __init__(self, task: Task) -> None:
        self.space = task.model.space(task.spec.language)
        self.size = min(len(self.space.vocabulary), task.spec.restrict_vocabulary)
        self._fold = str if task.spec.case_sensitive else str.upper
        self._folded = list(map(self._fold, self.space.vocabulary.words(range(self.size))))
        self._rows = dict(zip(reversed(self._folded), reversed(range(self.size)), strict=True))

    def representatives(self) -> Ints:
        """Give, for each row, the one that stands for it, or -1 if its vector is zero."""
        return np.where(self.space.norms[: self.size] > 0, list(map(self._rows.__getitem__, self._folded)), -1)

    def rows(self, words: list[str]) -> Ints:
        rows = np.array([self._rows.get(self._fold(word), -1) for word in words], np.int64)
        missing = np.flatnonzero(rows < 0)
        rows[missing] = self.space.rows([words[at] for at in missing])
        return np.where((rows < self.size) & (self.space.norms[rows] > 0), rows, -1)


def _ranks(values: Array) -> Array:
    """Rank values. Ties share their mean rank."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Array = (sizes.cumsum() - (sizes - 1) / 2)[groups]
    return ranks


def similarity(task: Task) -> dict[str, Any]:
    """Score word pairs against their judgements.

    `score` leaves out pairs with an unknown word, so that it compares with any model's.
    """
    pairs = task.own(
        scored_pairs(task.source, task.spec.score_column, task.report), lambda pair: " ".join(sorted(pair[:2]))
    )
    words = _Words(task)
    spelt = [word for pair in pairs for word in pair[:2]]
    judged = np.array([pair[2] for pair in pairs])
    rows = words.rows(spelt)
    vectors = words.space.vectors[rows] * (rows >= 0)[:, None]
    result = _correlations(vectors, judged)
    guessed = None
    if words.space.info.subwords:
        unknown = np.flatnonzero(rows < 0)
        vectors[unknown] = words.space.lookup([spelt[at] for at in unknown]).vectors
        guessed = result["with_subwords"] = _correlations(vectors, judged)
    if result["score"] is None and (not guessed or guessed["score"] is None or task.part != "all"):
        raise task.too_little(result["covered"], len(pairs), "pairs (a correlation needs two that differ)")
    return {**result, "pairs": len(pairs)}


def _correlations(vectors: Floats, judged: Array) -> dict[str, Any]:
    """Correlate the judgements with the cosines of each two rows, where neither is zero."""
    predicted = cosines(vectors[::2], vectors[1::2])
    covered = ~np.isnan(predicted)
    predicted = predicted[covered]
    judged = judged[covered]
    figures = {"score": None, "coverage": len(predicted) / max(1, len(covered)), "pearson": None}
    if min(len(set(predicted)), len(set(judged))) > 1:
        figures["score"] = round(float(np.corrcoef(_ranks(predicted), _ranks(judged))[0, 1]), 10)
        figures["pearson"] = float(np.corrcoef(predicted, judged)[0, 1])
    return {**figures, "covered": len(predicted)}


def analogy(task: Task) -> dict[str, Any]:
    """Score analogies. `score` is 3CosAdd's accuracy on the questions whose four words are all known."""
    sections = analogy_questions(task.source, task.report)
    questions = task.own(((name, q) for name, group in sections.items() for q in group), lambda q: " ".join(q[1][2:]))
    words = _Words(task)
    rows = words.rows([word for _, question in questions for word in question]).reshape(-1, 4)
    covered = (rows >= 0).all(axis=1)
    if not covered.any():
        raise task.too_little(0, len(questions), "questions")
    answers = words.representatives()
    by_sum, by_product = right = np.zeros((2, len(questions)), bool)
    for part in batches(int(covered.sum()), _QUESTIONS_AT_ONCE):
        chosen = np.flatnonzero(covered)[part]
        right[:, chosen] = best_answers(words.space.vectors, rows[chosen, :3], answers) == rows[chosen, 3]
        task.callbacks.progress("evaluating", part.stop / covered.sum())

    def figures(chosen: Flags) -> dict[str, Any]:
        count = int((covered & chosen).sum())
        accuracies = {
            name: float(right[chosen].sum() / count) if count else None
            for name, right in (("3cosadd", by_sum), ("3cosmul", by_product))
        }
        return {
            "score": accuracies["3cosadd"],
            "coverage": count / int(chosen.sum()),
            **accuracies,
            "questions": int(chosen.sum()),
            "covered": count,
        }

    numbers = {name: number for number, name in enumerate(dict.fromkeys(name for name, _ in questions))}
    owners = np.array([numbers[name] for name, _ in questions])
    by_section = [{"section": name, **figures(owners == number)} for name, number in numbers.items()]
    return {**figures(np.ones(len(questions), bool)), "sections": by_section}
