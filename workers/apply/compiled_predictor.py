"""A classifier whose costliest steps are compiled: splitting texts, finding hashes, and dropping and adding up rows."""

import threading
from itertools import compress

import numpy as np

from nearword.arrays import Array, Floats, Ints
from nearword.bags import Bags, offsets_of
from nearword.models.classification import Predictor
from nearword.models.model import MappedModel
from nearword.vector_store import VectorStore
from workers.training.corpus.encoder import Encoder
from workers.training.corpus.interning import LINE_BREAK, Pieces
from workers.training.kernels.bags import ones
from workers.training.kernels.compiler import kernel
from workers.training.kernels.rows import prefetch_row, row_address
from workers.training.kernels.simd import prefetch

_MOST_WORDS = 300_000  # that a thread remembers
_MOST_WORD_BYTES = 16 << 20
_LOOKAHEAD = 12


class CompiledPredictor(Predictor):
    """Threads may share one."""

    def __init__(self, model: MappedModel, language: str | None) -> None:
        super().__init__(model, language)
        self._of_thread = threading.local()
        self._directories: dict[int, tuple[Ints, int]] = {}  # by the id of one of the model's arrays
        self.word_vectors = self.word_vectors[:]  # which decodes quantised ones
        self.ngram_vectors = self.ngram_vectors[:]
        dim = model.manifest.dim
        if 2 * len(self.labels) <= dim:  # then a feature's scores are much shorter than its vector
            of_trained, of_pretrained = np.hsplit(self.label_weights, [dim])
            self.word_vectors = self.word_vectors @ of_trained.T
            self.ngram_vectors = self.ngram_vectors @ of_trained.T
            self.label_weights = np.hstack([np.eye(len(self.labels), dtype=np.float32), of_pretrained])

    def token_bags(self, texts: list[str]) -> tuple[list[str], Bags]:
        pipeline = self.space.pipeline
        if pipeline.phrases:
            return super().token_bags(texts)
        own = self._of_thread
        if not vars(own) or len(own.words) > _MOST_WORDS or len(own.encoder.words.text) > _MOST_WORD_BYTES:
            own.encoder = Encoder(pipeline, keeps_all=True)
            own.words = ["\n"]
        ids = own.encoder.encode(Pieces.of(pipeline.tokenizer.plain_lines(texts)))
        own.words += own.encoder.words.text_since(len(own.words)).split("\n")[:-1]
        tokens = Bags.split(ids, ids == LINE_BREAK)
        is_used = np.bincount(tokens.rows, minlength=1) > 0
        words = list(compress(own.words, is_used.tolist()))
        return words, Bags((is_used.cumsum() - 1)[tokens.rows], tokens.offsets)

    def find(self, ascending: Array, wanted: Array) -> Ints:
        if id(ascending) not in self._directories:
            self._directories[id(ascending)] = _directory(ascending)
        places = np.empty(len(wanted), np.int64)
        _find(ascending, *self._directories[id(ascending)], wanted.astype(ascending.dtype, copy=False), places)
        return places

    def distinct(self, bags: Bags) -> Bags:
        kept = Bags(np.empty_like(bags.rows), np.zeros_like(bags.offsets))
        _keep_distinct(bags, np.zeros(bags.rows.max(initial=0) + 2, np.int32), kept)
        return Bags(kept.rows[: kept.offsets[-1]], kept.offsets)

    def sum(self, bags: Bags, matrix: VectorStore, weights: Array | None = None) -> Floats:
        assert isinstance(matrix, np.ndarray)
        sums = np.zeros((bags.size, matrix.shape[1]), np.float32)
        _add_rows(matrix, bags, ones(bags) if weights is None else weights, sums)
        return sums


def _directory(ascending: Array) -> tuple[Ints, int]:
    """Give where the hashes with each run of leading bits start, and how many other bits there are."""
    leading = 1 + len(ascending).bit_length()
    shift = 8 * ascending.itemsize - leading
    sizes = np.bincount((ascending >> shift).astype(np.int64), minlength=1 << leading)
    return offsets_of(sizes).astype(np.int32), shift


@kernel
def _find(ascending: Array, starts: Ints, shift: int, wanted: Array, places: Ints) -> None:
    for at in range(len(wanted)):  # a loop of its own, where the cache misses overlap
        places[at] = starts[np.uint64(wanted[at]) >> np.uint64(shift)]
    last = len(ascending) - 1
    for at in range(len(wanted)):
        prefetch(np.int64(ascending.ctypes.data) + ascending.itemsize * places[min(at + _LOOKAHEAD, len(wanted) - 1)])
        place = places[at]
        while place < last and ascending[np.uint64(place)] < wanted[at]:
            place += 1
        places[at] = place if place <= last and ascending[np.uint64(place)] == wanted[at] else -1


@kernel
def _keep_distinct(bags: Bags, last_seen: Ints, kept: Bags) -> None:
    """`last_seen` has, from row -1 on, the end of the last bag that had the row."""
    count = 0
    for end in range(1, len(bags.offsets)):
        last_seen[0] = end
        for at in range(bags.offsets[end - 1], bags.offsets[end]):
            row = bags.rows[np.uint64(at)]
            kept.rows[np.uint64(count)] = row
            count += last_seen[np.uint64(row + 1)] != end
            last_seen[np.uint64(row + 1)] = end
        kept.offsets[end] = count


@kernel
def _add_rows(matrix: Floats, bags: Bags, weights: Floats, sums: Floats) -> None:
    """Do as `gather` does, for a stored matrix, whose rows are not padded."""
    for bag in range(len(sums)):
        for at in range(bags.offsets[bag], bags.offsets[bag + 1]):
            prefetch_row(row_address(matrix, bags.rows[min(at + _LOOKAHEAD, len(bags.rows) - 1)]), matrix.strides[0])
            row = np.uint64(bags.rows[at])
            weight = weights[at]
            for column in range(np.uint64(matrix.shape[1])):
                sums[np.uint64(bag), column] += weight * matrix[row, column]
