"""Scoring a model on a user's data, one file a task. Every result has a `score` and a `coverage`."""

from collections.abc import Callable
from typing import Any

from app.embeddings.model import Model
from app.specs.assessment import Evaluation, TrialSpec
from workers.context import Job
from workers.evaluation import classification, next_item, translation, word_tasks
from workers.evaluation.task import Part, Task

_TASKS: dict[str, Callable[[Task], dict[str, Any]]] = {
    "similarity": word_tasks.similarity,
    "analogy": word_tasks.analogy,
    "classification": classification.score,
    "translation": translation.score,
    "next_item": next_item.score,
}


def evaluate(job: Job, spec: Evaluation, model: Model, part: Part = "all") -> dict[str, Any]:
    task = Task(job, spec, model, part)
    scores = _TASKS[spec.task](task)
    about = {"task": spec.task, "dataset": spec.dataset, "dataset_name": task.source.name, "part": part}
    return {**about, **scores, "read": task.report.summary()}


def evaluate_trial(job: Job, trial: TrialSpec, model: Model) -> dict[str, Any]:
    return evaluate(job, trial.objective, model, "held_out" if trial.final else "tuning")
