"""The one training loop: threads, schedule, progress, loss, divergence check and checkpoints.

Work goes out in chunks. A chunk's data, randomness and learning rate depend only on
(seed, epoch, place in the epoch), so a resumed run on one thread repeats the same bits.
"""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from nearword.arrays import Array
from workers.training.callbacks import Callbacks
from workers.training.drafts import diverged

_FINAL_RATE_SHARE = 1e-4
_DIVERGED_FACTOR = 4  # times the loss of a model that knows nothing


class Step(NamedTuple):
    epoch: int
    chunk: int
    seed: int
    rate: float


class Tally(NamedTuple):
    loss: float  # summed over the predictions
    predictions: int
    words: int


class Objective(ABC):
    """A model's score, loss and update. Threads call `train_chunk` at once, without locks."""

    state: dict[str, Array]
    """Every array that training changes. A checkpoint saves them and fills them in again."""
    chunks: int
    chance_loss: float
    """The mean loss of an untrained model."""
    max_threads: int | None = None
    """Where batches are large, more threads than this take such stale gradients that the model suffers."""

    @abstractmethod
    def train_chunk(self, step: Step) -> Tally: ...

    def after_epoch(self, epoch: int, loss: float) -> dict[str, float]:
        """Give more figures for the job's history."""
        return {}

    def has_finished(self) -> bool:
        """Whether to stop before the last epoch."""
        return False


class EpochShuffle:
    """Deals examples into chunks, anew each epoch."""

    def __init__(self, examples: int, chunks: int, seed: int) -> None:
        self._examples = examples
        self._chunks = chunks
        self._seed = seed
        self._dealt: tuple[int, Array] = (-1, np.empty(0))

    def chunk(self, step: Step) -> Array:
        epoch, order = self._dealt
        if epoch != step.epoch:
            order = np.random.default_rng([self._seed, step.epoch, 1]).permutation(self._examples)
            self._dealt = step.epoch, order
        return order[step.chunk :: self._chunks]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    seed: int
    threads: int
    progress: tuple[float, float] = (0.1, 0.95)  # the part of the job that this run is
    name: str = "training"  # tells apart the runs of a job that has several
    is_main: bool = True  # whether its epochs are the job's history


def _steps(schedule: Schedule, chunks: int, epoch: int) -> list[Step]:
    random = np.random.default_rng([schedule.seed, epoch])
    order = random.permutation(chunks).tolist()
    seeds = random.integers(1 << 62, size=chunks).tolist()
    remaining = 1 - (epoch * chunks + np.arange(chunks)) / (schedule.epochs * chunks)
    rates = (schedule.learning_rate * np.maximum(remaining, _FINAL_RATE_SHARE)).tolist()
    return [Step(epoch, *values) for values in zip(order, seeds, rates, strict=True)]


def train(objective: Objective, schedule: Schedule, callbacks: Callbacks) -> list[dict[str, Any]]:
    """Run the epochs, and return the figures of each."""
    run = _Run(objective, schedule, callbacks)
    # The threads are ours, so BLAS gets none of its own.
    with ThreadpoolController().limit(limits=1), ThreadPoolExecutor(run.threads) as pool:
        while len(run.history) < schedule.epochs and not objective.has_finished():
            run.epoch(pool)
    return run.history


class _Run:
    def __init__(self, objective: Objective, schedule: Schedule, callbacks: Callbacks) -> None:
        self.callbacks = callbacks
        self.objective = objective
        self.schedule = schedule
        self.threads = min(schedule.threads, objective.max_threads or schedule.threads)
        self.checkpoints = callbacks.checkpoints(schedule.name, objective.state)
        resumed = self.checkpoints.restore() or {}
        self.history: list[dict[str, Any]] = resumed.get("history", [])
        self.tallies = [Tally(*tally) for tally in resumed.get("tallies", [])]  # of this epoch
        self.seconds: float = resumed.get("seconds", 0.0)
        self.failed = False

    def epoch(self, pool: ThreadPoolExecutor) -> None:
        steps = _steps(self.schedule, self.objective.chunks, len(self.history))
        while len(self.tallies) < len(steps):
            if self.checkpoints.is_due():
                position = {"history": self.history, "tallies": self.tallies, "seconds": self.seconds}
                self.checkpoints.save(position)
            started = time.perf_counter()
            waiting = iter(steps[len(self.tallies) :])
            list(pool.map(self._work, [waiting] * self.threads))
            self.seconds += time.perf_counter() - started
        loss, predictions, words = np.sum(self.tallies, axis=0).tolist()
        mean = loss / max(1, predictions)
        if abs(mean) > _DIVERGED_FACTOR * self.objective.chance_loss:
            raise diverged()
        record = {"epoch": len(self.history) + 1, "loss": mean, "words_per_second": round(words / self.seconds)}
        self.history.append(record | self.objective.after_epoch(len(self.history), mean))
        self.tallies = []
        self.seconds = 0.0
        if self.schedule.is_main:
            self.callbacks.history = list(self.history)

    def _work(self, waiting: Iterator[Step]) -> None:
        """Train until the epoch ends or a checkpoint is due."""
        try:
            for step in waiting:
                with np.errstate(all="ignore"):
                    tally = self.objective.train_chunk(step)
                if not math.isfinite(tally.loss):
                    raise diverged()
                self.tallies.append(Tally(float(tally.loss), int(tally.predictions), int(tally.words)))
                done = (len(self.history) + len(self.tallies) / self.objective.chunks) / self.schedule.epochs
                start, end = self.schedule.progress
                self.callbacks.progress(self.schedule.name, start + (end - start) * done)
                if self.failed or self.checkpoints.is_due():
                    return
        except BaseException:
            self.failed = True
            raise
