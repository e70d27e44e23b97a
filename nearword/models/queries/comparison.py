"""What differs between two versions' words and neighbours.

Training again with only a new seed reshuffles a third of all top-ten lists, so overlap alone says
little. It is set against the overlap of two such twins where they exist, and a word is only said to
have moved when its old neighbours are no longer anywhere near it.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from nearword.answers import Fields
from nearword.arrays import Array, Ints, unit_rows
from nearword.models.manifest import Manifest
from nearword.models.model import MappedModel
from nearword.models.nearest.searcher import Filter
from nearword.models.space import Space

K = 10
_NEAR = 50  # a neighbour that is still among this many has only changed places
_BAND_ENDS = (1_000, 10_000, 100_000)
_WORDS_PER_BAND = 1_000
_SHOWN = 20
_NOISE_MARGIN = 0.05
_STEADY = 0.8  # of a band's neighbours stay near, or it is too unsettled to single out any word
_INCIDENTAL = ("model", "promote", "seed", "threads")


def same_recipe(first: Manifest, second: Manifest) -> bool:
    """Tell whether two versions have the same data and settings, so that only chance can tell them apart."""
    return not (first.compressed or second.compressed) and _recipe(first) == _recipe(second)


def are_twins(first: Manifest, second: Manifest) -> bool:
    """Tell whether two versions differ only in their seed."""
    return first.spec.get("seed") != second.spec.get("seed") and same_recipe(first, second)


def _recipe(manifest: Manifest) -> dict[str, Any]:
    """Copy the spec, with each dataset's content and way of reading in place of its id."""

    def content(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: content(item) for name, item in value.items()}
        if isinstance(value, str) and value in manifest.dataset_hashes:
            return manifest.dataset_hashes[value], manifest.dataset_options.get(value)
        return value

    # A field that is null is as one that an earlier release did not have.
    fields = {name: value for name, value in manifest.spec.items() if value is not None}
    return {name: content(value) for name, value in fields.items() if name not in _INCIDENTAL}


class _Pair:
    def __init__(self, old: Space, new: Space) -> None:
        self.old = old
        self.new = new
        self.new_rows = new.vocabulary.rows(old.vocabulary.words(range(len(old.vocabulary))))
        self.old_rows = np.full(len(new.vocabulary), -1)
        self.old_rows[self.new_rows[self.new_rows >= 0]] = np.flatnonzero(self.new_rows >= 0)
        usable = (self.new_rows >= 0) & (old.norms > 0) & (new.norms[self.new_rows] > 0)
        self.shared = np.flatnonzero(usable)[: _BAND_ENDS[-1]]
        self.k = min(K, len(self.shared) - 1)

    def neighbors(self, rows: Ints) -> tuple[Ints, Ints]:
        """Find the rows' neighbours in each version, among the shared words alone, and both as rows of the old one."""
        found = []
        for space, own, among in (
            (self.old, rows, self.shared),
            (self.new, self.new_rows[rows], self.new_rows[self.shared]),
        ):
            allowed = np.zeros(len(space.vocabulary), bool)
            allowed[among] = True
            depth = min(_NEAR, len(self.shared) - 1)
            found.append(space.searcher.scan(unit_rows(space.vectors[own]), depth, Filter.without(own, allowed)).rows)
        return found[0], self.old_rows[found[1]]

    def overlap(self, rows: Ints) -> float:
        before, after = self.neighbors(rows)
        return float(_share_within(before[:, : self.k], after[:, : self.k]).mean())


def _share_within(wanted: Ints, among: Ints) -> Array:
    return (wanted[:, :, None] == among[:, None, :]).any(axis=2).mean(axis=1)  # type: ignore[no-any-return]


def compare(old: MappedModel, new: MappedModel, language: str | None, twins: Sequence[MappedModel] = ()) -> Fields:
    """Say what would change if one version replaced another. `twins` are two that differ only in their seed."""
    only_chance = same_recipe(old.manifest, new.manifest)
    pair = _Pair(_compared_space(old, language), _compared_space(new, language))
    noise = _Pair(*(_compared_space(twin, language) for twin in twins)) if twins else None
    twin_refs = [twin.ref for twin in twins]
    bands, moved = _compare_bands(pair, only_chance, noise)
    return {
        "model": old.ref,
        "other": new.ref,
        "same_recipe": only_chance,
        "noise_measured_on": twin_refs or None,
        "note": _note_on_chance(only_chance, twin_refs),
        "vocabulary": _vocabulary_change(pair),
        "bands": bands,
        "moved": moved[:_SHOWN],
    }


def _compared_space(model: MappedModel, language: str | None) -> Space:
    """Choose a model's space. One of one language may be set beside either language of another."""
    return model.space(language if len(model.spaces) > 1 else None)


def _note_on_chance(only_chance: bool, twin_refs: list[str]) -> str:
    if only_chance:
        return "Both come from the same data and settings, so every difference in neighbours is chance."
    if twin_refs:
        return f"Chance alone is measured on {' and '.join(twin_refs)}, which differ only in their seed."
    return (
        "A new seed alone can replace a third or more of the neighbours, so a low overlap may be chance. "
        "To measure chance, train either version again with another seed."
    )


def _vocabulary_change(pair: _Pair) -> Fields:
    lost = np.flatnonzero(pair.new_rows < 0)
    gained = np.flatnonzero(pair.old_rows < 0)
    return {
        "shared": len(pair.new_rows) - len(lost),
        "gained": len(gained),
        "lost": len(lost),
        "commonest_gained": pair.new.vocabulary.words(gained[:_SHOWN]),
        "commonest_lost": pair.old.vocabulary.words(lost[:_SHOWN]),
    }


def _compare_bands(pair: _Pair, only_chance: bool, noise: _Pair | None) -> tuple[list[Fields], list[Fields]]:
    """Give the figures of each band of frequency, and the words that have moved."""
    words = pair.old.vocabulary.words
    bands = []
    moved = []
    for start, stop in pairwise((0, *_BAND_ENDS)):
        band = pair.shared[start:stop]
        if not len(band) or pair.k < 1:
            break
        rows = band[:: math.ceil(len(band) / _WORDS_PER_BAND)]
        before, after = pair.neighbors(rows)
        overlap = float(_share_within(before[:, : pair.k], after[:, : pair.k]).mean())
        kept = (_share_within(before[:, : pair.k], after) + _share_within(after[:, : pair.k], before)) / 2
        noise_overlap = overlap if only_chance else _twin_overlap(noise, words(rows))
        bands.append(
            {
                "first_rank": start + 1,
                "last_rank": start + len(band),
                "overlap": overlap,
                "still_near": float(kept.mean()),
                "noise_overlap": noise_overlap,
                "verdict": _verdict(overlap, noise_overlap),
            }
        )
        if not only_chance and np.quantile(kept, 0.1) >= _STEADY / 2 and kept.mean() >= _STEADY:
            moved += [
                {"word": words(rows[at : at + 1])[0], "before": words(before[at, :5]), "after": words(after[at, :5])}
                for at in np.flatnonzero(kept <= 0.1)[:_SHOWN]
            ]
    return bands, moved


def _verdict(overlap: float, noise_overlap: float | None) -> str:
    if overlap == 1:
        return "same"
    if noise_overlap is None:
        return "unknown"
    return "changed" if overlap < noise_overlap - _NOISE_MARGIN else "noise"


def _twin_overlap(twins: _Pair | None, words: list[str]) -> float | None:
    if not twins:
        return None
    rows = np.intersect1d(twins.old.vocabulary.rows(words), twins.shared)
    return twins.overlap(rows) if len(rows) and twins.k > 0 else None
