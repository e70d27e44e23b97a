"""Two languages' words in one space, learned from translated sentences."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from app.specs.task_models import BilingualSpec
from nearword.models.manifest import HeadConfig
from workers.machine import require_memory
from workers.models.bilingual.corpus import Side, load_sides
from workers.models.bilingual.objective import Bilingual
from workers.models.hubness import with_hubness
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft, SpaceDraft
from workers.training.inputs import Inputs
from workers.training.loop import Schedule, train
from workers.training.resolved import Resolved, threads_for

_DEFAULT_DIM = 128
_DEFAULT_RATE = 0.4


@dataclass(frozen=True)
class BilingualConfig:
    dim: int
    composition: Literal["add", "bigram"]
    epochs: int
    learning_rate: float
    seed: int
    threads: int


def default_epochs(pairs: int) -> int:
    return round(min(200, max(3, 40 * (30_000 / pairs) ** 0.4)))


def resolve(spec: BilingualSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[BilingualConfig, list[Side]]:
    sides = load_sides(spec, inputs, callbacks)
    config = BilingualConfig(
        dim=spec.dim or _DEFAULT_DIM,
        composition=spec.composition,
        epochs=spec.epochs or default_epochs(sides[0].sentences.size),
        learning_rate=spec.learning_rate or _DEFAULT_RATE,
        seed=spec.seed,
        threads=threads_for(spec),
    )
    words = sum(len(side.lexicon.words) for side in sides)
    require_memory(
        4 * config.dim * words, f"A matrix of {words:,} x {config.dim:,}", "Lower `dim`, or raise `min_count`."
    )
    first, second = (side.pipeline.tokenizer.name for side in sides)  # each upload may have chosen its own
    return Resolved(config, sides, {"tokenizer": first} if first == second else {})


def fit(config: BilingualConfig, sides: list[Side], callbacks: Callbacks) -> Draft:
    sentences = [side.sentences for side in sides]
    sizes = [len(side.lexicon.words) for side in sides]
    objective = Bilingual(sentences, sizes, config.dim, config.composition == "bigram", config.seed)
    train(objective, Schedule(config.epochs, config.learning_rate, config.seed, config.threads), callbacks)
    spaces = []
    for side, padded in zip(sides, objective.vectors, strict=True):
        vectors = np.ascontiguousarray(padded[:, : config.dim])
        spaces.append(SpaceDraft(side.lexicon.words, side.lexicon.counts, vectors, side.pipeline, side.language))
    return Draft(with_hubness(spaces), head_config=HeadConfig(composition=config.composition))
