"""Answering a batch of neighbour queries. A query that cannot be answered fails alone."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from nearword.answers import Fields
from nearword.arrays import Flags, Floats, Ints, batches_by_cost, by_row, rounded, unit_rows
from nearword.bags import Bags, offsets_of
from nearword.errors import BadInput, NearwordError, quoted
from nearword.models.inference.cosmul import cosmul_ratio, shifted_cosine
from nearword.models.model import MappedModel
from nearword.models.nearest.searcher import Filter, Found, Rescore
from nearword.models.queries.requests import NeighborQuery, NeighborSearch, Where, WordSearch
from nearword.models.records import FieldReader, no_fields
from nearword.models.slicing import check_answer_size
from nearword.models.space import Parts, Space
from nearword.models.text_vectors import embed

Neighbors = list[dict[str, Any]]

CSLS_NEIGHBORS = 10  # Conneau et al. 2018
_SLICE_COST = 1 << 18
_SUGGESTED_PER_BATCH = 5  # close spellings take milliseconds each


def listed(
    space: Space, found: Found, min_score: float | None = None, fields: FieldReader | None = None
) -> list[Neighbors]:
    """Spell out each query's neighbours, best first."""
    scores = rounded(found.scores, 6)
    keep = found.rows >= 0 if min_score is None else (found.rows >= 0) & (scores >= min_score)
    words = space.vocabulary.words(found.rows[keep])
    flat = [{"word": word, "score": score} for word, score in zip(words, scores[keep].tolist(), strict=True)]
    if fields and fields.names:
        for neighbor, own in zip(flat, fields.of(found.rows[keep]), strict=True):
            neighbor["fields"] = own
    return by_row(flat, keep)


def allowed_rows(
    space: Space,
    allow: list[str] | None,
    deny: list[str] | None,
    min_count: int | None = None,
    where: Where | None = None,
) -> Flags | None:
    if allow is None and not (deny or min_count or where):
        return None
    allowed = np.full(len(space.vocabulary) + 1, allow is None)  # the last one takes unknown words
    allowed[space.rows(allow or [])] = True
    allowed[space.rows(deny or [])] = False
    if min_count:
        if not space.info.total_count:
            raise BadInput("This model was imported without word counts. Leave out `min_count`.", "no_counts")
        allowed[:-1] &= space.vocabulary.counts >= min_count
    if where:
        if not space.records:
            raise no_fields("where")
        allowed[:-1] &= space.records.matching(where)
    return allowed[:-1]


def cosine_product(weights: list[float]) -> Rescore:
    """Make a function that ranks by 3CosMul. A term's weight is its power, and is below zero for a negative one."""
    # Only their ratios matter to the ranking, and higher powers would round to zero.
    largest = max(map(abs, weights)) or 1

    def rescore(cosines: Floats, _queries: slice, _rows: Ints) -> Floats:
        cosines = shifted_cosine(cosines)
        above, below = np.ones((2, *cosines[:, 0].shape), np.float32)
        for term, weight in zip(cosines.swapaxes(0, 1), weights, strict=True):
            product = above if weight > 0 else below
            product *= term if abs(weight) == largest else term.clip(0) ** (abs(weight) / largest)
        return cosmul_ratio(above, below)  # type: ignore[no-any-return]

    return rescore


def translations(target: Space, queries: Floats, k: int, only: Filter) -> Found:
    """Rank by CSLS: twice the cosine, less how near each side is to its own nearest in the other language."""
    nearest = target.searcher.search(queries, min(CSLS_NEIGHBORS, int(np.count_nonzero(target.norms))), Filter())
    crowding = nearest.scores.mean(axis=1, keepdims=True)
    hubness = target.extras["hubness"]
    return target.searcher.scan(
        queries, k, only, lambda cosines, part, rows: 2 * cosines - crowding[part] - hubness[rows]
    )


