"""A two-language model on finding translations: of words in the vocabulary, or of sentences among each other."""

from typing import Any

import numpy as np

from app.readers.parallel import aligned_files, table_pairs
from nearword.arrays import has_direction, norms_of, pack_pairs, unit_rows
from nearword.errors import BadInput
from nearword.models.nearest.searcher import Filter, Searcher
from nearword.models.queries.neighbors import translations
from nearword.models.space import Space
from nearword.models.text_vectors import embed
from workers.evaluation.task import Task

_DEPTHS = (1, 5, 10)
Pairs = list[tuple[str, str]]


def score(task: Task) -> dict[str, Any]:
    model = task.model
    spec = task.spec
    if len(model.spaces) != 2:
        raise BadInput(f"{model.ref} has one language. Use a `bilingual` or `align` model.", "wrong_model_type")
    source = model.space(spec.language) if spec.language else model.spaces[0]
    [target] = (space for space in model.spaces if space is not source)
    if spec.target_dataset:
        pairs = aligned_files(task.source, task.inputs.source(spec.target_dataset), spec.text_column, task.report)
    else:
        languages = [space.info.language or "" for space in (source, target)]
        pairs = table_pairs(task.source, languages, spec.text_column, task.report)
    own = task.own((pair for pair in pairs if all(map(str.strip, pair))), lambda pair: pair[0])
    task.report.rows = len(own)
    are_words = 2 * sum(len(source.pipeline.tokenize(text)) <= 1 for text, _ in own) >= len(own)
    return (_words if are_words else _sentences)(task, source, target, own)


def _precisions(hits: Any) -> dict[str, float]:
    return {f"precision_at_{depth}": float(hits[:, :depth].any(axis=1).mean()) for depth in _DEPTHS}


def _words(task: Task, source: Space, target: Space, pairs: Pairs) -> dict[str, Any]:
    """Score word translations, by CSLS. Any of a word's listed translations is right."""
    rows = np.column_stack([source.rows([a for a, _ in pairs]), target.rows([b for _, b in pairs])])
    covered = (rows >= 0).all(axis=1) & (source.norms[rows[:, 0]] > 0)
    if not covered.any():
        raise task.too_little(0, len(pairs), "word pairs")
    asked = np.unique(rows[covered, 0])
    found = translations(target, unit_rows(source.vectors[asked]), max(_DEPTHS), Filter())
    precisions = _precisions(np.isin(pack_pairs(asked[:, None], found.rows), pack_pairs(*rows[covered].T)))
    return {
        "score": precisions["precision_at_1"],
        "coverage": float(covered.mean()),
        "unit": "words",
        "queries": len(asked),
        **precisions,
    }


def _sentences(task: Task, source: Space, target: Space, pairs: Pairs) -> dict[str, Any]:
    """Score sentence retrieval, by cosine. A sentence with no known word counts as a miss."""
    queries = embed(task.model, source, [text for text, _ in pairs]).vectors
    numbers: dict[str, int] = {}
    expected = np.array([numbers.setdefault(text, len(numbers)) for _, text in pairs])
    answers = embed(task.model, target, list(numbers)).vectors
    found = Searcher(answers, norms_of(answers)).scan(unit_rows(queries), max(_DEPTHS), Filter())
    covered = has_direction(queries) & has_direction(answers)[expected]
    precisions = _precisions((found.rows == expected[:, None]) & covered[:, None])
    return {
        "score": precisions["precision_at_1"],
        "coverage": float(covered.mean()),
        "unit": "sentences",
        "queries": len(pairs),
        **precisions,
    }
