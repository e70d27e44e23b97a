"""A token file seen through a vocabulary."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Array, Floats
from nearword.models.space import Space
from nearword.text.pipeline import Pipeline
from workers.training.corpus.lexicon import Lexicon, choose_words
from workers.training.corpus.token_file import BREAK, DROPPED, TokenFile
from workers.training.drafts import RecordsDraft, SpaceDraft


@dataclass
class Corpus(Lexicon):
    """Its `rows` are by token id, and are DROPPED or BREAK for tokens that have none."""

    file: TokenFile
    pipeline: Pipeline
    parent_fingerprints: Array | None
    records: RecordsDraft | None = None  # of items

    @classmethod
    def of(cls, lexicon: Lexicon, file: TokenFile, pipeline: Pipeline, parent: Space | None) -> Corpus:
        fingerprints = parent.extras.get("trained_rows") if parent else None
        return cls(**vars(lexicon), file=file, pipeline=pipeline, parent_fingerprints=fingerprints)

    @property
    def tokens(self) -> int:
        return int(self.counts.sum())

    def draft(self, vectors: Floats) -> SpaceDraft:
        draft = SpaceDraft(self.words, self.total_counts, vectors, self.pipeline, records=self.records)
        if self.file.holds_items or self.parent_fingerprints is not None:
            draft.extras["trained_rows"] = self._trained_rows()
        return draft

    def _trained_rows(self) -> Array:
        """List the fingerprints of the events that the model has seen, so that no evaluation counts them."""
        none = np.empty(0, np.uint64)
        earlier = none if self.parent_fingerprints is None else self.parent_fingerprints
        seen = np.concatenate([earlier, self.file.fingerprints() if self.file.holds_items else none])
        seen.sort()  # in place, where np.unique would make two more copies
        is_new = seen > 0
        is_new[1:] &= seen[1:] != seen[:-1]
        return seen[is_new]


def choose_vocabulary(file: TokenFile, pipeline: Pipeline, min_count: int, parent: Space | None = None) -> Corpus:
    """Choose the words seen `min_count` times, and all of the parent's."""
    file.report.require_words()
    ids = np.flatnonzero(file.counts >= (1 if parent else min_count))
    lexicon = choose_words(file.words.take(ids), file.counts[ids], min_count, parent, int(file.counts.max()))
    rows = np.full(len(file.counts), DROPPED, np.int32)
    rows[ids] = np.where(lexicon.rows < 0, DROPPED, lexicon.rows)
    rows[0] = BREAK
    file.report.drop("tokens of words below min_count", file.counts.sum() - lexicon.counts.sum())
    lexicon.rows = rows
    return Corpus.of(lexicon, file, pipeline, parent)
