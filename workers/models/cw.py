"""Collobert & Weston 2008: max(0, 1 - score(real window) + score(window with another middle word)).

The hidden layer is linear in the middle word, so a window's corruptions share its context's
projection, and a batch's windows share the corrupting words' projections.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.specs.word_models import CollobertWestonSpec
from nearword.arrays import Floats, Ints, batches
from nearword.models.inference.window_scorer import NO_WORD, window_inputs, window_rows
from workers.models.word_level.config import WindowConfig, WindowData, load_data, window_config
from workers.models.word_level.objective import WordObjective
from workers.models.word_level.windows import Windows, WindowSampler
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.kernels.bags import FROZEN, adagrad, one_each
from workers.training.kernels.compiler import inlined, kernel
from workers.training.kernels.output_layers import NegativeSampling
from workers.training.kernels.rows import random_rows, row_address
from workers.training.kernels.simd import VECTOR_BYTES, Vector, clip, fma, load, splat, store, total
from workers.training.loop import Step
from workers.training.resolved import Resolved

_USUAL_EPOCHS = 7
_USUAL_RATE = 1.0
_BATCH = 512
_SHARING = 8  # windows in a row that are corrupted by the same words
_NETWORK_RATE_SHARE = 0.3


class Gradients(NamedTuple):
    loss: float
    windows: Floats  # a row for each word of each window
    corruptions: Floats
    network: Floats


@dataclass(frozen=True)
class CollobertWestonConfig(WindowConfig):
    hidden: int


def resolve(
    spec: CollobertWestonSpec, inputs: Inputs, callbacks: Callbacks
) -> Resolved[CollobertWestonConfig, WindowData]:
    data = load_data(spec, inputs, callbacks)
    shared = window_config(spec, data, _USUAL_EPOCHS, _USUAL_RATE)
    return Resolved(CollobertWestonConfig(**vars(shared), hidden=spec.hidden), data, data.reading)


def fit(config: CollobertWestonConfig, data: WindowData, callbacks: Callbacks) -> Draft:
    return CollobertWeston(config, data).fit(callbacks)


class CollobertWeston(WordObjective):
    config: CollobertWestonConfig
    chance_loss = 1.0
    initial_scale = 5.0
    max_threads = 4

    def __init__(self, config: CollobertWestonConfig, data: WindowData) -> None:
        super().__init__(config, data, WindowSampler(data.corpus, config.window, False, config.sample))
        self.corrupter = NegativeSampling(self.sampler.kept_counts, config.negative, config.ns_exponent)
        self.places = 2 * config.window + 1
        inputs = self.places * self.dim
        # The hidden layer's weights, then its bias, then the output weights.
        self.network = random_rows(
            self.places * self.vectors.shape[1] + 2, config.hidden, inputs**-0.5, config.seed + 1
        )
        self.network[-1] *= (inputs / config.hidden) ** 0.5
        self._hidden_weights()[:, self.dim :] = 0
        if self.parent:
            self._inherit_network(self.parent.heads)
        self.history = np.where(self.frozen, FROZEN, np.float32(0))
        self.network_history = np.zeros(len(self.network), np.float32)
        self.state |= {"network": self.network, "history": self.history, "network_history": self.network_history}

    def _inherit_network(self, heads: dict[str, Floats]) -> None:
        """Start from the parent's network, if it has one of the same shape."""
        if any(np.shape(heads.get(name, [])) != own.shape for name, own in self.heads().items()):
            return
        hidden = self.config.hidden
        self._hidden_weights()[:, : self.dim, :hidden] = heads["hidden_weights"].reshape(self.places, self.dim, hidden)
        self.network[-2, :hidden] = heads["hidden_bias"]
        self.network[-1, :hidden] = heads["output_weights"]

    def _hidden_weights(self) -> Floats:
        return self.network[:-2].reshape(self.places, self.vectors.shape[1], -1)

    def heads(self) -> dict[str, Floats]:
        hidden = self.config.hidden
        return {
            "hidden_weights": self._hidden_weights()[:, : self.dim, :hidden].reshape(-1, hidden),
            "hidden_bias": self.network[-2, :hidden],
            "output_weights": self.network[-1, :hidden],
        }

    def gradients(self, rows: Ints, corruptions: Ints) -> Gradients:
        """Compute the loss and its gradients. Window i is corrupted by each word of corruptions[i // _SHARING]."""
        weights = self.network[:-2]
        middle = self._hidden_weights()[self.config.window]
        inputs = window_inputs(self.vectors, rows)
        others = self.vectors[corruptions.ravel()]
        width = self.vectors.shape[1]
        centre = slice(self.config.window * width, (self.config.window + 1) * width)
        real = inputs @ weights + self.network[-2]
        context = real - inputs[:, centre] @ middle
        corrupt = others @ middle
        d_real, d_context, d_corrupt, d_network = map(np.zeros_like, (real, context, corrupt, self.network))
        loss = _hinge(
            real,
            context,
            corrupt,
            self.network[-1:],
            rows[:, self.config.window].copy(),
            corruptions,
            d_real,
            d_context,
            d_corrupt,
            d_network[-1:],
        )
        d_hidden = d_real + d_context
        np.matmul(inputs.T, d_hidden, out=d_network[:-2])
        d_network[centre] = inputs[:, centre].T @ d_real + others.T @ d_corrupt
        d_network[-2] = d_hidden.sum(axis=0)
        d_inputs = d_hidden @ weights.T
        d_inputs[:, centre] = d_real @ middle.T
        return Gradients(loss, d_inputs.reshape(-1, width), d_corrupt @ middle.T, d_network)

    def train_windows(self, windows: Windows, step: Step) -> tuple[float, int]:
        own = np.arange(windows.first, windows.last)
        rows = window_rows(windows.words, own, windows.starts[own], windows.stops[own], self.config.window)
        draws = self.corrupter.draw(-(-len(rows) // _SHARING), step.seed).reshape(-1, self.config.negative)
        loss = 0.0
        for part in batches(len(rows), _BATCH):
            corruptions = draws[part.start // _SHARING : -(-part.stop // _SHARING)]
            gradients = self.gradients(rows[part], corruptions)
            for words, gradient in (
                (rows[part].ravel(), gradients.windows),
                (corruptions.ravel(), gradients.corruptions),
            ):
                present = (words != NO_WORD).astype(np.float32)
                adagrad(self.vectors, self.history, one_each(words.clip(0)), present, gradient, step.rate)
            every = one_each(np.arange(len(self.network), dtype=np.int32))
            rate = step.rate * _NETWORK_RATE_SHARE
            adagrad(self.network, self.network_history, every, np.ones(every.size, np.float32), gradients.network, rate)
            loss += gradients.loss
        return loss, len(rows) * self.config.negative

    def draft(self) -> Draft:
        return Draft(super().draft().spaces, dict(self.heads()))


@inlined
def _hard_tanh(value: Vector) -> Vector:
    return clip(value, splat(-1.0), splat(1.0))


@inlined
def _slope(activation: Vector) -> Vector:
    """Give 1 inside the hard tanh's linear part, and 0 where it is flat."""
    return clip((splat(1.0) - activation * activation) * splat(1e9), splat(0.0), splat(1.0))


@inlined
def _add(address: int, value: Vector) -> None:
    store(address, load(address) + value)


@kernel
def _hinge(
    real: Floats,
    context: Floats,
    corrupt: Floats,
    output: Floats,
    centres: Ints,
    corruptions: Ints,
    d_real: Floats,
    d_context: Floats,
    d_corrupt: Floats,
    d_output: Floats,
) -> float:
    """Compute the loss from the hidden layer's inputs, with its gradients added to the last four."""
    row_bytes = real.strides[0]
    weights = row_address(output, 0)
    d_weights = row_address(d_output, 0)
    loss = 0.0
    for window in range(len(real)):
        own = row_address(real, window)
        around = row_address(context, window)
        scores = splat(0.0)
        for at in range(0, row_bytes, VECTOR_BYTES):
            scores = fma(_hard_tanh(load(own + at)), load(weights + at), scores)
        wanted = total(scores) - np.float32(1)
        violations = 0
        for k in range(corruptions.shape[1]):
            row = window // _SHARING * corruptions.shape[1] + k
            other = row_address(corrupt, row)
            scores = splat(0.0)
            for at in range(0, row_bytes, VECTOR_BYTES):
                scores = fma(_hard_tanh(load(around + at) + load(other + at)), load(weights + at), scores)
            excess = total(scores) - wanted
            if excess <= 0 or corruptions[window // _SHARING, k] == centres[window]:
                continue
            loss = loss + excess
            violations = violations + 1
            for at in range(0, row_bytes, VECTOR_BYTES):
                hidden = _hard_tanh(load(around + at) + load(other + at))
                _add(d_weights + at, hidden)
                _add(row_address(d_context, window) + at, _slope(hidden) * load(weights + at))
                _add(row_address(d_corrupt, row) + at, _slope(hidden) * load(weights + at))
        for at in range(0, row_bytes, VECTOR_BYTES):
            hidden = _hard_tanh(load(own + at))
            times = splat(-violations)
            _add(d_weights + at, times * hidden)
            store(row_address(d_real, window) + at, times * _slope(hidden) * load(weights + at))
    return loss
