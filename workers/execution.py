"""Carrying out one order inside the runner: make the model, index it, store it."""

from collections.abc import Callable
from typing import Any

import faiss
from threadpoolctl import threadpool_limits

from app.catalog.outcome import Outcome
from app.embeddings.model import Model
from app.settings import Settings
from app.specs.assessment import EvaluateSpec, TrialSpec
from workers import evaluation
from workers.context import Job
from workers.drafts import write_model
from workers.jobs import MAKERS
from workers.orders import Order


def execute(order: Order, settings: Settings, send: Callable[..., None]) -> Outcome:
    job = Job(order, settings, send)
    job.choose(**({"threads": job.threads} if hasattr(job.training_spec, "threads") else {}))
    manifest = scores = None
    with threadpool_limits(job.threads):
        faiss.omp_set_num_threads(job.threads)
        if isinstance(job.spec, EvaluateSpec):
            scores = evaluation.evaluate(job, job.spec, job.model(job.spec.model))
        else:
            manifest, scores = _make_model(job)
    result = (scores or {}) | job.details
    return Outcome(result, job.spec.model_dump(mode="json"), job.history, manifest, scores)


def _make_model(job: Job) -> tuple[dict[str, Any] | None, dict[str, Any] | None]:
    trial = job.spec if isinstance(job.spec, TrialSpec) else None
    spec = job.training_spec
    publishes = not trial or trial.final
    draft = MAKERS[spec.type](job, spec)
    job.progress("indexing", 0.95)
    with job.storage.staging.folder() as folder:
        manifest = write_model(draft, folder, spec.model_dump(mode="json"), job.order.datasets, publishes)
        del draft
        scores = evaluation.evaluate_trial(job, trial, Model(folder, spec.model)) if trial else None
        if not publishes:
            return None, scores
        job.storage.put_sealed(folder, job.order.output_key)
    # A basis or a list of labels can be long, and the catalog's copy is read often.
    return manifest.model_dump(mode="json", exclude={"traits": {"basis"}}), scores
