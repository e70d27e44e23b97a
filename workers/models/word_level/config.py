"""The settings and the data of a model that learns from windows, with the defaults that depend on the corpus."""

from dataclasses import dataclass
from typing import NamedTuple

from app.specs.word_models import WindowSpec
from nearword.errors import BadInput
from nearword.models.model import MappedModel
from workers.machine import require_memory
from workers.models.parents import how_to_shrink, resolve_dim
from workers.models.word_level.windows import keep_chances
from workers.training.callbacks import Callbacks
from workers.training.corpus.corpus import Corpus
from workers.training.corpus.loading import load_corpus
from workers.training.inputs import Inputs
from workers.training.kernels.rows import padded_width
from workers.training.resolved import threads_for

_LEAST_KEPT = 0.3
_LEAST_TOKENS = 1000
_USUAL_TOKENS = 17e6
_CONTINUED_EPOCHS = 5
_CONTINUED_RATE_SHARE = 0.4
_FROZEN_RATE_SHARE = 0.1  # new words are then the only ones free to absorb any misfit


@dataclass(frozen=True)
class WindowConfig:
    """The fields of WindowSpec that training needs, which mean the same here."""

    dim: int
    window: int
    sample: float
    negative: int
    ns_exponent: float
    min_count: int
    epochs: int
    learning_rate: float
    freeze: bool
    seed: int
    threads: int


class WindowData(NamedTuple):
    corpus: Corpus
    parent: MappedModel | None

    @property
    def reading(self) -> dict[str, str]:
        return {"tokenizer": self.corpus.pipeline.tokenizer.name}


def load_data(spec: WindowSpec, inputs: Inputs, callbacks: Callbacks) -> WindowData:
    parent = inputs.model(spec.init_from) if spec.init_from else None
    if parent and len(parent.spaces) > 1:
        raise BadInput(f"{parent.ref} has two languages. Start from a model of one.", "parent_mismatch")
    resolve_dim(spec, parent)  # a mismatch need not wait for the corpus
    return WindowData(load_corpus(spec, inputs, callbacks, parent.space() if parent else None), parent)


def window_config(spec: WindowSpec, data: WindowData, usual_epochs: int, usual_rate: float) -> WindowConfig:
    """Settle the defaults. The usual epochs and rate are the model type's own, for 17 million tokens."""
    dim = resolve_dim(spec, data.parent)
    words = len(data.corpus.words)
    require_memory(
        2 * 4 * words * padded_width(dim), f"Training {words:,} words in {dim:,} dimensions", how_to_shrink(spec)
    )
    epochs = default_epochs(usual_epochs, data.corpus.tokens)
    rate = usual_rate
    if data.parent:  # gently, or the new text would overwrite what the parent learned
        epochs = min(epochs, _CONTINUED_EPOCHS)
        rate *= _FROZEN_RATE_SHARE if spec.freeze else _CONTINUED_RATE_SHARE
    return WindowConfig(
        dim=dim,
        window=spec.window,
        sample=default_sample(data.corpus) if spec.sample is None else spec.sample,
        negative=spec.negative,
        ns_exponent=spec.ns_exponent,
        min_count=spec.min_count,
        epochs=spec.epochs or epochs,
        learning_rate=spec.learning_rate or round(rate, 6),
        freeze=spec.freeze,
        seed=spec.seed,
        threads=threads_for(spec),
    )


def default_epochs(usual: int, tokens: int) -> int:
    """Choose the epochs. A small corpus needs more passes before its vectors settle."""
    return round(min(100, max(3, usual * (_USUAL_TOKENS / tokens) ** 0.2)))


def default_sample(corpus: Corpus) -> float:
    """Choose `sample`.

    Strong subsampling suits text, but would leave little of a tiny corpus, or one with few distinct words.
    """
    for sample in (1e-4, 1e-3, 1e-2):
        if corpus.counts @ keep_chances(corpus.counts, sample) >= max(_LEAST_KEPT * corpus.tokens, _LEAST_TOKENS):
            return sample
    return 0.0
