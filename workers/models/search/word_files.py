"""A collection's terms, and the files of its word index."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from bm25s import BM25

from nearword import limits
from nearword.arrays import Array, Ints, batches, pack_pairs, unpack_pairs
from nearword.models.documents.word_index import RARE_DOCUMENTS
from nearword.models.vocabulary import SUGGEST_AMONG, Vocabulary
from nearword.text.hashing import hash_words
from nearword.text.terms import is_code
from workers.models.search.corpus import Collection
from workers.training.drafts import save_all

_PASSAGES_AT_ONCE = 50_000


@dataclass
class TermTable:
    """The terms of the documents and of any queries, in the order of their hashes."""

    terms: list[str]
    hashes: Array
    of_word: Ints  # for each of the collection's words
    word_counts: Ints  # in the passages

    @classmethod
    def of(cls, collection: Collection) -> TermTable:
        assert collection.pipeline.terms
        each = collection.pipeline.terms.of_words(collection.words)
        hashes, firsts, of_word = np.unique(hash_words(each), return_index=True, return_inverse=True)
        counts = np.bincount(collection.passages.rows, minlength=len(each))
        return cls([each[at] for at in firsts.tolist()], hashes, of_word.astype(np.int32), counts)

    def counts(self) -> Ints:
        return np.bincount(self.of_word, self.word_counts, len(self.terms)).astype(np.int64)


class _TermLists:
    """Each passage's terms as a list, which is what bm25s takes. Only a few exist at a time."""

    def __init__(self, collection: Collection, numbers: Ints) -> None:
        self._collection = collection
        self._numbers = numbers

    def __len__(self) -> int:
        return self._collection.passages.size

    def __iter__(self) -> Iterator[list[int]]:
        for bags in self._collection.led_passages():
            terms = self._numbers[bags.rows].tolist()
            yield from (terms[start:stop] for start, stop in pairwise(bags.offsets.tolist()))


def write_word_index(collection: Collection, table: TermTable, folder: Path) -> Ints:
    """Save what nearword.models.documents.word_index reads. Returns the number of passages that each term is in."""
    is_indexed = table.counts() > 0
    numbers = (is_indexed.cumsum() - 1)[table.of_word]
    lists = _TermLists(collection, numbers)
    postings = BM25().build_index_from_ids(list(range(np.count_nonzero(is_indexed))), lists, show_progress=False)
    rare_words, rare_documents = _rare_words(collection)
    codes, coded_documents = _codes_in_ids(collection)
    rare_hashes = np.concatenate([hash_words(collection.words)[rare_words], hash_words(codes)])
    rare_documents = np.concatenate([rare_documents, coded_documents])
    order = np.argsort(rare_hashes, kind="stable")
    arrays = {
        "term_hashes": table.hashes[is_indexed],
        "posting_offsets": postings["indptr"].astype(np.int64),
        "posting_rows": postings["indices"],
        "posting_scores": postings["data"],
        "rare_hashes": rare_hashes[order],
        "rare_documents": rare_documents[order].astype(np.int32),
    }
    save_all(folder, arrays)
    is_spelt = np.array([word.isalpha() for word in collection.words]) & (table.word_counts > 0)
    commonest = np.argsort(-table.word_counts * is_spelt, kind="stable")[
        : min(SUGGEST_AMONG, np.count_nonzero(is_spelt))
    ]
    Vocabulary.write(
        folder / "spellings", [collection.words[at] for at in commonest.tolist()], table.word_counts[commonest]
    )
    frequencies = np.zeros(len(table.terms), np.int64)
    frequencies[is_indexed] = np.diff(postings["indptr"])
    return frequencies


def _codes_in_ids(collection: Collection) -> tuple[list[str], Ints]:
    """Give the ids that look like part numbers, as words, and their documents. Such an id is a rare word."""
    assert collection.pipeline.terms
    ids = Vocabulary(collection.record_files.under("ids"))
    spelt = ids.words(range(len(ids))) if collection.records.id_column else []
    rows = [row for row, id in enumerate(spelt) if is_code(id)]
    words = [collection.pipeline.terms.words_of(spelt[row][: limits.TOKEN_CHARACTERS])[-1] for row in rows]
    return words, np.array(rows, np.int64)


def _rare_words(collection: Collection) -> tuple[Ints, Ints]:
    """List the pairs of a rare word and a document that has it."""
    keys = np.empty(0, np.int64)
    is_common = np.zeros(len(collection.words), bool)
    for part in batches(collection.passages.size, _PASSAGES_AT_ONCE):
        passages = collection.passages.take(part)
        kept = passages.where(~is_common[passages.rows])
        keys = np.union1d(keys, pack_pairs(kept.rows, kept.spread(collection.owners[part])))
        words, _ = unpack_pairs(keys)
        is_common |= np.bincount(words, minlength=len(is_common)) > RARE_DOCUMENTS
        keys = keys[~is_common[words]]
    return unpack_pairs(keys)
