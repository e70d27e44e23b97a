"""A model as a job made it, and how it becomes a model folder."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import icu4py
import numpy as np

from app.arrays import Array, Floats, Ints, batches, map_array, norms_of
from app.embeddings.index import IndexInfo
from app.embeddings.indexing import build_index
from app.embeddings.manifest import Manifest, SpaceInfo, Traits
from app.embeddings.space import Space
from app.embeddings.vocabulary import Vocabulary
from app.errors import BadInput
from app.text.pipeline import Pipeline
from app.text.subwords import Ngrams
from workers.orders import StoredDataset

_BLOCK_FLOATS = 1 << 20


@dataclass
class SpaceDraft:
    words: list[str]
    counts: Ints
    vectors: Floats
    pipeline: Pipeline
    language: str | None = None
    subwords: Ngrams | None = None
    extras: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def copy_of(cls, space: Space) -> "SpaceDraft":
        words, info = space.vocabulary.words(range(len(space.vocabulary))), space.info
        return cls(
            words,
            space.vocabulary.counts,
            space.vectors,
            space.pipeline,
            info.language,
            info.subwords,
            dict(space.extras),
        )


@dataclass
class Draft:
    spaces: list[SpaceDraft]
    heads: dict[str, Array] = field(default_factory=dict)
    traits: Traits = field(default_factory=Traits)


def write_model(
    draft: Draft, folder: Path, spec: dict[str, Any], datasets: dict[str, StoredDataset], indexed: bool = True
) -> Manifest:
    _save_all(folder / "heads", draft.heads)
    manifest = Manifest(
        spec=spec,
        dim=draft.spaces[0].vectors.shape[1],
        parent=spec.get("init_from"),
        dataset_hashes={id: dataset.sha256 for id, dataset in datasets.items()},
        dataset_options={id: dataset.source.options() for id, dataset in datasets.items()},
        spaces=[
            _write_space(space, folder / "spaces" / str(number), indexed) for number, space in enumerate(draft.spaces)
        ],
        traits=draft.traits,
        icu_version=icu4py.icu_version,
    )
    (folder / "manifest.json").write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
    return manifest


def _write_space(space: SpaceDraft, folder: Path, indexed: bool) -> SpaceInfo:
    _save_all(folder, {"vectors": space.vectors})
    _save_all(folder / "extras", space.extras)
    Vocabulary.write(folder, space.words, space.counts)
    (folder / "phrases.json").write_text(json.dumps(sorted(space.pipeline.phrases)))
    vectors = map_array(folder / "vectors.npy")
    norms = norms_of(vectors)
    _save_all(folder, {"norms": norms})
    return SpaceInfo(
        language=space.language,
        tokenizer=space.pipeline.tokenizer,
        foreign_words=space.pipeline.foreign_words,
        subwords=space.subwords,
        vocabulary_size=len(space.words),
        total_count=int(space.counts.sum()),
        index=build_index(folder, vectors, norms) if indexed else IndexInfo(kind="none"),
    )


def _save_all(folder: Path, arrays: dict[str, Array]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        save_array(folder / f"{name}.npy", array)


def save_array(path: Path, array: Array) -> None:
    """An .npy file, in blocks: np.save is slow on padded matrices and hides a full disk's errno."""
    header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for block in batches(len(array), _BLOCK_FLOATS * len(array) // max(1, array.size)):
            values = np.ascontiguousarray(array[block])
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise diverged()
            file.write(values.data)


def diverged() -> BadInput:
    return BadInput(
        "Training diverged: the numbers grew without bound, so nothing was published. "
        "Lower `learning_rate`. With `init_from`, its vectors may be too long, as raw counts are.",
        "diverged",
    )
