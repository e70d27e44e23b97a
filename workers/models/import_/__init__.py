"""Importing a nearword archive, a pretrained static model, or another program's vectors."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from app.readers.model_archives import find_model_archive
from app.readers.static_models import find_static_model
from app.specs import parse_spec
from app.specs.base import ModelSpec
from app.specs.task_models import ImportSpec
from nearword.errors import BadInput, quoted
from nearword.formats import archive
from nearword.models.manifest import Manifest, Origin
from nearword.validation import as_error
from workers.models.import_.static import static_space
from workers.models.import_.vectors import read_vectors
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft, Finished
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved, threads_for

_VECTOR_OPTIONS = ("limit", "tokenizer", "language", "keep_markup")


@dataclass(frozen=True)
class ImportConfig:
    threads: int


def resolve(spec: ImportSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[ImportConfig, Draft | Finished]:
    config = ImportConfig(threads_for(spec))
    source = inputs.source(spec.dataset)
    with inputs.scratch() as scratch:
        if path := find_model_archive(source, scratch):
            return Resolved(config, _restore(spec, path, source.name, callbacks))
        if static := find_static_model(source, scratch):
            _refuse_vector_options(spec, f"{quoted(source.name)} is a static model, which has its own tokenizer")
            space = static_space(static, source.name, callbacks)
        else:
            space = read_vectors(spec, source, scratch, callbacks)
    return Resolved(config, Draft([space]), {"tokenizer": space.pipeline.tokenizer.name})


def fit(config: ImportConfig, model: Draft | Finished, callbacks: Callbacks) -> Draft | Finished:
    """Pass the model on, since reading it left nothing to learn."""
    return model


def _refuse_vector_options(spec: ImportSpec, reason: str) -> None:
    if given := [option for option in _VECTOR_OPTIONS if getattr(spec, option) is not None]:
        raise BadInput(f"{reason}. Leave out `{given[0]}`.")


def _restore(spec: ImportSpec, path: Path, name: str, callbacks: Callbacks) -> Finished:
    _refuse_vector_options(spec, f"{quoted(name)} is a nearword archive, which is restored whole")
    callbacks.progress("reading", 0)
    model, version, _ = archive.read(path, name)
    manifest = model.manifest
    _check_spec(manifest, name)
    manifest.origin = manifest.origin or Origin(**version.model_dump(exclude={"evaluations"}))
    callbacks.report(type=manifest.spec["type"], origin=manifest.origin.model_dump())
    return Finished(model, [evaluation.model_dump() for evaluation in version.evaluations])


def _check_spec(manifest: Manifest, name: str) -> None:
    """Refuse a spec that this server could not have written. Evaluations read their data as it says."""
    try:
        spec = parse_spec(manifest.spec)
        parts = {"classifier": manifest.head_config.labels, "search": manifest.documents}
        if isinstance(spec, ModelSpec) and all(bool(part) == (spec.type == kind) for kind, part in parts.items()):
            return
        problem = "Its type does not fit its files."
    except ValidationError as error:
        problem = as_error(error.errors()).message
    raise BadInput(
        f"{quoted(name)} was made by a spec that this server does not know. {problem} "
        "If it comes from a newer nearword, upgrade this one.",
        "bad_archive",
    )