class _Batch:
    def __init__(
        self, model: MappedModel, search: NeighborSearch, part: slice, allowed: Flags | None, fields: FieldReader
    ) -> None:
        self.fields = fields
        self.model = model
        self.search = search
        self.queries = search.queries[part]
        self.suggests = part.start == 0
        self.source = model.space(search.language)
        self.target = model.space(search.to) if search.to else self.source
        self.allowed = allowed
        self.answers: dict[int, Fields | NearwordError] = {}
        self.unknown: dict[int, list[str]] = {}  # of each text
        self.terms = [
            [q.word] if q.word is not None else [*(q.positive or ()), *(q.negative or ())] for q in self.queries
        ]
        self.words = list(chain.from_iterable(self.terms))
        check_answer_size(len(self.words) + len(self.queries), model.manifest.dim)
        self.lookup = self.source.lookup(self.words)
        self.term_rows = Bags(self.lookup.rows, offsets_of(np.array(list(map(len, self.terms)), np.int64)))
        self.units = unit_rows(self.lookup.vectors)

    def answer(self) -> list[Fields | NearwordError]:
        self._refuse_unusable_words()
        vectors = self._query_vectors()
        products = [at for at, q in enumerate(self.queries) if q.method.endswith("mul") and (q.positive or q.negative)]
        for at in products:
            if at not in self.answers:
                terms = self.units[None, self.term_rows.offsets[at] : self.term_rows.offsets[at + 1]]
                rescore = cosine_product(self.queries[at].signed_weights())
                self._record([at], self.target.searcher.scan(terms, self.search.k, self._filter([at]), rescore))
        for at in np.flatnonzero(~vectors.any(axis=1)).tolist():
            message = "The query's vector is zero, so it is near to nothing. Change the query."
            self.answers.setdefault(at, BadInput(message, "zero_vector"))
        if rest := [at for at in range(len(self.queries)) if at not in self.answers]:
            self._record(rest, self._nearest(vectors[rest], rest))
        return [self.answers[at] for at in range(len(self.queries))]

    def _refuse_unusable_words(self) -> None:
        owners = self.term_rows.owners()
        for at in np.flatnonzero(~self.units.any(axis=1)).tolist():
            if (owner := int(owners[at])) not in self.answers:
                suggest = self.suggests and len(self.answers) < _SUGGESTED_PER_BATCH
                self.answers[owner] = self.source.unusable_word(self.words[at], self.lookup.found[at], suggest)

    def _query_vectors(self) -> Floats:
        vectors = np.zeros((len(self.queries), self.model.manifest.dim), np.float32)
        starts = self.term_rows.offsets
        single = [at for at, query in enumerate(self.queries) if query.word is not None]
        vectors[single] = self.units[starts[single]]
        if len(single) == len(self.queries):
            return vectors
        texts = {at: query.text for at, query in enumerate(self.queries) if query.text is not None}
        if texts:
            embedded = embed(self.model, self.source, list(texts.values()))
            vectors[list(texts)] = embedded.vectors
            self.unknown = dict(zip(texts, embedded.unknown, strict=True))
            for (at, text), coverage in zip(texts.items(), embedded.coverage, strict=True):
                if not coverage:
                    message = f"No word of {quoted(text)} is in the vocabulary. Try other words."
                    self.answers[at] = BadInput(message, "no_known_word", unknown=self.unknown[at])
        for at, query in enumerate(self.queries):
            if query.vector is not None:
                vectors[at] = self._raw_vector(at, query)
            elif query.positive or query.negative:
                weights = np.array(query.signed_weights(), np.float32)
                vectors[at] = (weights[:, None] * self.units[starts[at] : starts[at + 1]]).sum(axis=0)
        return unit_rows(vectors)

    def _raw_vector(self, at: int, query: NeighborQuery) -> Any:
        vector = np.array(query.vector)
        dim = self.model.manifest.dim
        if len(vector) != dim:
            message = f"The vector has {len(vector):,} numbers. {self.model.ref} needs {dim:,}."
            self.answers[at] = BadInput(message, "wrong_dimension")
            return 0
        return vector / (np.abs(vector).max() or 1)  # any scale then fits a float32

    def _filter(self, chosen: list[int]) -> Filter:
        denied = [self.queries[at].deny or () for at in chosen]
        if self.lookup.parts and self.target is self.source:  # a word's parts are the query's own words too
            denied = [[*words, *chain(*self._parts(at).values())] for at, words in zip(chosen, denied, strict=True)]
        lengths = np.array(list(map(len, denied)), np.int64)
        bags = [Bags(self.target.rows(list(chain.from_iterable(denied))), offsets_of(lengths))]
        if self.target is self.source:
            bags.append(self.term_rows.take(np.array(chosen)))
        pairs = np.concatenate([np.column_stack([bag.owners(), bag.rows]) for bag in bags])
        pairs = pairs[pairs[:, 1] >= 0]
        return Filter(self.allowed, pairs[pairs[:, 0].argsort(kind="stable")])

    def _nearest(self, vectors: Floats, chosen: list[int]) -> Found:
        k = self.search.k
        only = self._filter(chosen)
        across = self.target is not self.source
        if across and self.search.csls:
            return translations(self.target, vectors, k, only)
        if self.search.exact:
            return self.target.searcher.scan(vectors, k, only)
        are_words = not across and all(self.queries[at].word is not None for at in chosen)
        words = self.term_rows.take(np.array(chosen)).rows if are_words else None  # -1 counts as common
        return self.target.searcher.search(vectors, k, only, words)

    def _record(self, chosen: list[int], found: Found) -> None:
        for at, neighbors in zip(chosen, listed(self.target, found, self.search.min_score, self.fields), strict=True):
            result: Fields = {"neighbors": neighbors}
            if at in self.unknown:
                result["unknown"] = self.unknown[at]
            if self.lookup.parts and (parts := self._parts(at)):
                result["parts"] = parts
            self.answers[at] = result

    def _parts(self, at: int) -> Parts:
        return {word: self.lookup.parts[word] for word in self.terms[at] if word in self.lookup.parts}


