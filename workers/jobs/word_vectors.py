"""Jobs that learn word vectors from the windows of a corpus."""

from app.errors import BadInput, TooLarge
from app.specs.word_models import WindowSpec, Word2VecSpec
from workers.context import Job
from workers.corpus.corpus import Corpus
from workers.corpus.loading import load_corpus
from workers.drafts import Draft
from workers.jobs.parents import how_to_shrink, open_parent, pass_on_subwords
from workers.kernels.rows import padded_width
from workers.kernels.windows import keep_chances
from workers.machine import require_memory
from workers.objectives.word_level import WordObjective
from workers.training import Schedule, train

_SOFTMAX_FLOPS_PER_CORE = 50e9
_SOFTMAX_MAX_HOURS = 24
_LEAST_KEPT, _LEAST_TOKENS = 0.3, 1000
_USUAL_TOKENS = 17e6
_CONTINUED_EPOCHS = 5
_CONTINUED_RATE_SHARE = 0.4
_FROZEN_RATE_SHARE = 0.1  # new words are then the only ones free to absorb any misfit


def default_epochs(usual: int, tokens: int) -> int:
    """A small corpus needs more passes before its vectors settle."""
    return round(min(100, max(3, usual * (_USUAL_TOKENS / tokens) ** 0.2)))


def default_sample(corpus: Corpus) -> float:
    """Strong subsampling suits text, but would leave little of a tiny corpus, or one with few distinct words."""
    for sample in (1e-4, 1e-3, 1e-2):
        if corpus.counts @ keep_chances(corpus.counts, sample) >= max(_LEAST_KEPT * corpus.tokens, _LEAST_TOKENS):
            return sample
    return 0.0


def run(job: Job, spec: WindowSpec, objective_type: type[WordObjective]) -> Draft:
    parent = open_parent(job, spec)
    if parent and len(parent.spaces) > 1:
        raise BadInput(f"{parent.ref} has two languages. Start from a model of one.", "parent_mismatch")
    if isinstance(spec, Word2VecSpec) and spec.subwords is None:
        job.choose(subwords=bool(parent and parent.space().info.subwords))
    corpus = load_corpus(job, spec, parent.space() if parent else None)
    epochs, rate = (
        default_epochs(objective_type.usual_epochs(spec, corpus.tokens), corpus.tokens),
        objective_type.default_learning_rate,
    )
    if parent:  # gently, or the new text would overwrite what the parent learned
        epochs, rate = (
            min(epochs, _CONTINUED_EPOCHS),
            rate * (_FROZEN_RATE_SHARE if spec.freeze else _CONTINUED_RATE_SHARE),
        )
    epochs, rate = spec.epochs or epochs, spec.learning_rate or round(rate, 6)
    job.choose(epochs=epochs, learning_rate=rate, sample=default_sample(corpus) if spec.sample is None else spec.sample)
    _check_cost(job, spec, corpus)
    objective = objective_type(spec, corpus, parent)
    train(job, objective, Schedule(epochs, rate, spec.seed))
    if not any(epoch["loss"] for epoch in job.history):
        raise _nothing_to_learn(spec, corpus)
    draft = objective.draft()
    if parent:
        pass_on_subwords(job, parent.space(), draft.spaces[0], spec.freeze)
    return draft


def _nothing_to_learn(spec: WindowSpec, corpus: Corpus) -> BadInput:
    if spec.session_column:
        problem, remedies = "No known item has another in its session", ["Check `session_column`"]
    elif corpus.file.report.text_columns:
        problem, remedies = "No known word has another in its row", ["Check `text_column`"]
    else:
        problem, remedies = (
            "No known word has another in its document",
            ["Upload with `document` set to paragraph or file"],
        )
    if spec.min_count > 1:
        remedies.append("lower `min_count`")
    if spec.sample:
        remedies.append("set `sample` to 0")
    return BadInput(f"{problem}, so there is nothing to learn. {', or '.join(remedies)}.", "no_context")


def _check_cost(job: Job, spec: WindowSpec, corpus: Corpus) -> None:
    assert spec.dim and spec.epochs
    words = len(corpus.words)
    size = f"{words:,} words in {spec.dim:,} dimensions"
    require_memory(2 * 4 * words * padded_width(spec.dim), f"Training {size}", how_to_shrink(spec))
    if getattr(spec, "loss", None) == "softmax":
        hours = 6 * words * spec.dim * corpus.tokens * spec.epochs / (_SOFTMAX_FLOPS_PER_CORE * job.threads * 3600)
        if hours > _SOFTMAX_MAX_HOURS:
            raise TooLarge(
                f"The full softmax over {size} would take about {hours / 24:,.1f} days. Set `loss` "
                "to negative or hierarchical, or raise `min_count`.",
                "too_slow",
            )
