"""Scoring a model on a user's data, one file a task. Every result has a `score` and a `coverage`."""

from collections.abc import Callable
from typing import Any

from app.specs.assessment import Evaluation
from nearword.models.model import MappedModel
from workers.evaluation import classification, label_errors, next_item, retrieval, translation, word_tasks
from workers.evaluation.task import Part, Task
from workers.training.callbacks import Callbacks
from workers.training.inputs import Inputs

_TASKS: dict[str, Callable[[Task], dict[str, Any]]] = {
    "similarity": word_tasks.similarity,
    "analogy": word_tasks.analogy,
    "classification": classification.score,
    "label_errors": label_errors.find,
    "translation": translation.score,
    "next_item": next_item.score,
    "retrieval": retrieval.score,
}


def evaluate(
    spec: Evaluation, model: MappedModel, inputs: Inputs, callbacks: Callbacks, part: Part = "all"
) -> dict[str, Any]:
    task = Task(spec, model, inputs, callbacks, part)
    scores = _TASKS[spec.task](task)
    about = {"task": spec.task, "dataset": spec.dataset, "dataset_name": task.source.name, "part": part}
    return {**about, **scores, "read": task.report.summary()}
