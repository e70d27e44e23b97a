"""What differs between two versions' words and neighbours.

Training again with only a new seed reshuffles a third of all top-ten lists, so overlap alone says
little. It is set against the overlap of two such twins where they exist, and a word is only said to
have moved when its old neighbours are no longer anywhere near it.
"""

from typing import Any

import numpy as np

from app.arrays import Array, Ints, unit_rows
from app.embeddings.manifest import Manifest
from app.embeddings.search import Filter
from app.embeddings.space import Space

K = 10
_NEAR = 50  # a neighbour that is still among this many has only changed places
_BAND_ENDS = (1_000, 10_000, 100_000)
_WORDS_PER_BAND = 1_000
_SHOWN = 20
_NOISE_MARGIN = 0.05
_STEADY = 0.8  # of a band's neighbours stay near, or it is too unsettled to single out any word
_INCIDENTAL = ("model", "promote", "seed", "threads")


def same_recipe(first: Manifest, second: Manifest) -> bool:
    """The same data and settings, so that only chance can tell them apart."""
    return _recipe(first) == _recipe(second)


def _recipe(manifest: Manifest) -> dict[str, Any]:
    """The spec, with each dataset's content and way of reading in place of its id."""

    def content(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: content(item) for name, item in value.items()}
        if isinstance(value, str) and value in manifest.dataset_hashes:
            return manifest.dataset_hashes[value], manifest.dataset_options[value]
        return value

    return {name: content(value) for name, value in manifest.spec.items() if name not in _INCIDENTAL}


class _Pair:
    def __init__(self, old: Space, new: Space) -> None:
        self.old, self.new = old, new
        self.new_rows = new.vocabulary.rows(old.vocabulary.words(range(len(old.vocabulary))))
        self.old_rows = np.full(len(new.vocabulary), -1)
        self.old_rows[self.new_rows[self.new_rows >= 0]] = np.flatnonzero(self.new_rows >= 0)
        usable = (self.new_rows >= 0) & (old.norms > 0) & (new.norms[self.new_rows] > 0)
        self.shared = np.flatnonzero(usable)[: _BAND_ENDS[-1]]
        self.k = min(K, len(self.shared) - 1)

    def neighbors(self, rows: Ints) -> tuple[Ints, Ints]:
        """In each version, among the shared words alone, and both as rows of the old one."""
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


def compare(old: Space, new: Space, only_chance: bool, twins: tuple[Space, Space] | None) -> dict[str, Any]:
    pair, noise = _Pair(old, new), twins and _Pair(*twins)
    lost, gained = np.flatnonzero(pair.new_rows < 0), np.flatnonzero(pair.old_rows < 0)
    bands, moved = [], []
    for start, stop in zip((0, *_BAND_ENDS), _BAND_ENDS, strict=False):
        band = pair.shared[start:stop]
        if not len(band) or pair.k < 1:
            break
        rows = band[:: -(-len(band) // _WORDS_PER_BAND)]
        before, after = pair.neighbors(rows)
        overlap = float(_share_within(before[:, : pair.k], after[:, : pair.k]).mean())
        kept = (_share_within(before[:, : pair.k], after) + _share_within(after[:, : pair.k], before)) / 2
        expected = overlap if only_chance else _twin_overlap(noise, old.vocabulary.words(rows)) if noise else None
        verdict = "unknown" if expected is None else "changed" if overlap < expected - _NOISE_MARGIN else "noise"
        bands.append(
            {
                "first_rank": start + 1,
                "last_rank": start + len(band),
                "overlap": overlap,
                "still_near": float(kept.mean()),
                "noise_overlap": expected,
                "verdict": "same" if overlap == 1 else verdict,
            }
        )
        if not only_chance and np.quantile(kept, 0.1) >= _STEADY / 2 and kept.mean() >= _STEADY:
            words = old.vocabulary.words
            moved += [
                {"word": words(rows[at : at + 1])[0], "before": words(before[at, :5]), "after": words(after[at, :5])}
                for at in np.flatnonzero(kept <= 0.1)[:_SHOWN]
            ]
    vocabulary = {
        "shared": len(pair.new_rows) - len(lost),
        "gained": len(gained),
        "lost": len(lost),
        "commonest_gained": new.vocabulary.words(gained[:_SHOWN]),
        "commonest_lost": old.vocabulary.words(lost[:_SHOWN]),
    }
    return {"vocabulary": vocabulary, "bands": bands, "moved": moved[:_SHOWN]}


def _twin_overlap(twins: _Pair, words: list[str]) -> float | None:
    rows = np.intersect1d(twins.old.vocabulary.rows(words), twins.shared)
    return twins.overlap(rows) if len(rows) and twins.k > 0 else None
