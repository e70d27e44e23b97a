"""A token file seen through a vocabulary."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Array, Floats
from nearword.models.space import Space
from nearword.text.pipeline import Pipeline
from nearword.vector_store import VectorStore
from workers.training.corpus.lexicon import Lexicon, choose_words
from workers.training.corpus.token_file import BREAK, DROPPED, TokenFile
from workers.training.drafts import SpaceDraft


@dataclass
class Corpus(Lexicon):
    """Its `rows` are by token id, and are DROPPED or BREAK for tokens that have none."""

    file: TokenFile
    pipeline: Pipeline
    parent_fingerprints: Array | None

    @property
    def tokens(self) -> int:
        return int(self.counts.sum())

    def draft(self, vectors: Floats) -> SpaceDraft:
        seen = [rows for rows in (self.file.fingerprints, self.parent_fingerprints) if rows is not None]
        # So that an evaluation can tell which rows of item sessions the model has seen.
        extras: dict[str, VectorStore] = {"trained_rows": np.unique(np.concatenate(seen))} if seen else {}
        return SpaceDraft(self.words, self.total_counts, vectors, self.pipeline, extras=extras)


def choose_vocabulary(file: TokenFile, pipeline: Pipeline, min_count: int, parent: Space | None = None) -> Corpus:
    """Choose the words seen `min_count` times, and all of the parent's."""
    file.report.require_words()
    ids = np.flatnonzero(file.counts >= (1 if parent else min_count))
    lexicon = choose_words(file.words.take(ids), file.counts[ids], min_count, parent, int(file.counts.max()))
    rows = np.full(len(file.counts), DROPPED, np.int32)
    rows[ids] = np.where(lexicon.rows < 0, DROPPED, lexicon.rows)
    rows[0] = BREAK
    file.report.drop("tokens of words below min_count", file.counts.sum() - lexicon.counts.sum())
    fingerprints = parent.extras.get("trained_rows") if parent else None
    lexicon.rows = rows
    return Corpus(**vars(lexicon), file=file, pipeline=pipeline, parent_fingerprints=fingerprints)
