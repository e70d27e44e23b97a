"""A job's dataset as a corpus. Token files are cached, so a second job on a dataset starts at once."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from app.readers.documents import document_blocks
from app.readers.source import Report
from app.specs.base import CorpusSpec, SessionFields, TextFields
from nearword.models.space import Space
from nearword.text.phrases import JOINER, Phrases
from nearword.text.pipeline import Pipeline
from nearword.text.tokenizer import Tokenizer
from workers.training.callbacks import Callbacks
from workers.training.catalogue import load_catalogue
from workers.training.corpus import phrases
from workers.training.corpus.corpus import Corpus, choose_vocabulary
from workers.training.corpus.encoder import encode_text
from workers.training.corpus.sessions import encode_sessions, open_log
from workers.training.corpus.token_file import TokenFile
from workers.training.corpus.tokenizers import choose_pipeline
from workers.training.inputs import Inputs
from workers.training.resolved import threads_for

_LAYOUT = 3  # raise it when reading changes, to retire cached token files
_READING_SHARE = 0.1  # of a job's progress


def load_corpus(spec: CorpusSpec, inputs: Inputs, callbacks: Callbacks, parent: Space | None = None) -> Corpus:
    """Tokenise the spec's dataset, join its phrases, and choose its vocabulary."""
    pipeline = choose_pipeline(spec, inputs.dataset(spec.dataset), parent)
    if spec.item_column:
        file = load_sessions(spec, spec.dataset, pipeline.tokenizer, True, inputs, callbacks)
    else:
        file = _load_text(spec, pipeline, parent, inputs, callbacks)
    corpus = choose_vocabulary(file, pipeline, spec.min_count, parent)
    if spec.item_column and (
        catalogue := load_catalogue(spec, spec.item_column, corpus.words, parent, inputs, callbacks)
    ):
        corpus.records = catalogue.take(corpus.words).draft(inputs)
    known = set(corpus.words) if file.phrases else set()
    kept = frozenset(pair for pair in file.phrases if JOINER.join(pair) in known)
    corpus.pipeline = replace(pipeline, phrases=kept | pipeline.phrases)
    callbacks.report(read=file.report.summary())
    return corpus


def load_sessions(
    spec: SessionFields, dataset: str, tokenizer: Tokenizer, keeps_repeats: bool, inputs: Inputs, callbacks: Callbacks
) -> TokenFile:
    columns = spec.session_columns()
    assert columns

    def build(folder: Path) -> None:
        with open_log(inputs.source(dataset), columns, tokenizer, inputs, report := Report()) as log:
            encode_sessions(log, spec.holdout_last, keeps_repeats, folder, report)

    callbacks.progress("reading", 0)
    return _cached(dataset, [tokenizer, columns, spec.holdout_last, keeps_repeats], build, inputs)


def _load_text(
    spec: CorpusSpec, pipeline: Pipeline, parent: Space | None, inputs: Inputs, callbacks: Callbacks
) -> TokenFile:
    recipe: list[object] = [pipeline.tokenizer, spec.model_dump(include=set(TextFields.model_fields))]
    if parent and pipeline.tokenizer.keeps_known_pieces:  # the tokens then depend on the parent's words
        recipe.append(hashlib.sha256(parent.files["words.bin"]).hexdigest())
    callbacks.progress("reading", 0)
    file = _cached(spec.dataset, recipe, partial(_encode, spec, pipeline, inputs, callbacks), inputs)
    if not (spec.phrases or pipeline.phrases):
        return file
    recipe += [spec.phrases, spec.min_count, sorted(pipeline.phrases)]
    return _cached(spec.dataset, recipe, partial(_join_phrases, spec, file, pipeline.phrases), inputs)


def _cached(dataset: str, recipe: list[object], build: Callable[[Path], None], inputs: Inputs) -> TokenFile:
    digest = hashlib.sha256(repr([_LAYOUT, *recipe]).encode()).hexdigest()[:24]
    return TokenFile(inputs.cached(f"tokens.{dataset}.{digest}", build))


def _encode(spec: CorpusSpec, pipeline: Pipeline, inputs: Inputs, callbacks: Callbacks, folder: Path) -> None:
    source = inputs.source(spec.dataset)
    report = Report()

    def blocks() -> Iterator[str]:
        for block in document_blocks(source, spec.text_column, report):
            callbacks.progress("reading", _READING_SHARE * report.share_read)
            yield block

    encode_text(blocks(), pipeline, folder, report)


def _join_phrases(spec: CorpusSpec, plain: TokenFile, inherited: Phrases, folder: Path) -> None:
    pairs = [phrases.known_phrases(plain, inherited)] if inherited else []
    if spec.phrases:
        pairs.append(phrases.find_phrases(plain, spec.min_count, threads_for(spec)))
    phrases.write_joined(plain, np.concatenate(pairs), folder)
