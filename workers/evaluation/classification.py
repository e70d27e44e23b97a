"""A classifier on labelled texts."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from app.readers.labelled import Example, labelled_texts
from app.readers.source import LabelOptions, Report
from app.specs.task_models import ClassifierSpec
from nearword.arrays import Array, Flags
from nearword.errors import BadInput, quoted
from nearword.models.classification import labels_of, predict, space_of
from nearword.models.inference.classifier import text_fingerprints
from nearword.models.text_vectors import token_bags
from nearword.text.hashing import find_hashes
from workers.evaluation.task import Task

_THRESHOLDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_MAX_MATRIX_LABELS = 100
_LABELS_PER_TEXT = 20


def _examples(task: Task, names: list[str]) -> list[Example]:
    """Read as the training data was, unless the job says otherwise or the file has other columns."""
    spec = task.spec
    stated = spec.label_options(spec.text_column)
    trained = ClassifierSpec.model_validate(task.model.manifest.spec)
    inherited = trained.label_options(trained.text_column)
    separator = inherited.separator if stated.separator is None else stated.separator
    stated = replace(stated, separator=separator, exact=stated.exact or inherited.exact)

    def read(options: LabelOptions) -> list[Example]:
        task.report = Report()
        examples = labelled_texts(task.source, options, task.report, names)
        labels = [label for _, own in examples for label in own]
        if set(names).isdisjoint(labels):
            raise BadInput(
                f"{quoted(task.source.name)} has labels such as {quoted(labels[0])}, and none of the "
                f"model's, such as {quoted(names[0])}. Check `label_column` and `label_separator`.",
                "no_coverage",
            )
        return examples

    text_columns = stated.text_columns or inherited.text_columns
    label_columns = stated.label_columns or inherited.label_columns
    with suppress(BadInput):
        return read(replace(stated, text_columns=text_columns, label_columns=label_columns))
    return read(stated)


def score(task: Task) -> dict[str, Any]:
    """Score a classifier. `score` is how often the first label is right: accuracy, or P@1. No answer counts as wrong.

    A text that is marked as having no label is right if none is likelier than not.
    """
    model = task.model
    spec = task.spec
    names = labels_of(task.model)
    examples = task.own(_examples(task, names), lambda example: example[0])
    if not examples:
        raise task.too_little(0, 0, "texts")
    texts = [text for text, _ in examples]
    truth = [labels for _, labels in examples]
    best, chances, coverage, _ = predict(
        model, texts, _LABELS_PER_TEXT if model.head_config.multi_label else 1, spec.language
    )
    answered = coverage > 0
    first = [
        names[label] if has_words else None for label, has_words in zip(best[:, 0].tolist(), answered, strict=True)
    ]
    first_is_right = np.array([label in labels for label, labels in zip(first, truth, strict=True)])
    has_none = np.array([not labels for labels in truth])
    right = first_is_right | (has_none & answered & (chances[:, 0] < 0.5))
    # A text is given the labels that are likelier than not, and its first one unless some texts have none.
    is_given = (chances >= 0.5) & answered[:, None]
    is_given[:, 0] |= answered & ~has_none.any()
    given = [[names[label] for label in row[chosen]] for row, chosen in zip(best, is_given, strict=True)]
    per_label = _per_label(given, truth)
    words, tokens = token_bags(space_of(model, spec.language), texts)
    fingerprints = text_fingerprints(words, tokens)
    seen = find_hashes(model.heads["trained_texts"], fingerprints)
    has_commonest = np.mean([names[0] in labels for labels in truth])  # labels are commonest first
    curve = []
    for threshold in _THRESHOLDS:
        kept = answered & (chances[:, 0] >= threshold)
        curve.append(
            {
                "threshold": threshold,
                "coverage": float(kept.mean()),
                "precision": float(first_is_right[kept].mean()) if kept.any() else None,
            }
        )
    return {
        "score": float(right.mean()),
        "coverage": float(answered.mean()),
        "precision_at_1" if model.head_config.multi_label else "accuracy": float(right.mean()),
        "macro_f1": float(np.mean([label["f1"] for label in per_label])),
        "majority_baseline": float(max(has_commonest, has_none.mean())),
        "calibration_error": calibration_error(chances[answered, 0], first_is_right[answered]),
        "texts": len(texts),
        "also_in_training": int((seen >= 0).sum()) if len(model.heads["trained_texts"]) else None,
        "unknown_labels": sorted({label for labels in truth for label in labels} - set(names))[:100],
        "labels": per_label,
        "confusion": _confusion(first, truth, [label["label"] for label in per_label[:_MAX_MATRIX_LABELS]]),
        "thresholds": curve,
    }


def calibration_error(confidences: Array, is_right: Flags, bins: int = 10) -> float:
    """Measure the mean gap between the probability of the first label and how often it is right, over equal bins."""
    numbers = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(numbers, confidences - is_right)).sum() / max(1, len(confidences)))


def _per_label(given: list[list[str]], truth: list[list[str]]) -> list[dict[str, Any]]:
    support = Counter(label for labels in truth for label in labels)
    predicted = Counter(label for labels in given for label in labels)
    hits = Counter(label for ours, theirs in zip(given, truth, strict=True) for label in ours if label in theirs)
    return [
        {
            "label": label,
            "precision": hits[label] / max(1, predicted[label]),
            "recall": hits[label] / max(1, support[label]),
            "f1": 2 * hits[label] / (predicted[label] + support[label]),
            "support": support[label],
        }
        for label in sorted(support | predicted, key=lambda label: (-support[label], label))
    ]


def _confusion(first: list[str | None], truth: list[list[str]], labels: list[str]) -> dict[str, Any]:
    """Count the confusion matrix.

    Rows are true labels, and columns first predictions. A right one counts for its own label alone.
    """
    cells = Counter(
        (true, label)
        for label, trues in zip(first, truth, strict=True)
        for true in ([label] if label in trues else trues)
    )
    return {"labels": labels, "matrix": [[cells[true, label] for label in labels] for true in labels]}