def neighbors(model: MappedModel, search: NeighborSearch) -> Iterator[Fields]:
    for results in _find_neighbors(model, search):
        yield {"results": [{"error": r.as_dict()} if isinstance(r, NearwordError) else r for r in results]}


def neighbors_of_word(model: MappedModel, request: WordSearch) -> Iterator[Fields]:
    if request.model_fields_set <= {"word", "k"} and (row := plain_row(model, request.word)) is not None:
        yield {"neighbors": neighbors_of_plain_rows(model, [row], request.k)[0]}
        return
    search = NeighborSearch(queries=[NeighborQuery(word=request.word)], **request.model_dump(exclude={"word"}))
    [[found]] = _find_neighbors(model, search)
    if isinstance(found, NearwordError):
        raise found
    yield found


def plain_row(model: MappedModel, word: str) -> int | None:
    """Find a word's row, if the model has one language and a usable vector for the word as it stands."""
    space = model.spaces[0]
    row = space.row(word)
    return row if row >= 0 and len(model.spaces) == 1 and space.norms[row] else None


def neighbors_of_plain_rows(model: MappedModel, rows: list[int], k: int) -> list[Neighbors]:
    """Answer the commonest query, without the preparation that a mixed batch needs."""
    space = model.spaces[0]
    found = space.searcher.search_rows(np.array(rows), k)
    return listed(space, found, None, FieldReader(space.records))


def _find_neighbors(model: MappedModel, search: NeighborSearch) -> Iterator[list[Fields | NearwordError]]:
    """Answer the queries in order, a slice at a time."""
    target = model.space(search.to or search.language)
    allowed = allowed_rows(target, search.allow, search.deny, search.min_count, search.where)
    fields = FieldReader(target.records, search.fields)
    for part in batches_by_cost((_cost(query, search.k, model.manifest.dim) for query in search.queries), _SLICE_COST):
        yield _Batch(model, search, part, allowed, fields).answer()


def _cost(query: NeighborQuery, k: int, dim: int) -> int:
    """Estimate the bytes that a query takes on its way, over 100."""
    words = [query.word or query.text or "", *(query.positive or ()), *(query.negative or ())]
    return 3 * k + len(query.deny or ()) + sum(len(word) + dim // 10 for word in words)
