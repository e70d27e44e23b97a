"""An encoder and a collection as a model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nearword.arrays import Floats, unit_rows
from nearword.bags import Bags
from nearword.models.documents.ranking import MOST_SCANNED
from nearword.models.files import Files, npy_bytes
from nearword.models.manifest import DocumentsInfo, IndexInfo
from nearword.models.model import MappedModel
from nearword.models.text_encoder import TextEncoder
from workers.models.search.corpus import Collection
from workers.training.drafts import DocumentsDraft, Draft, Provenance, save_blocks
from workers.training.inputs import Inputs

_SAMPLE_QUERIES = 512
_SAMPLE_WORDS = (2, 8)


def opened(draft: Draft, inputs: Inputs) -> MappedModel:
    """Open a draft as queries will see it, but with no index."""
    with inputs.scratch() as folder:
        draft.write(folder, Provenance({}), indexed=False)
        return MappedModel.of_folder(folder, "the new model")


@dataclass
class Packager:
    collection: Collection
    word_files: Files
    inputs: Inputs
    seed: int

    def with_documents(self, encoder_draft: Draft, word_weight: float) -> Draft:
        """Add the collection to an encoder. Its vectors are those of `/embed`, made as they are saved."""
        collection = self.collection
        encoder = opened(encoder_draft, self.inputs).encoder
        files = Files({"owners.npy": npy_bytes(collection.owners)})
        files |= {f"records/{name}": data for name, data in collection.record_files.items()}
        files |= {f"words/{name}": data for name, data in self.word_files.items()}
        if collection.passages.size > MOST_SCANNED:
            files["sample_queries.npy"] = npy_bytes(self._sample_queries(encoder))
        info = DocumentsInfo(
            **collection.records.model_dump(),
            text_columns=collection.text_columns,
            passages=collection.passages.size,
            word_weight=word_weight,
            index=IndexInfo(kind="none"),
        )

        def save_vectors(folder: Path) -> None:
            blocks = (self._encode(encoder, passages) for passages in collection.led_passages())
            save_blocks(folder / "vectors.npy", "<f4", (info.passages, encoder.dim), blocks)

        return replace(encoder_draft, documents=DocumentsDraft(info, files, save_vectors))

    def _encode(self, encoder: TextEncoder, texts: Bags) -> Floats:
        numbers, places = np.unique(texts.rows, return_inverse=True)
        return encoder.encode_words([self.collection.words[at] for at in numbers.tolist()], Bags(places, texts.offsets))

    def _sample_queries(self, encoder: TextEncoder) -> Floats:
        """Make up queries on which to calibrate the index: a few words of a passage, and of another beside it.

        Real ones are seldom all in one document, and then lie further from any.
        """
        random = np.random.default_rng(self.seed)
        passages = self.collection.passages
        chosen = random.choice(np.flatnonzero(passages.lengths), 2 * _SAMPLE_QUERIES)
        lengths = np.minimum(random.integers(*_SAMPLE_WORDS, len(chosen), endpoint=True), passages.lengths[chosen])
        starts = passages.offsets[chosen] + random.integers(0, passages.lengths[chosen] - lengths, endpoint=True)
        spans = Bags.of_ranges(starts, lengths)
        first, second = np.split(self._encode(encoder, Bags(passages.rows[spans.rows], spans.offsets)), 2)
        return unit_rows(first + random.random((_SAMPLE_QUERIES, 1), np.float32) ** 2 * second)
