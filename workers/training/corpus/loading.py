"""A job's dataset as a corpus. Token files are cached, so a second job on a dataset starts at once."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from app.readers.documents import document_blocks
from app.readers.sessions import Sessions, read_sessions
from app.readers.source import Report, Source
from app.specs.base import CorpusFields, CorpusSpec
from nearword.errors import BadInput
from nearword.models.space import Space
from nearword.text.phrases import JOINER, Phrases
from nearword.text.pipeline import Pipeline
from workers.machine import require_memory
from workers.training.callbacks import Callbacks
from workers.training.corpus import phrases
from workers.training.corpus.corpus import Corpus, choose_vocabulary
from workers.training.corpus.encoder import encode_text
from workers.training.corpus.token_file import FINGERPRINTS_NAME, TOKENS_NAME, TokenFile, WordList, write_summary
from workers.training.corpus.tokenizers import choose_pipeline
from workers.training.inputs import Inputs
from workers.training.resolved import threads_for

_LAYOUT = 2  # raise it when reading changes, to retire cached token files
_FURTHER_BYTES_PER_EVENT = 250  # for parsing the times and sorting, beside what reading holds
_READING_SHARE = 0.1  # of a job's progress


def load_corpus(spec: CorpusSpec, inputs: Inputs, callbacks: Callbacks, parent: Space | None = None) -> Corpus:
    """Tokenise the spec's dataset, join its phrases, and choose its vocabulary."""
    pipeline = choose_pipeline(spec, inputs.dataset(spec.dataset), parent)
    recipe: list[object] = [_LAYOUT, pipeline.tokenizer, spec.model_dump(include=set(CorpusFields.model_fields))]
    if parent and pipeline.tokenizer.keeps_known_pieces:  # the tokens then depend on the parent's words
        recipe.append(hashlib.sha256(parent.files["words.bin"]).hexdigest())

    def cached(build: Callable[[Path], None]) -> TokenFile:
        digest = hashlib.sha256(repr(recipe).encode()).hexdigest()[:24]
        return TokenFile(inputs.cached(f"tokens.{spec.dataset}.{digest}", build))

    callbacks.progress("reading", 0)
    file = cached(lambda folder: _encode(spec, inputs.source(spec.dataset), pipeline, folder, callbacks))
    if spec.phrases or pipeline.phrases:
        recipe += [spec.phrases, spec.min_count, sorted(pipeline.phrases)]
        file = cached(partial(_join_phrases, spec, file, pipeline.phrases))
    corpus = choose_vocabulary(file, pipeline, spec.min_count, parent)
    known = set(corpus.words) if file.phrases else set()
    kept = frozenset(pair for pair in file.phrases if JOINER.join(pair) in known)
    corpus.pipeline = replace(pipeline, phrases=kept | pipeline.phrases)
    callbacks.report(read=file.report.summary())
    return corpus


def _encode(spec: CorpusSpec, source: Source, pipeline: Pipeline, folder: Path, callbacks: Callbacks) -> None:
    report = Report()
    if columns := spec.session_columns():
        sessions = read_sessions(source, columns, pipeline.tokenizer, report, check_session_memory)
        _encode_sessions(sessions, spec.holdout_last, folder, report)
        return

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


def check_session_memory(rows: int) -> None:
    require_memory(_FURTHER_BYTES_PER_EVENT * rows, f"Reading over {rows:,} events", "Use a sample of the sessions.")


def _encode_sessions(sessions: Sessions, holdout: int, folder: Path, report: Report) -> None:
    steps_from_end = sessions.steps_from_end()
    kept = steps_from_end >= holdout
    if sessions.lengths.max() < holdout + 2:
        raise BadInput(
            f"No session has two items to learn from: the longest has {sessions.lengths.max():,}, and "
            f"`holdout_last` takes {holdout:,}. Check that and `session_column`. If a cell lists several items, "
            "set `item_separator` to what stands between them.",
            "no_context",
        )
    ids = (sessions.events[kept] + 1).astype(np.int32)
    np.insert(ids, np.flatnonzero(steps_from_end[kept] == holdout) + 1, 0).tofile(folder / TOKENS_NAME)
    report.tokens = len(ids)
    report.drop("rows held out", len(kept) - len(ids))
    np.save(folder / FINGERPRINTS_NAME, np.unique(sessions.fingerprints[kept]))
    counts = np.bincount(ids, minlength=len(sessions.items) + 1)
    write_summary(folder, WordList.of(["", *sessions.items]), counts, report)
