"""A classifier on labelled texts."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from app.readers.labelled import Example, labelled_texts
from app.readers.source import LabelOptions, Report
from app.specs.task_models import ClassifierSpec
from nearword import limits
from nearword.arrays import Array, Flags
from nearword.errors import BadInput, quoted
from nearword.models.classification import Predictor, labels_of
from nearword.models.inference.classifier import text_fingerprints
from nearword.models.label_choice import LabelChoice
from nearword.models.manifest import Validation
from nearword.models.slicing import slices_of
from nearword.text.hashing import find_hashes
from workers.evaluation.task import Task
from workers.training.label_scores import Answers

_THRESHOLDS = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def read_as_in_training[Read](task: Task, read: Callable[[LabelOptions], Read]) -> Read:
    """Read as the training data was, unless the job says otherwise or the file has other columns."""
    spec = task.spec
    stated = spec.label_options(spec.text_column)
    trained = ClassifierSpec.model_validate(task.model.manifest.spec)
    inherited = trained.label_options(trained.text_column)
    separator = inherited.separator if stated.separator is None else stated.separator
    stated = replace(stated, separator=separator, exact=stated.exact or inherited.exact)
    text_columns = stated.text_columns or inherited.text_columns
    label_columns = stated.label_columns or inherited.label_columns
    with suppress(BadInput):
        return read(replace(stated, text_columns=text_columns, label_columns=label_columns))
    return read(stated)


def _examples(task: Task, names: list[str]) -> list[Example]:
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

    return read_as_in_training(task, read)


def _answers(task: Task, examples: list[Example]) -> tuple[Answers, Flags]:
    """Classify the texts, and mark those that the model was trained on."""
    model = task.model
    texts = [text for text, _ in examples]
    predictor = Predictor(model, task.spec.language)
    config = model.head_config
    if config.may_have_no_label is None:
        config = config.model_copy(update={"may_have_no_label": not all(labels for _, labels in examples)})
    parts = []
    fingerprints = []
    for part in slices_of(texts):
        read = predictor.read(texts[part])
        predicted = predictor.rank(read, LabelChoice.usual(config).k)
        parts.append(Answers.of(predicted, config, [labels for _, labels in examples[part]]))
        is_short = np.array([len(word) <= limits.TOKEN_CHARACTERS for word in read.words], bool)  # as in training
        fingerprints.append(text_fingerprints(read.words, read.tokens.where(is_short[read.tokens.rows])))
    return Answers.joined(parts), find_hashes(model.heads["trained_texts"], np.concatenate(fingerprints)) >= 0


def score(task: Task) -> dict[str, Any]:
    """Score a classifier on the texts that it was not trained on.

    `score` is how often the first label is right: accuracy, or P@1. No answer counts as wrong.
    """
    model = task.model
    names = labels_of(model)
    examples = task.own(_examples(task, names), lambda example: example[0])
    if not examples:
        raise task.too_little(0, 0, "texts")
    every_answer, is_trained = _answers(task, examples)
    also_in_training = int(is_trained.sum()) if len(model.heads["trained_texts"]) else None
    if also_in_training and (is_trained | ~every_answer.is_answered()).all():
        is_trained[:] = True  # training too left out the texts that have no known word
    if is_trained.all() and task.part != "all":
        raise BadInput("A model would be scored on its own training texts. Give `objective` others.", "no_coverage")
    answers = every_answer if is_trained.all() else every_answer.where(~is_trained)
    figures = answers.figures(names[0])  # labels are commonest first
    answered = answers.is_answered()
    lead = _lead(figures, is_trained, model.manifest.validation)
    return {
        **lead,
        "score_on_all_texts": float(every_answer.is_right().mean()),
        "coverage": float(answered.mean()),
        "precision_at_1" if model.head_config.multi_label else "accuracy": lead["score"],
        "calibration_error": calibration_error(answers.confidences[answered], answers.first_is_right()[answered]),
        "texts": len(examples),
        "also_in_training": also_in_training,
        **figures.model_dump(include={"majority_baseline", "macro_f1", "labels"}),
        "unknown_labels": sorted({label for _, labels in examples for label in labels} - set(names))[:100],
        "confusion": answers.confusion_matrix(figures),
        "thresholds": _thresholds(answers),
    }


def _lead(figures: Validation, is_trained: Flags, held_out: Validation | None) -> dict[str, Any]:
    """Give the score, which training texts must not flatter, and say what it is of."""
    if not is_trained.any():
        return {"score": figures.score, "score_interval": list(figures.score_interval)}
    if not is_trained.all():
        note = (
            f"The model was trained on {is_trained.sum():,} of these {len(is_trained):,} texts. "
            f"The figures are those of the other {(~is_trained).sum():,}."
        )
        return {"score": figures.score, "score_interval": list(figures.score_interval), "notes": [note]}
    problem = "The model was trained on every one of these texts, which flatter it. Evaluate it on new ones."
    if not held_out:
        return {"score": None, "score_interval": None, "notes": [problem]}
    lower = min(held_out, figures, key=lambda own: own.score)
    note = f"{problem} Only `score` is not flattered: it is at most that of texts which its training held out."
    return {"score": lower.score, "score_interval": list(lower.score_interval), "notes": [note]}


def _thresholds(answers: Answers) -> list[dict[str, Any]]:
    answered = answers.is_answered()
    is_right = answers.first_is_right()
    curve = []
    for threshold in _THRESHOLDS:
        kept = answered & (answers.confidences >= threshold)
        precision = float(is_right[kept].mean()) if kept.any() else None
        curve.append({"threshold": threshold, "coverage": float(kept.mean()), "precision": precision})
    return curve


def calibration_error(confidences: Array, is_right: Flags, bins: int = 10) -> float:
    """Measure the mean gap between the probability of the first label and how often it is right, over equal bins."""
    numbers = np.minimum((confidences * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(numbers, confidences - is_right)).sum() / max(1, len(confidences)))
