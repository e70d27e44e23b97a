"""Vectors on a plane, with near words kept near: UMAP's forces, in whole-array steps.

The libraries for this either need a compiler, which the library does without, or take a minute for 10,000 words.
"""

from collections.abc import Iterator

import numpy as np

from nearword.answers import Fields
from nearword.arrays import Array, Floats, norms_of, unit_rows
from nearword.models.model import MappedModel
from nearword.models.nearest.searcher import Filter, Searcher
from nearword.models.queries.requests import MapRequest
from nearword.models.slicing import check_answer_size
from nearword.models.space import Parts
from nearword.pacing import pace

_NEIGHBORS = 8
_STRANGERS = 6  # drawn anew at each step, to push each point away
_STEPS = 250


def word_map(model: MappedModel, request: MapRequest) -> Iterator[Fields]:
    space = model.space(request.language)
    parts: Parts = {}
    if request.word is None:
        rows = np.flatnonzero(space.norms > 0)[: request.limit]
    else:
        centre, _, _, parts = space.directions([request.word])
        [rows] = space.searcher.scan(centre, request.limit, Filter()).rows
        rows = rows[rows >= 0]
    check_answer_size(len(rows), model.manifest.dim)
    places = _lay_out(space.vectors[rows]).astype(np.complex128).round(3) if len(rows) else np.empty(0)
    yield {"words": space.vocabulary.words(rows), "x": places.real.copy(), "y": places.imag.copy(), "parts": parts}


def _principal_plane(units: Floats, random: np.random.Generator) -> Array:
    basis = random.standard_normal((units.shape[1], 2), np.float32)
    for _ in range(8):
        basis = units.T @ (units @ np.linalg.qr(basis)[0])
        basis = np.pad(basis, ((0, 0), (0, 2 - basis.shape[1])))
    plane = units @ basis
    return np.asarray(plane / (plane.std(axis=0) + 1e-9) @ np.array([1, 1j]), np.complex64)


def _lay_out(vectors: Floats) -> Array:
    """Place each row on the complex plane. The same vectors always give the same picture."""
    size = len(vectors)
    random = np.random.default_rng(0)
    units = unit_rows(vectors)
    units = unit_rows(units - units.mean(axis=0))
    places = 4 * _principal_plane(units, random) + 0.01 * random.standard_normal(2 * size, np.float32).view(
        np.complex64
    )
    if size < 4:
        return places  # type: ignore[no-any-return]
    own = np.arange(size)
    near = Searcher(units, norms_of(units)).scan(units, min(_NEIGHBORS, size // 3), Filter.without(own)).rows
    near = np.ascontiguousarray(np.where(near < 0, own[:, None], near).T)
    strengths = (1 / np.sqrt(1 + np.arange(len(near), dtype=np.float32)))[:, None]
    inertia = np.sqrt(len(near) + np.bincount(near.ravel(), minlength=size)).astype(np.float32)
    for step in range(_STEPS):
        pace()
        towards = places[near] - places
        pulls = towards * (strengths / (1 + _squared(towards)))
        force = pulls.sum(axis=0)
        np.subtract.at(force, near.ravel(), pulls.ravel())
        order = random.permutation(size)
        shuffled = places[order]
        for shift in range(_STRANGERS):
            away = places - np.roll(shuffled, shift)
            distance = _squared(away)
            force += away * (2 / ((0.1 + distance) * (1 + distance)))
        places += force * (np.float32(3 * (1 - step / _STEPS)) / inertia)
    return places - places.mean()  # type: ignore[no-any-return]


def _squared(differences: Array) -> Array:
    return np.square(differences.real) + np.square(differences.imag)
