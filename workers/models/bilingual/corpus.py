"""Translated sentences as two sides of rows."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from app.readers.parallel import aligned_files, table_pairs
from app.readers.source import Report
from app.specs.task_models import BilingualSpec
from nearword.arrays import Ints
from nearword.bags import Bags
from nearword.errors import BadInput
from nearword.text.pipeline import Pipeline
from workers.training.callbacks import Callbacks
from workers.training.corpus.examples import TEXTS_AT_ONCE, Examples
from workers.training.corpus.lexicon import Lexicon, choose_words
from workers.training.corpus.tokenizers import choose_pipeline
from workers.training.inputs import Inputs

_BYTES_PER_TOKEN = 100


class Side(NamedTuple):
    """One language of a parallel corpus."""

    language: str
    pipeline: Pipeline
    lexicon: Lexicon
    sentences: Bags


def load_sides(spec: BilingualSpec, inputs: Inputs, callbacks: Callbacks) -> list[Side]:
    """Read the pairs that have known words on both sides."""
    callbacks.progress("reading", 0)
    pipelines = [
        choose_pipeline(spec.model_copy(update={"language": language}), inputs.dataset(dataset))
        for language, dataset in spec.datasets.items()
    ]
    report = Report()
    examples = _read_pairs(spec, inputs, pipelines, report)
    tokens = [side.bags() for side in examples]
    whole = _filled_on_both_sides(*tokens)
    report.rows = tokens[0].size
    report.drop("pairs with an empty side", report.rows - len(whole))
    if not len(whole):
        raise BadInput("No pair has words on both sides. Check the files, and `text_column`.", "no_text")
    sides = [
        _known_words(language, own, own_tokens.take(whole), spec.min_count, report)
        for language, own, own_tokens in zip(spec.datasets, examples, tokens, strict=True)
    ]
    usable = _filled_on_both_sides(sides[0].sentences, sides[1].sentences)
    report.drop("pairs with no known word on a side", len(whole) - len(usable))
    callbacks.report(read=report.summary())
    if len(usable) < 2:
        raise BadInput(
            "Fewer than two pairs have known words on both sides. Lower `min_count`, or add pairs.", "no_text"
        )
    return [side._replace(sentences=side.sentences.take(usable)) for side in sides]


def _filled_on_both_sides(first: Bags, second: Bags) -> Ints:
    return np.flatnonzero((first.lengths > 0) & (second.lengths > 0))


def _known_words(language: str, examples: Examples, tokens: Bags, min_count: int, report: Report) -> Side:
    words = examples.words
    lexicon = choose_words(words, np.bincount(tokens.rows, minlength=len(words)), min_count)
    rows = lexicon.rows[tokens.rows]
    report.drop("tokens of words below min_count", (rows < 0).sum())
    return Side(language, examples.pipeline, lexicon, Bags(rows, tokens.offsets).where(rows >= 0))


def _read_pairs(spec: BilingualSpec, inputs: Inputs, pipelines: list[Pipeline], report: Report) -> list[Examples]:
    first, second = spec.datasets.values()
    if first == second:
        pairs = table_pairs(inputs.source(first), list(spec.datasets), spec.text_column, report)
    else:
        pairs = aligned_files(inputs.source(first), inputs.source(second), spec.text_column, report)
    examples = [Examples(pipeline, _BYTES_PER_TOKEN) for pipeline in pipelines]
    while batch := list(islice(pairs, TEXTS_AT_ONCE)):
        for side, texts in zip(examples, zip(*batch, strict=True), strict=True):
            side.add(texts, report)
    return examples
