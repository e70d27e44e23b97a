"""Two models in one space, by orthogonal Procrustes: the rotation that best carries words onto their translations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.readers.parallel import table_pairs
from app.readers.source import Report
from app.specs.task_models import AlignSpec
from nearword.arrays import Flags, Ints, unit_rows
from nearword.errors import BadInput
from nearword.models.space import Space
from workers.models.hubness import with_hubness
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft, SpaceDraft
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved, threads_for

_MAX_SHARED_WORDS = 20_000


@dataclass(frozen=True)
class AlignConfig:
    languages: tuple[str, ...]
    threads: int


class AlignData(NamedTuple):
    source: Space
    target: Space
    anchors: Ints  # pairs of their rows


def resolve(spec: AlignSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[AlignConfig, AlignData]:
    models = [inputs.model(ref) for ref in spec.models.values()]
    if any(len(model.spaces) > 1 for model in models) or len({model.manifest.dim for model in models}) > 1:
        sizes = " and ".join(f"{m.ref} has {m.manifest.dim} dimensions and {len(m.spaces)} language(s)" for m in models)
        raise BadInput(f"{sizes}. Align models of one language and the same `dim`.", "parent_mismatch")
    source, target = (model.space() for model in models)
    data = AlignData(source, target, _anchors(spec, source, target, inputs, callbacks))
    return Resolved(AlignConfig(tuple(spec.models), threads_for(spec)), data)


def fit(config: AlignConfig, data: AlignData, callbacks: Callbacks) -> Draft:
    source, target, anchors = data
    moved = unit_rows(source.vectors[anchors[:, 0]])
    fixed = unit_rows(target.vectors[anchors[:, 1]])
    left, _, right = np.linalg.svd(moved.T.astype(np.float64) @ fixed)
    rotation = (left @ right).astype(np.float32)
    callbacks.report(pairs=len(anchors), mean_cosine=float(np.vdot(moved @ rotation, fixed) / len(anchors)))
    spaces = [SpaceDraft.copy_of(source), SpaceDraft.copy_of(target)]
    for space, language in zip(spaces, config.languages, strict=True):
        space.language = language
        space.extras = {name: array for name, array in space.extras.items() if name.startswith("subword_")}
    spaces[0].vectors = source.vectors[:] @ rotation
    if source.info.subwords:
        spaces[0].extras["subword_vectors"] = source.extras["subword_vectors"][:] @ rotation
    return Draft(with_hubness(spaces), {"rotation": rotation})


def _anchors(spec: AlignSpec, source: Space, target: Space, inputs: Inputs, callbacks: Callbacks) -> Ints:
    """Find the pairs of rows that should coincide."""
    if spec.dictionary:
        report = Report()
        pairs = list(
            filter(any, table_pairs(inputs.source(spec.dictionary), list(spec.models), spec.text_column, report))
        )
        rows = np.column_stack([source.rows([a for a, _ in pairs]), target.rows([b for _, b in pairs])])
        report.rows = len(pairs)
        report.drop("pairs with an unknown word", (rows < 0).any(axis=1).sum())
        callbacks.report(read=report.summary())
    else:
        own = np.arange(len(source.vocabulary))
        rows = np.column_stack([own, target.vocabulary.rows(source.vocabulary.words(own))])
    usable: Flags = (rows >= 0).all(axis=1) & (source.norms[rows[:, 0]] > 0) & (target.norms[rows[:, 1]] > 0)
    rows = rows[usable][: None if spec.dictionary else _MAX_SHARED_WORDS]
    dim = source.vectors.shape[1]
    if len(rows) < dim:
        raise BadInput(
            f"The models know only {len(rows):,} word pairs, and a rotation in {dim} dimensions needs at "
            f"least {dim}. Give a larger `dictionary`, with its columns in the order of `models`.",
            "no_coverage",
        )
    return rows
