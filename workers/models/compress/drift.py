"""How far a compressed model's answers are from its source's, and bringing them closer."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from nearword.arrays import Ints, top_columns, unit_rows
from nearword.models.classification import Predictor, space_of
from nearword.models.documents.ranking import Ranking, rank
from nearword.models.inference.calibration import Calibration
from nearword.models.model import MappedModel
from nearword.models.nearest.searcher import Filter
from nearword.models.queries.search import documents_of, query_reader
from nearword.models.queries.words import cosines
from nearword.models.space import Space
from workers.training.kernels.bags import one_each
from workers.training.newton import minimise

PROBES = 1000
_K = 10
_SEARCHES = 200
_QUERY_CHARACTERS = 60
_CHANGE_BOUNDS = (-2.0, 1.0)
_USUAL_WORDS = 12
_GENERATED_WORDS = (3, 100)  # the bounds of a text's length


def measure(source: MappedModel, small: MappedModel, texts: list[str], seed: int) -> dict[str, Any]:
    """Ask both versions the same questions. Of two languages' figures, the worse is given."""
    random = np.random.default_rng(seed)
    by_language = [_word_figures(*pair, random) for pair in zip(source.spaces, small.spaces, strict=True)]
    names = dict.fromkeys(name for figures in by_language for name in figures)
    figures: dict[str, Any] = {name: min(own[name] for own in by_language if name in own) for name in names}
    if source.head_config.labels:
        figures |= _label_figures(source, small, texts or _generated_texts(source, seed))
    if source.documents:
        figures["search_overlap"] = _search_overlap(source, small, random)
    if source.head_config.recommender:
        figures["recommendation_overlap"] = _recommendation_overlap(source, small, random)
    rounded = {name: round(float(value), 4) for name, value in figures.items()}
    return rounded | (
        {"labels_compared_on": "dataset" if texts else "generated texts"} if source.head_config.labels else {}
    )


def matched_calibration(source: MappedModel, small: MappedModel, texts: list[str], seed: int) -> Calibration:
    """Adjust a pruned classifier's calibration until, on average, it is as sure as its source.

    A text's weights are scaled to length 1. With weak features gone, the others weigh more, and it would be too sure.
    """
    texts = texts[:PROBES] or _generated_texts(source, seed)
    config = small.head_config
    before, scores = (own.scores(own.pool(own.read(texts))) for own in map(Predictor, (source, small)))
    chances = source.head_config.calibration.probabilities_of(before, top_columns(before, 1), config.multi_label)
    wanted = chances.mean(dtype=np.float64)
    scores = scores.astype(np.float64)
    best = top_columns(scores, 1)

    def adjusted(change: float) -> Calibration:
        if config.multi_label:
            return replace(config.calibration, shift=config.calibration.shift + change)
        return replace(config.calibration, scale=config.calibration.scale * math.exp(change))

    def gap(change: float) -> float:
        return float(adjusted(change).probabilities_of(scores, best, config.multi_label).mean() - wanted) ** 2

    return adjusted(*minimise(gap, [_CHANGE_BOUNDS]))


def _word_figures(source: Space, small: Space, random: np.random.Generator) -> dict[str, float]:
    figures = {"words_kept": len(small.vocabulary) / len(source.vocabulary)}
    usable = np.flatnonzero(small.norms > 0)
    if len(usable) < 2:
        return figures
    rows = random.choice(usable, min(PROBES, len(usable)), replace=False)
    words = small.vocabulary.words(rows)
    source_rows = source.vocabulary.rows(words)
    figures["vector_cosine"] = cosines(source.vectors[source_rows], small.vectors[rows]).mean()
    before = source.searcher.scan(unit_rows(source.vectors[source_rows]), _K, Filter.without(source_rows)).rows
    after = small.searcher.search_rows(rows, _K).rows
    shared = sum(
        len(set(source.vocabulary.words(old[old >= 0])) & set(small.vocabulary.words(new[new >= 0])))
        for old, new in zip(before, after, strict=True)
    )
    figures["neighbor_overlap"] = shared / np.count_nonzero(before >= 0)
    if source.info.subwords:
        misspelt = [word + word[-1:] for word in words]
        guesses = cosines(source.lookup(misspelt).vectors, small.lookup(misspelt).vectors)
        figures["unseen_word_cosine"] = np.nan_to_num(guesses).mean()
    return figures


def _search_overlap(source: MappedModel, small: MappedModel, random: np.random.Generator) -> float:
    """Search both for the first words of some documents, and give the share of the hits that stay."""
    documents = documents_of(source)
    rows = random.choice(documents.info.count, min(_SEARCHES, documents.info.count), replace=False)
    texts = [documents.text_of(row)[:_QUERY_CHARACTERS] for row in rows.tolist()]
    ranking = Ranking(_K, "hybrid", documents.info.word_weight)
    before, after = (
        [rank(documents_of(model), query, ranking).rows for query in map(query_reader(model).of_text, texts)]
        for model in (source, small)
    )
    return _share_kept(before, after)


def _recommendation_overlap(source: MappedModel, small: MappedModel, random: np.random.Generator) -> float:
    """Ask both for what follows some items, drawn by their counts, and give the share of the hits that stay."""
    weights = source.spaces[0].vocabulary.counts + 1e-9
    histories = one_each(random.choice(len(weights), _SEARCHES, p=weights / weights.sum()))
    before, after = (model.recommender.recommend(histories, _K).rows for model in (source, small))
    return _share_kept([own[own >= 0] for own in before], list(after))


def _share_kept(before: list[Ints], after: list[Ints]) -> float:
    kept = sum(np.isin(old, new).sum() for old, new in zip(before, after, strict=True))
    return float(kept / max(1, sum(map(len, before))))


def _generated_texts(model: MappedModel, seed: int) -> list[str]:
    """Draw words by their counts. Such texts lean to no label, so their labels change more readily than real ones'."""
    space = space_of(model, None)
    trained_texts = len(model.heads["trained_texts"])
    length = (
        round(np.clip(space.info.total_count / trained_texts, *_GENERATED_WORDS)) if trained_texts else _USUAL_WORDS
    )
    weights = space.vocabulary.counts + 1e-9
    drawn = np.random.default_rng(seed).choice(len(weights), (PROBES, length), p=weights / weights.sum())
    return [" ".join(space.vocabulary.words(rows)) for rows in drawn]


def _label_figures(source: MappedModel, small: MappedModel, texts: list[str]) -> dict[str, float]:
    before = Predictor(source).predict(texts, 1)
    after = Predictor(small).predict(texts, 1)
    first_before, first_after = (np.where(found.is_answered, found.labels[:, 0], -1) for found in (before, after))
    return {
        "label_agreement": (first_before == first_after).mean(),
        "probability_change": np.abs(before.probabilities - after.probabilities).mean(),
    }
