"""One SGD step on a small dense logistic batch: a few input rows against a few output rows.

The loss is the sum, over every input v and output u, of -log sigmoid(sign * u.v), where the pair's
sign is +1, -1, or 0 to leave it out. Negative sampling and hierarchical softmax are both this step.
Every gradient is taken before any row moves, so a row may stand in the batch more than once.

With `own`, each input has its own first output and its own signs. Otherwise they share them all.
"""

from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Array, Floats, Ints
from workers.training.kernels.compiler import inlined
from workers.training.kernels.functions import LN_2, exp
from workers.training.kernels.rows import bytes_per_row, copy_row, padded_matrix, row_address
from workers.training.kernels.simd import (
    LANES,
    VECTOR_BYTES,
    address_registers,
    clip,
    exponent,
    fma,
    fold_pairs,
    fold_quads,
    fold_singles,
    load,
    mantissa,
    splat,
    store,
    vector_registers,
)

TILE = 6  # output rows held at once: 2 x 6 accumulators fit AVX2's 16 registers
SLOTS = 8  # a tile's scores for one input, padded so that they fill vectors evenly
MAX_INPUTS = 12  # more would sum so many gradients into one output row that its step overshoots
SCORE_LIMIT = 40.0


class Minibatch(NamedTuple):
    """One thread's current batch and scratch space. Rows are named by their addresses."""

    inputs: Ints
    input_targets: Ints  # where each input's step is added: usually the input itself
    outputs: Ints
    own_outputs: Ints  # for each input, in place of outputs[0]
    signs: Floats  # [tile, input * SLOTS + slot]
    steps: Floats  # laid out like `signs`: -rate * d loss / d score
    saved_inputs: Floats
    saved_outputs: Floats
    saved_own_outputs: Floats
    discard: Floats  # a row that pads tiles and takes the steps of frozen inputs
    loss: Floats  # per lane, a running product of 1/sigmoid as mantissa and exponent

    @classmethod
    def allocate(cls, dim: int, max_outputs: int) -> Minibatch:
        tiles = -(-max_outputs // TILE)
        loss = padded_matrix(2, LANES)
        loss[0] = 1
        return cls(
            inputs=np.zeros(MAX_INPUTS, np.int64),
            input_targets=np.zeros(MAX_INPUTS, np.int64),
            outputs=np.zeros(tiles * TILE, np.int64),
            own_outputs=np.zeros(MAX_INPUTS, np.int64),
            signs=padded_matrix(tiles, MAX_INPUTS * SLOTS),
            steps=padded_matrix(tiles, MAX_INPUTS * SLOTS),
            saved_inputs=padded_matrix(MAX_INPUTS, dim),
            saved_outputs=padded_matrix(tiles * TILE, dim),
            saved_own_outputs=padded_matrix(MAX_INPUTS, dim),
            discard=padded_matrix(2, dim),
            loss=loss,
        )

    def total_loss(self) -> float:
        mantissas, exponents = self.loss.astype(np.float64)
        return float(np.log(mantissas).sum() + LN_2 * exponents.sum())


@inlined
def set_sign(batch: Minibatch, input: int, output: int, sign: float) -> None:
    tile = np.uint32(output) // np.uint32(TILE)
    slot = np.uint32(output) % np.uint32(TILE)
    batch.signs[tile, np.uint32(input * SLOTS) + slot] = sign


@inlined
def set_shared_sign(batch: Minibatch, output: int, sign: float) -> None:
    """Set an output's sign for all inputs. A step without `own` reads only the first pair of inputs' signs."""
    set_sign(batch, 0, output, sign)
    set_sign(batch, 1, output, sign)


@inlined
def pad_outputs(batch: Minibatch, count: int) -> int:
    """Fill the last tile with rows that do not count. Returns the number of tiles."""
    tiles = (count + TILE - 1) // TILE
    for position in range(count, tiles * TILE):
        batch.outputs[position] = row_address(batch.discard, 1)
        set_shared_sign(batch, position, 0.0)
    return tiles


@inlined
def _sum_each(vectors: Any, first: int) -> Any:
    """Make one vector whose lanes are the totals of LANES vectors: cheaper than LANES reductions."""
    for half in range(8):
        if half < LANES // 2:
            at = first + 2 * half
            vectors[first + half] = fold_singles(vectors[at], vectors[at + 1])
    for quarter in range(4):
        if quarter < LANES // 4:
            at = first + 2 * quarter
            vectors[first + quarter] = fold_pairs(vectors[at], vectors[at + 1])
    low = fold_quads(vectors[first], vectors[first + 1])
    if LANES == 8:
        return low
    return fold_quads(low, fold_quads(vectors[first + 2], vectors[first + 3]))


def _scorer(height: int) -> Any:
    @inlined
    def score(batch: Minibatch, first: int, tile: int, row_bytes: int, own: bool) -> None:
        """Score `height` inputs against one tile. Saves the inputs as it reads them."""
        inputs = address_registers()
        outputs = address_registers()
        own_outputs = address_registers()
        values = vector_registers()
        sums = vector_registers()
        saved = row_address(batch.saved_inputs, first)
        saved_own = row_address(batch.saved_own_outputs, first)
        for i in range(height):
            inputs[i] = batch.inputs[first + i]
            own_outputs[i] = batch.own_outputs[first + i]
        for o in range(TILE):
            outputs[o] = batch.outputs[tile * TILE + o]
        for slot in range(2 * SLOTS):
            sums[slot] = splat(0.0)
        for offset in range(0, row_bytes, VECTOR_BYTES):
            for i in range(height):
                values[i] = load(inputs[i] + offset)
                store(saved + i * row_bytes + offset, values[i])
            for o in range(TILE):
                output = load(outputs[o] + offset)
                for i in range(height):
                    if own and o == 0:
                        output = load(own_outputs[i] + offset)
                        store(saved_own + i * row_bytes + offset, output)
                    sums[i * SLOTS + o] = fma(values[i], output, sums[i * SLOTS + o])
        scores = row_address(batch.steps, tile) + 4 * SLOTS * first
        for slot in range(0, height * SLOTS, LANES):
            store(scores + 4 * slot, _sum_each(sums, slot))

    return score


_score_one = _scorer(1)
_score_two = _scorer(2)
# Loading at the right place in this gives a vector of ones that ends in zeros.
_HALF_MASK: Array = np.repeat(np.array([1, 1, 0], np.float32), SLOTS)


@inlined
def _score_tile(batch: Minibatch, count: int, tile: int, row_bytes: int, own: bool) -> None:
    for first in range(0, count - 1, 2):
        _score_two(batch, first, tile, row_bytes, own)
    if count & 1:
        _score_one(batch, count - 1, tile, row_bytes, own)


@inlined
def _scores_to_steps(batch: Minibatch, count: int, tile: int, rate: float, own: bool) -> None:
    one = splat(1.0)
    mantissas = load(row_address(batch.loss, 0))
    exponents = load(row_address(batch.loss, 1))
    for slot in range(0, count * SLOTS, LANES):
        address = row_address(batch.steps, tile) + 4 * slot
        signs = load(row_address(batch.signs, tile) + (4 * slot if own else 0))
        if slot + LANES > count * SLOTS:  # an odd input out: half the vector is not scores
            signs = signs * load(np.int64(_HALF_MASK.ctypes.data) + 4 * SLOTS)
        wrongness = clip(splat(0.0) - signs * load(address), splat(-SCORE_LIMIT), splat(SCORE_LIMIT))
        odds = exp(wrongness)
        inverse = fma(odds, signs * signs, one)  # 1 / sigmoid, or 1 for a pair that is left out
        store(address, splat(rate) * signs * odds / inverse)
        # The loss is the sum of its logarithms: multiply now, and take one logarithm per chunk.
        product = mantissas * inverse
        mantissas = mantissa(product)
        exponents = exponents + exponent(product)
    store(row_address(batch.loss, 0), mantissas)
    store(row_address(batch.loss, 1), exponents)


@inlined
def _update(batch: Minibatch, count: int, tile: int, row_bytes: int, from_saved: bool, own: bool) -> None:
    """Walk the dimension a vector at a time, with the tile's slices held in registers."""
    outputs = address_registers()
    sources = address_registers()
    values = vector_registers()
    changes = vector_registers()
    steps = batch.steps[tile]
    saved_inputs = row_address(batch.saved_inputs, 0)
    saved_own = row_address(batch.saved_own_outputs, 0)
    for o in range(TILE):
        outputs[o] = batch.outputs[tile * TILE + o]
        sources[o] = row_address(batch.saved_outputs, tile * TILE + o) if from_saved else outputs[o]
    for offset in range(0, row_bytes, VECTOR_BYTES):
        for o in range(TILE):
            values[o] = load(sources[o] + offset)
            changes[o] = splat(0.0)
        for i in range(count):
            target = batch.input_targets[i] + offset
            value = load(saved_inputs + i * row_bytes + offset)
            moved = load(target)
            for o in range(TILE):
                step = splat(steps[i * SLOTS + o])
                if own and o == 0:
                    moved = fma(step, load(saved_own + i * row_bytes + offset), moved)
                    output = batch.own_outputs[i] + offset
                    store(output, fma(step, value, load(output)))
                else:
                    moved = fma(step, values[o], moved)
                    changes[o] = fma(step, value, changes[o])
            store(target, moved)
        for o in range(1 if own else 0, TILE):
            store(outputs[o] + offset, load(outputs[o] + offset) + changes[o])


@inlined
def logistic_step(batch: Minibatch, count: int, tiles: int, rate: float, own: bool) -> None:
    """Take the step for the first `count` inputs and `tiles` tiles of outputs. `own` must be a constant."""
    row_bytes = bytes_per_row(batch.saved_inputs)
    if own and tiles:
        _score_tile(batch, count, 0, row_bytes, True)
    for tile in range(1 if own else 0, tiles):
        _score_tile(batch, count, tile, row_bytes, False)
    for tile in range(tiles):
        _scores_to_steps(batch, count, tile, rate, own)
    for position in range(TILE, tiles * TILE):  # an earlier tile may move one of these rows
        copy_row(row_address(batch.saved_outputs, position), batch.outputs[position], row_bytes)
    if tiles:
        _update(batch, count, 0, row_bytes, False, own)
    for tile in range(1, tiles):
        _update(batch, count, tile, row_bytes, True, False)
