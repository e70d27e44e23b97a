"""The model that a job starts from."""

from app.embeddings.model import Model
from app.errors import BadInput
from app.specs.base import DEFAULT_DIM
from app.specs.task_models import ClassifierSpec
from app.specs.word_models import WindowSpec
from workers.context import Job


def open_parent(job: Job, spec: WindowSpec | ClassifierSpec) -> Model | None:
    """Also settles the spec's `dim`."""
    parent = job.model(spec.init_from) if spec.init_from else None
    dim = spec.dim or (parent.manifest.dim if parent else DEFAULT_DIM)
    if parent and dim != parent.manifest.dim:
        raise BadInput(
            f"`dim` is {dim}, but {parent.ref} has {parent.manifest.dim} dimensions. Leave out `dim`.",
            "parent_mismatch",
        )
    job.choose(dim=dim)
    return parent
