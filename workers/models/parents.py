"""Starting from another model."""

from app.specs.base import DEFAULT_DIM, SgdFields
from app.specs.task_models import ClassifierSpec
from app.specs.word_models import WindowSpec
from nearword.errors import BadInput
from nearword.models.model import MappedModel
from nearword.models.piece_table import PieceTable
from nearword.models.space import Space
from workers.training.callbacks import Callbacks
from workers.training.drafts import SpaceDraft


def resolve_dim(spec: SgdFields, parent: MappedModel | None, default: int = DEFAULT_DIM) -> int:
    if not parent:
        return spec.dim or default
    if spec.dim not in (None, parent.manifest.dim):
        raise BadInput(
            f"`dim` is {spec.dim}, but {parent.ref} has {parent.manifest.dim} dimensions. Leave out `dim`.",
            "parent_mismatch",
        )
    return parent.manifest.dim


def pretrained_table(parent: MappedModel) -> PieceTable | None:
    """Give the static model that a parent is, or that it carries."""
    space = parent.spaces[0]
    return PieceTable(space.extras["piece_tokenizer"], space.vectors) if space.pieces else parent.pretrained


def how_to_shrink(spec: WindowSpec | ClassifierSpec) -> str:
    """Advise on a model that is too large. A parent fixes the dimensions."""
    return f"Raise `min_count`, or {'give `init_from` a smaller model' if spec.init_from else 'lower `dim`'}."


def pass_on_subwords(parent: Space, child: SpaceDraft, frozen: bool, callbacks: Callbacks) -> None:
    """Give a child its parent's subwords, or note that it has none.

    The parent's n-grams still fit its vectors if those have not moved.
    """
    if not parent.info.subwords or child.subwords:
        return
    if frozen:
        child.subwords = parent.info.subwords
        child.extras |= {name: array for name, array in parent.extras.items() if name.startswith("subword_")}
    else:
        callbacks.note("Unlike `init_from`, this model has no subwords, so unseen words get no vectors.")
