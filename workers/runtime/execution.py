"""Carrying out one assignment inside the runner: an evaluation, a table, or a model that is fitted and stored."""

import hashlib
from collections.abc import Callable
from typing import Any

import faiss
from threadpoolctl import threadpool_limits

from app.catalog.outcome import DATASET_FILE_NAME, Outcome
from app.settings import Settings
from app.specs import parse_spec
from app.specs.assessment import ApplySpec, EvaluateSpec, TrialSpec
from app.specs.base import JobSpec
from app.storage import Storage
from app.storage.disk import files_in
from nearword.models.model import MappedModel
from workers.apply import apply
from workers.evaluation import evaluate
from workers.evaluation.task import Part
from workers.models import model_type
from workers.runtime.assignments import Assignment
from workers.runtime.job_callbacks import JobCallbacks
from workers.runtime.job_inputs import JobInputs
from workers.training.drafts import Draft, Finished, Provenance
from workers.training.resolved import threads_for

_STORAGE_PATIENCE_SECONDS = 1800  # hours of training should outlast an outage


def execute(assignment: Assignment, settings: Settings, send: Callable[..., None]) -> Outcome:
    """Do a job's work. `send(**fields)` updates its record on the way."""
    return _Execution(assignment, settings, send).run()


class _Execution:
    def __init__(self, assignment: Assignment, settings: Settings, send: Callable[..., None]) -> None:
        self._assignment = assignment
        self._storage = Storage(settings, _STORAGE_PATIENCE_SECONDS)
        self._inputs = JobInputs(assignment, self._storage)
        self._callbacks = JobCallbacks(assignment, self._storage, settings.checkpoint_seconds, send)
        spec = parse_spec(assignment.spec)
        self._trial = spec if isinstance(spec, TrialSpec) else None
        self._spec: JobSpec = self._trial.spec if self._trial else spec

    def run(self) -> Outcome:
        threads = threads_for(self._spec)
        with threadpool_limits(threads):
            faiss.omp_set_num_threads(threads)
            if isinstance(self._spec, EvaluateSpec):
                model = self._inputs.model(self._spec.model)
                return self._outcome(evaluate(self._spec, model, self._inputs, self._callbacks))
            if isinstance(self._spec, ApplySpec):
                return self._make_table(self._spec)
            return self._make_model()

    def _make_table(self, spec: ApplySpec) -> Outcome:
        with self._storage.staging.folder() as folder:
            path = folder / DATASET_FILE_NAME
            apply(spec, self._inputs.model(spec.model), self._inputs, self._callbacks, path)
            with path.open("rb") as file:
                sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            fields = {"bytes": path.stat().st_size, "sha256": sha256, "format": "csv", "document": "line"}
            self._storage.put(folder, self._assignment.output_key)
        return self._outcome(None)._replace(dataset={"name": f"{spec.model.replace('@', '-')}.csv", **fields})

    def _fit(self) -> Draft | Finished:
        kind = model_type(self._spec.type)
        resolved = kind.resolve(self._spec, self._inputs, self._callbacks)
        self._spec = resolved.completed(self._spec)
        self._callbacks.send(spec=self._job_spec())
        return kind.fit(resolved.config, resolved.data, self._callbacks)

    def _make_model(self) -> Outcome:
        publishes = not self._trial or self._trial.final
        draft = self._fit()
        earlier_evaluations = draft.evaluations if isinstance(draft, Finished) else []
        self._callbacks.progress("indexing", 0.95)
        with self._storage.staging.folder() as folder:
            manifest = draft.write(folder, self._provenance(), indexed=publishes)
            del draft  # its matrices are no longer needed in memory
            scores = None
            if trial := self._trial:
                model = MappedModel.of_folder(folder, trial.spec.model)
                part: Part = "held_out" if trial.final else "tuning"
                scores = evaluate(trial.objective, model, self._inputs, self._callbacks, part)
            if not publishes:
                return self._outcome(scores)
            size = sum(path.stat().st_size for path in files_in(folder).values())
            self._storage.put_sealed(folder, self._assignment.output_key)
        # These can be long, and the catalog's copy is read often.
        left_out = {"head_config": {"basis", "precisions"}, "validation": {"labels"}}
        for_catalog = manifest.model_dump(mode="json", exclude=left_out) | {"bytes": size}
        return self._outcome(scores)._replace(manifest=for_catalog, earlier_evaluations=earlier_evaluations)

    def _provenance(self) -> Provenance:
        datasets = self._assignment.datasets
        return Provenance(
            spec=self._spec.model_dump(mode="json"),
            parent=getattr(self._spec, "init_from", None),
            dataset_hashes={id: dataset.sha256 for id, dataset in datasets.items()},
            dataset_options={id: dataset.source.options() for id, dataset in datasets.items()},
        )

    def _job_spec(self) -> dict[str, Any]:
        spec = self._trial.model_copy(update={"spec": self._spec}) if self._trial else self._spec
        return spec.model_dump(mode="json")

    def _outcome(self, scores: dict[str, Any] | None) -> Outcome:
        result = (scores or {}) | self._callbacks.result
        if scores and "notes" in scores:
            result["notes"] = list(dict.fromkeys(scores["notes"] + result["notes"]))
        return Outcome(result, self._job_spec(), self._callbacks.history, evaluation=scores)
