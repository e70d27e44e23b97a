"""The settings of skip-gram and CBOW."""

from dataclasses import dataclass
from typing import Literal

from app.specs.word_models import Word2VecSpec
from nearword.errors import TooLarge
from workers.models.word_level.config import WindowConfig, WindowData, load_data, window_config
from workers.training.callbacks import Callbacks
from workers.training.corpus.corpus import Corpus
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved

_USUAL_EPOCHS = {"negative": 15, "hierarchical": 8, "softmax": 3}
# Past this many tokens, subword vectors settle in fewer passes than plain ones.
_LARGE_CORPUS_TOKENS = 2_000_000
_USUAL_SUBWORD_EPOCHS = 10
_SOFTMAX_FLOPS_PER_CORE = 50e9
_SOFTMAX_MAX_HOURS = 24


@dataclass(frozen=True)
class Word2VecConfig(WindowConfig):
    loss: Literal["negative", "hierarchical", "softmax"]
    dynamic_window: bool
    subwords: bool


def resolve_word2vec(
    spec: Word2VecSpec, inputs: Inputs, callbacks: Callbacks, usual_rate: float
) -> Resolved[Word2VecConfig, WindowData]:
    data = load_data(spec, inputs, callbacks)
    subwords = bool(data.parent and data.parent.space().info.subwords) if spec.subwords is None else spec.subwords
    usual_epochs = _USUAL_EPOCHS[spec.loss]
    if subwords and data.corpus.tokens > _LARGE_CORPUS_TOKENS:
        usual_epochs = min(usual_epochs, _USUAL_SUBWORD_EPOCHS)
    shared = window_config(spec, data, usual_epochs, usual_rate)
    config = Word2VecConfig(**vars(shared), loss=spec.loss, dynamic_window=spec.dynamic_window, subwords=subwords)
    if config.loss == "softmax":
        _check_softmax_time(config, data.corpus)
    return Resolved(config, data, data.reading)


def _check_softmax_time(config: Word2VecConfig, corpus: Corpus) -> None:
    flops = 6 * len(corpus.words) * config.dim * corpus.tokens * config.epochs
    hours = flops / (_SOFTMAX_FLOPS_PER_CORE * config.threads * 3600)
    if hours > _SOFTMAX_MAX_HOURS:
        raise TooLarge(
            f"The full softmax over {len(corpus.words):,} words in {config.dim:,} dimensions would take about "
            f"{hours / 24:,.1f} days. Set `loss` to negative or hierarchical, or raise `min_count`.",
            "too_slow",
        )
