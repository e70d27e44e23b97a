"""Learning to search from documents alone: a few words of a passage must find the rest of it (Lee et al. 2019).

Where there are pairs, a real query must also find a passage of its document.
"""

import math
from collections.abc import Iterator

import numpy as np

from nearword.arrays import Flags, Floats, Ints
from nearword.bags import Bags
from nearword.text.hashing import find_hashes
from workers.models.search.corpus import Collection, Pairs
from workers.models.search.start import Start
from workers.training.contrastive import Batch, Contrastive, Side
from workers.training.kernels.compiler import kernel
from workers.training.kernels.rows import padded_copy
from workers.training.loop import EpochShuffle, Step

BATCH = 256
_TEMPERATURE = 0.12
_SPAN_WORDS = (3, 11)
_LEADING_SPANS = 0.4  # the share that start their passage, as a title does
_DROPOUT = 0.4
_PAIR_DROPOUT = 0.3


def chunks_for(collection: Collection) -> int:
    pairs = len(collection.pairs.judgments.weights) if collection.pairs else 0
    return math.ceil(max(collection.passages.size, pairs // 20) / BATCH)


class SearchObjective(Contrastive):
    def __init__(self, collection: Collection, start: Start, pairs: Pairs | None, seed: int) -> None:
        super().__init__(padded_copy(start.vectors), _TEMPERATURE)
        self.chunks = chunks_for(collection)
        self.max_threads = min(8, max(2, self.chunks // 4))
        self._passages = start.bags(collection.passages)
        self._owners = collection.owners
        self._weights = start.weights
        self._shuffle = EpochShuffle(self._passages.size, self.chunks, seed)
        self._pairs = pairs and _PairSampler(pairs, start, self._passages, collection.owners)

    def batches(self, step: Step) -> Iterator[Batch]:
        random = np.random.default_rng(step.seed)
        chosen = self._shuffle.chunk(step)
        chosen = chosen[self._passages.offsets[chosen + 1] - self._passages.offsets[chosen] > 1]
        if len(chosen):
            yield self._span_batch(chosen, random)
        if self._pairs:
            queries, passages, not_rivals = self._pairs.draw(random)
            targets = self._passages.take(passages)
            kept = random.random(len(targets.rows), np.float32) >= _PAIR_DROPOUT
            yield Batch(self._side(queries, np.ones(len(queries.rows), bool)), self._side(targets, kept), not_rivals)

    def _span_batch(self, chosen: Ints, random: np.random.Generator) -> Batch:
        passages = self._passages.take(chosen)
        lengths = np.minimum(random.integers(*_SPAN_WORDS, len(chosen), endpoint=True), (passages.lengths + 1) // 2)
        starts = random.integers(0, passages.lengths - lengths, endpoint=True)
        starts[random.random(len(chosen)) < _LEADING_SPANS] = 0
        spans = Bags.of_ranges(passages.offsets[:-1] + starts, lengths)
        kept = random.random(len(passages.rows), np.float32) >= _DROPOUT
        kept[spans.rows] = False
        queries = Bags(passages.rows[spans.rows], spans.offsets)
        return Batch(Side(queries, self._weights[queries.rows]), self._side(passages, kept))

    def _side(self, bags: Bags, kept: Flags) -> Side:
        """Weigh some entries of each bag as the encoder does."""
        merged = Bags(np.empty_like(bags.rows), np.zeros_like(bags.offsets))
        counts = np.zeros(len(bags.rows), np.float32)
        _count_rows(bags, kept, np.zeros(len(self._weights), np.int32), merged, counts)
        rows = merged.rows[: merged.offsets[-1]]
        return Side(Bags(rows, merged.offsets), (1 + np.log(counts[: len(rows)])) * self._weights[rows])


@kernel
def _count_rows(bags: Bags, kept: Flags, places: Ints, merged: Bags, counts: Floats) -> None:
    """Do what `Bags.counted` does, without a sort or the GIL. `places` has where each row was last put, plus one."""
    size = 0
    for bag in range(len(bags.offsets) - 1):
        first = size
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            if kept[at]:
                row = bags.rows[at]
                if places[row] <= first:
                    merged.rows[size] = row
                    size += 1
                    places[row] = size
                counts[places[row] - 1] += 1
        merged.offsets[bag + 1] = size


class _PairSampler:
    def __init__(self, pairs: Pairs, start: Start, passages: Bags, owners: Ints) -> None:
        judgments = pairs.judgments
        self._queries = start.bags(pairs.words)
        self._askers = judgments.documents.owners()
        self._documents = judgments.documents.rows
        self._answers = judgments.documents
        self._passages = _answering_passages(
            self._queries, self._askers, self._documents, passages, owners, start.weights
        )
        # A query with many documents or clicks counts for more, but not in proportion.
        totals = np.bincount(self._askers, judgments.weights)
        self._cumulative = np.cumsum(judgments.weights / np.sqrt(totals)[self._askers])

    def draw(self, random: np.random.Generator) -> tuple[Bags, Ints, Flags]:
        """Draw queries, a passage for each, and which of the other passages answer each too."""
        drawn = np.unique(self._cumulative.searchsorted(random.random(BATCH) * self._cumulative[-1]))
        askers = self._askers[drawn]
        documents = self._documents[drawn]
        known = self._answers.take(askers)
        distinct, columns = np.unique(documents, return_inverse=True)
        places = find_hashes(distinct, known.rows)
        answers = np.zeros((len(drawn), len(distinct) + 1), bool)  # the last column takes those outside the batch
        answers[known.owners(), places] = True
        return self._queries.take(askers), self._passages[drawn], answers[:, columns]


def _answering_passages(
    queries: Bags, askers: Ints, documents: Ints, passages: Bags, owners: Ints, weights: Floats
) -> Ints:
    """Choose for each pair the document's passage that has most of the query's terms."""
    chosen = owners.searchsorted(documents.astype(owners.dtype))
    stops = owners.searchsorted(documents.astype(owners.dtype), side="right")
    asked = np.zeros(len(weights), np.float32)
    for pair in np.flatnonzero(stops - chosen > 1).tolist():
        terms = queries.rows[queries.offsets[askers[pair]] : queries.offsets[askers[pair] + 1]]
        offsets = passages.offsets[chosen[pair] : stops[pair] + 1]
        asked[terms] = weights[terms]
        sums = np.append(0, asked[passages.rows[offsets[0] : offsets[-1]]].cumsum())
        chosen[pair] += np.diff(sums[offsets - offsets[0]]).argmax()
        asked[terms] = 0
    return chosen
