"""A model as `fit` made it, and how it becomes a model folder."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import icu4py
import numpy as np

from nearword.arrays import Array, Floats, Ints, batches
from nearword.errors import BadInput
from nearword.models.documents.ranking import MOST_SCANNED
from nearword.models.files import Files, by_file_name
from nearword.models.manifest import (
    MANIFEST_NAME,
    DocumentsInfo,
    HeadConfig,
    IndexInfo,
    ItemsInfo,
    Manifest,
    SpaceInfo,
    Validation,
)
from nearword.models.model import MappedModel
from nearword.models.nearest.indexing import build_index
from nearword.models.space import Space
from nearword.models.vocabulary import Vocabulary
from nearword.text.pieces import PiecePooling
from nearword.text.pipeline import Pipeline
from nearword.text.subwords import Ngrams
from nearword.vector_store import VectorStore, row_lengths

_BLOCK_FLOATS = 1 << 20


@dataclass
class RecordsDraft:
    info: ItemsInfo
    files: Files

    @classmethod
    def copy_of(cls, space: Space) -> RecordsDraft | None:
        return cls(space.info.items, space.files.under("records")) if space.info.items else None


@dataclass
class SpaceDraft:
    words: list[str]
    counts: Ints
    vectors: VectorStore
    pipeline: Pipeline
    language: str | None = None
    subwords: Ngrams | None = None
    extras: dict[str, VectorStore] = field(default_factory=dict)
    piece_pooling: PiecePooling | None = None
    records: RecordsDraft | None = None  # a row for each word
    sample_queries: Floats | None = None  # on which to calibrate the index, if not on its words

    @classmethod
    def copy_of(cls, space: Space) -> SpaceDraft:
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
            info.piece_pooling,
        )


@dataclass
class DocumentsDraft:
    info: DocumentsInfo
    files: Files  # all but the passages' vectors and their index
    save_vectors: Callable[[Path], None]  # into a folder. They may be too many to hold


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
    documents: DocumentsDraft | None = None
    validation: Validation | None = None

    def write(self, folder: Path, provenance: Provenance, indexed: bool = True) -> Manifest:
        """Fill an empty folder with the model's files."""
        save_all(folder / "heads", self.heads)
        # A search model is seldom asked for a word's neighbours, and a small recommender scores every item.
        is_scanned = self.head_config.recommender and self.spaces[0].sample_queries is None
        index_words = indexed and not (self.documents or is_scanned)
        spaces = [_write_space(space, folder / "spaces" / str(at), index_words) for at, space in enumerate(self.spaces)]
        manifest = Manifest(
            **vars(provenance),
            dim=self.spaces[0].vectors.shape[1],
            spaces=spaces,
            documents=self.documents and _write_documents(self.documents, folder / "documents", indexed),
            head_config=self.head_config,
            validation=self.validation,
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
        _copy_files(self.model.files(), folder)
        return self.model.manifest


def _write_space(space: SpaceDraft, folder: Path, indexed: bool) -> SpaceInfo:
    save_all(folder, {"vectors": space.vectors})
    save_all(folder / "extras", space.extras)
    Vocabulary.write(folder, space.words, space.counts)
    (folder / "phrases.json").write_text(json.dumps(sorted(space.pipeline.phrases)))
    if space.records:
        _copy_files(space.records.files, folder / "records")
    if space.sample_queries is not None:
        save_all(folder, {"sample_queries": space.sample_queries})
    vectors, norms = _save_norms(folder)
    return SpaceInfo(
        language=space.language,
        tokenizer=space.pipeline.tokenizer,
        foreign_words=space.pipeline.foreign_words,
        subwords=space.subwords,
        terms=space.pipeline.terms,
        piece_pooling=space.piece_pooling,
        items=space.records and space.records.info,
        vocabulary_size=len(space.words),
        total_count=int(space.counts.sum()),
        index=build_index(folder, vectors, norms, space.sample_queries, Space.sample_depth)
        if indexed
        else IndexInfo(kind="none"),
    )


def _write_documents(documents: DocumentsDraft, folder: Path, indexed: bool) -> DocumentsInfo:
    _copy_files(documents.files, folder)
    documents.save_vectors(folder)
    vectors, norms = _save_norms(folder)
    index = IndexInfo(kind="none")
    if indexed and len(vectors) > MOST_SCANNED:
        index = build_index(folder, vectors, norms, documents.files.array("sample_queries"))
    return documents.info.model_copy(update={"index": index})


def _save_norms(folder: Path) -> tuple[VectorStore, Floats]:
    """Measure the folder's vectors as queries will see them."""
    vectors = Files.of_folder(folder).matrix("vectors")
    norms = row_lengths(vectors)
    save_all(folder, {"norms": norms})
    return vectors, norms


def _copy_files(files: Files, folder: Path) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def save_all(folder: Path, arrays: Mapping[str, VectorStore]) -> None:
    """Save each array under its name, in a folder that may be new."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in by_file_name(arrays).items():
        save_array(folder / name, array)


def save_array(path: Path, array: Array) -> None:
    """Save an .npy file, in blocks: np.save is slow on padded matrices and hides a full disk's errno."""
    blocks = batches(len(array), _BLOCK_FLOATS * len(array) // max(1, array.size))
    save_blocks(path, array.dtype.str, array.shape, (array[block] for block in blocks))


def save_blocks(path: Path, dtype: str, shape: tuple[int, ...], blocks: Iterable[Array]) -> None:
    """Save an .npy file from runs of its rows."""
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": dtype, "fortran_order": False, "shape": shape})
        for values in map(np.ascontiguousarray, blocks):
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise diverged()
            file.write(values.data)


def diverged() -> BadInput:
    return BadInput(
        "Training diverged: the numbers grew without bound, so nothing was published. "
        "Lower `learning_rate`. With `init_from`, its vectors may be too long, as raw counts are.",
        "diverged",
    )
