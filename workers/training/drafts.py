"""A model as `fit` made it, and how it becomes a model folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import icu4py
import numpy as np

from nearword.arrays import Array, Ints, batches
from nearword.errors import BadInput
from nearword.models.files import Files, by_file_name
from nearword.models.manifest import MANIFEST_NAME, HeadConfig, IndexInfo, Manifest, SpaceInfo
from nearword.models.model import MappedModel
from nearword.models.nearest.indexing import build_index
from nearword.models.space import Space
from nearword.models.vocabulary import Vocabulary
from nearword.text.pipeline import Pipeline
from nearword.text.subwords import Ngrams
from nearword.vector_store import VectorStore, row_lengths

_BLOCK_FLOATS = 1 << 20


@dataclass
class SpaceDraft:
    words: list[str]
    counts: Ints
    vectors: VectorStore
    pipeline: Pipeline
    language: str | None = None
    subwords: Ngrams | None = None
    extras: dict[str, VectorStore] = field(default_factory=dict)

    @classmethod
    def copy_of(cls, space: Space) -> "SpaceDraft":
        words = space.vocabulary.words(range(len(space.vocabulary)))
        info = space.info
        return cls(
            words,
            space.vocabulary.counts,
            space.vectors[:],
            space.pipeline,
            info.language,
            info.subwords,
            dict(space.extras),
        )


@dataclass(frozen=True)
class Provenance:
    """What a manifest says of how a model was made."""

    spec: dict[str, Any]
    parent: str | None = None
    dataset_hashes: dict[str, str] = field(default_factory=dict)
    dataset_options: dict[str, str] = field(default_factory=dict)
    compressed: bool = False


@dataclass
class Draft:
    spaces: list[SpaceDraft]
    heads: dict[str, VectorStore] = field(default_factory=dict)
    head_config: HeadConfig = field(default_factory=HeadConfig)

    def write(self, folder: Path, provenance: Provenance, indexed: bool = True) -> Manifest:
        """Fill an empty folder with the model's files."""
        _save_all(folder / "heads", self.heads)
        spaces = [_write_space(space, folder / "spaces" / str(at), indexed) for at, space in enumerate(self.spaces)]
        manifest = Manifest(
            **vars(provenance),
            dim=self.spaces[0].vectors.shape[1],
            spaces=spaces,
            head_config=self.head_config,
            icu_version=icu4py.icu_version,
        )
        (folder / MANIFEST_NAME).write_bytes(manifest.as_json())
        return manifest


@dataclass
class Finished:
    """A model that already has its files, its index and its own provenance."""

    model: MappedModel
    evaluations: list[dict[str, Any]] = field(default_factory=list)

    def write(self, folder: Path, provenance: Provenance, indexed: bool = True) -> Manifest:
        """Copy the model's files into an empty folder."""
        for name, data in self.model.files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return self.model.manifest


def _write_space(space: SpaceDraft, folder: Path, indexed: bool) -> SpaceInfo:
    _save_all(folder, {"vectors": space.vectors})
    _save_all(folder / "extras", space.extras)
    Vocabulary.write(folder, space.words, space.counts)
    (folder / "phrases.json").write_text(json.dumps(sorted(space.pipeline.phrases)))
    vectors = Files.of_folder(folder).matrix("vectors")  # as queries will see them
    norms = row_lengths(vectors)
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


def _save_all(folder: Path, arrays: Mapping[str, VectorStore]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in by_file_name(arrays).items():
        save_array(folder / name, array)


def save_array(path: Path, array: Array) -> None:
    """Save an .npy file, in blocks: np.save is slow on padded matrices and hides a full disk's errno."""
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
