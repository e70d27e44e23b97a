"""The encoder's terms before training: their weights, and vectors from their spelling or from another model."""

from dataclasses import dataclass

import numpy as np

from nearword.arrays import Floats, Ints, batches, norms_of, unit_rows
from nearword.bags import Bags
from nearword.models.manifest import HeadConfig
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.models.text_encoder import SPELLING_SHARE, spelling_vectors
from nearword.vector_store import VectorStore
from workers.machine import require_memory
from workers.models.parents import pretrained_table
from workers.models.search.corpus import Collection
from workers.models.search.word_files import TermTable
from workers.training.drafts import Draft, SpaceDraft

_MOST_TERMS = 200_000  # rarer ones get the vector of an unseen word
_MOST_KEPT_WORDS = 100_000  # of a parent, beside the documents' own
_TERMS_AT_ONCE = 10_000
_STOP_WEIGHT = 0.02
_IMPORTANCE_BOUNDS = (0.1, 2.0)
_INHERITED_LENGTH = 3.0  # a longer row turns less at each step, and so keeps more of what it knew
_SPELT_WEIGHT = 0.5  # of an unseen word that has only its spelling, beside a rare term


@dataclass
class Start:
    terms: list[str]  # commonest first
    counts: Ints
    rows: Ints  # for each of the collection's words: its term's row, or -1 if that is not trained
    weights: Floats
    vectors: Floats
    heads: dict[str, VectorStore]  # a pretrained table, for words that no document has

    def bags(self, words: Bags) -> Bags:
        """Turn words into the rows that are trained."""
        rows = Bags(self.rows[words.rows], words.offsets)
        return rows.where(rows.rows >= 0)

    def draft(self, vectors: Floats, collection: Collection) -> Draft:
        """Make an encoder of trained vectors."""
        weighted = vectors[:, : self.vectors.shape[1]] * self.weights[:, None]
        space = SpaceDraft(self.terms, self.counts, weighted, collection.pipeline)
        usual = float(np.median(norms_of(weighted[-len(weighted) // 2 :])))
        config = HeadConfig(unseen_length=usual * (1 if self.heads else _SPELT_WEIGHT))
        return Draft([space], dict(self.heads), config)


def start_encoder(
    collection: Collection,
    table: TermTable,
    frequencies: Ints,
    dim: int,
    parent: MappedModel | None,
    space: Space | None,
) -> Start:
    """Choose the terms, and give each its first vector. `frequencies` are the passages that each term is in."""
    rules = collection.pipeline.terms
    assert rules
    counts = table.counts()
    asked = np.bincount(table.of_word[collection.pairs.words.rows], minlength=len(counts)) if collection.pairs else 0
    chosen = np.argsort(-(counts + asked), kind="stable")[:_MOST_TERMS]
    chosen = chosen[np.argsort(-counts[chosen], kind="stable")]
    terms = [table.terms[at] for at in chosen.tolist()]
    words = [collection.words[at] for at in _commonest_words(table)[chosen].tolist()]
    if space and not space.pieces:
        kept = _kept_words(space, collection, set(terms))
        terms += kept
        words += kept.values()
    require_memory(16 * dim * len(terms), f"A matrix of {len(terms):,} x {dim:,}", "Lower `dim`.")
    counts, frequencies = (np.pad(own[chosen], (0, len(terms) - len(chosen))) for own in (counts, frequencies))
    is_stop = np.array([term in rules.stops for term in terms])
    rarity = np.log1p((collection.passages.size - frequencies + 0.5) / (frequencies + 0.5))
    weights = (np.sqrt(rarity) * np.where(is_stop, _STOP_WEIGHT, 1)).astype(np.float32)
    rows = np.full(len(table.terms), -1, np.int32)
    rows[chosen] = np.where(is_stop[: len(chosen)], -1, np.arange(len(chosen)))
    start = Start(terms, counts, rows[table.of_word], weights, spelling_vectors(terms, dim), {})
    if parent and space:
        _inherit(start, _parent_vectors(space, terms, words))
        start.heads = pretrained.heads if (pretrained := pretrained_table(parent)) else {}
    return start


def _commonest_words(table: TermTable) -> Ints:
    """Find the word by which each term is most often spelt."""
    order = np.argsort(-table.word_counts, kind="stable")
    return order[np.unique(table.of_word[order], return_index=True)[1]]


def _kept_words(space: Space, collection: Collection, present: set[str]) -> dict[str, str]:
    """Give the parent's commonest words that no document has, by their terms. Queries may still use them."""
    rules = collection.pipeline.terms
    assert rules
    words = space.vocabulary.words(range(min(len(space.vocabulary), _MOST_KEPT_WORDS)))
    if space.info.terms:
        terms = words
    else:
        words = [word for word in words if word.isalpha()]
        terms = rules.of_words([rules.words_of(word)[-1] for word in words])
    kept: dict[str, str] = {}
    for term, word in zip(terms, words, strict=True):
        if term not in present:
            kept.setdefault(term, word)
    return kept


def _parent_vectors(space: Space, terms: list[str], words: list[str]) -> Floats:
    """Give what the parent knows of each term: zeros if nothing."""
    if space.info.terms:
        rows = space.vocabulary.rows(terms)
        return np.where(rows[:, None] >= 0, space.vectors[rows], np.float32(0))
    parts = batches(len(words), _TERMS_AT_ONCE)
    if pieces := space.pieces:
        return np.concatenate([pieces.split(words[part]).sum(space.vectors) for part in parts])
    vectors = np.concatenate([space.lookup(words[part]).vectors for part in parts])
    is_found = vectors.any(axis=1)
    if np.count_nonzero(is_found) > 1:  # word vectors share a direction, which would make all texts alike
        vectors[is_found] -= norms_of(vectors[is_found])[:, None] * unit_rows(vectors[is_found]).mean(axis=0)
    return vectors


def _inherit(start: Start, inherited: Floats) -> None:
    lengths = norms_of(inherited)
    found = np.flatnonzero(lengths > 0)
    if not len(found):
        return
    mixed = unit_rows(unit_rows(inherited[found]) + SPELLING_SHARE * start.vectors[found])
    start.vectors[found] = _INHERITED_LENGTH * mixed
    importance = (lengths[found] / lengths[found].mean()).clip(*_IMPORTANCE_BOUNDS)
    start.weights[found] *= np.sqrt(importance) / _INHERITED_LENGTH
