"""The model that a job starts from."""

from app.embeddings.model import Model
from app.embeddings.space import Space
from app.errors import BadInput
from app.specs.base import DEFAULT_DIM
from app.specs.task_models import ClassifierSpec
from app.specs.word_models import WindowSpec
from workers.context import Job
from workers.drafts import SpaceDraft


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


def how_to_shrink(spec: WindowSpec | ClassifierSpec) -> str:
    """Advise on a model that is too large. A parent fixes the dimensions."""
    return f"Raise `min_count`, or {'give `init_from` a smaller model' if spec.init_from else 'lower `dim`'}."


def pass_on_subwords(job: Job, parent: Space, child: SpaceDraft, frozen: bool) -> None:
    """The parent's n-grams still fit its vectors if those have not moved."""
    if not parent.info.subwords or child.subwords:
        return
    if frozen:
        child.subwords = parent.info.subwords
        child.extras |= {name: array for name, array in parent.extras.items() if name.startswith("subword_")}
    else:
        job.note("Unlike `init_from`, this model has no subwords, so unseen words get no vectors.")
