"""Another program's vectors as one language of a model."""

import re
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from app import limits
from app.readers.source import Report, Source
from app.readers.vectors import read as read_batches
from app.readers.vectors.base import Extras, first_unusable, malformed
from app.specs.task_models import ImportSpec
from nearword.arrays import Floats, Ints, norms_of
from nearword.errors import quoted
from nearword.text.pipeline import Pipeline
from nearword.text.tokenizer import TokenizerName
from workers.training.callbacks import Callbacks
from workers.training.drafts import SpaceDraft

_SHOWN_WORDS = 20
_SAMPLED_WORDS = 2000
_COMPOUND = re.compile(r"\w[ /:|#.-]+\w")  # ids, such as sku-17 or /c/en/river
_MAX_CAPITALS = 0.001  # a lower-cased vocabulary may still hold <UNK> and the like


def read_vectors(spec: ImportSpec, source: Source, scratch: Path, callbacks: Callbacks) -> SpaceDraft:
    """Read a vector file, commonest word first. The matrices are mapped from the scratch folder."""
    started = time.perf_counter()
    report = Report()
    extras = Extras()
    words, counts, vectors, duplicates = _collect(spec, source, report, extras, scratch, callbacks)
    if (np.diff(counts) > 0).any():
        order = np.argsort(-counts, kind="stable")
        words = [words[at] for at in order]
        counts = counts[order]
        vectors = vectors[order]
    zeros = [words[at] for at in np.flatnonzero(norms_of(vectors) == 0)]
    oddities = {
        "duplicates": (duplicates, "were repeated; the first vector of each is kept"),
        "escaped_words": (extras.escaped_words, "were not whole UTF-8, and have their bad bytes escaped"),
        "zero_vectors": (zeros, "have a zero vector, and are nobody's neighbour"),
    }
    callbacks.report(read=report.summary(), parse_seconds=round(time.perf_counter() - started, 3), notes=extras.notes)
    for name, (found, meaning) in oddities.items():
        if found:
            callbacks.report(**{name: found[:_SHOWN_WORDS]})
            callbacks.note(f"{len(found):,} word(s), such as {quoted(found[0])}, {meaning}.")
    tokenizer = replace(spec.new_tokenizer(_fitting_tokenizer(words)), keeps_known_pieces=True)
    space = SpaceDraft(words, counts, vectors, Pipeline(tokenizer, foreign_words=True))
    if extras.ngrams and extras.ngram_vectors is not None:
        space.subwords = extras.ngrams
        space.extras = {
            "subword_buckets": np.arange(extras.ngrams.buckets, dtype=np.int32),
            "subword_vectors": extras.ngram_vectors,
        }
    return space


def _fitting_tokenizer(words: list[str]) -> TokenizerName:
    commonest = words[:_SAMPLED_WORDS]
    if 2 * sum(bool(_COMPOUND.search(word)) for word in commonest) > len(commonest):
        return "whitespace"
    return "cased" if is_cased(words) else "words"


def is_cased(words: list[str]) -> bool:
    return sum(word != word.lower() and word[0] not in "<[" for word in words) > _MAX_CAPITALS * len(words)


def _collect(
    spec: ImportSpec, source: Source, report: Report, extras: Extras, scratch: Path, callbacks: Callbacks
) -> tuple[list[str], Ints, Floats, list[str]]:
    """Read the words, their counts, their vectors on disk, and the words that were repeated."""
    path = scratch / "vectors.f32"
    words: dict[str, None] = {}
    counts = []
    duplicates = []
    with path.open("wb") as spool:
        for batch in read_batches(source, report, extras, scratch):
            callbacks.progress("reading", 0.5 * report.share_read)
            kept = []
            for at, word in enumerate(batch.words):
                if len(words) == spec.limit:
                    break
                report.rows += 1
                if word in words:
                    duplicates.append(word)
                elif 0 < len(word) <= limits.IMPORTED_WORD_CHARACTERS:
                    words[word] = None
                    kept.append(at)
                else:
                    report.drop(
                        f"words over {limits.IMPORTED_WORD_CHARACTERS:,} characters" if word else "rows with no word"
                    )
            with np.errstate(over="ignore"):
                vectors = batch.vectors[kept].astype(np.float32, copy=False)
            if (bad := first_unusable(vectors)) is not None:
                raise malformed(source.name, f"has NaN, infinity or a huge number for {quoted(batch.words[kept[bad]])}")
            spool.write(np.ascontiguousarray(vectors).tobytes())
            counts.append(
                np.zeros(len(kept), np.int64) if batch.counts is None else batch.counts[kept].astype(np.int64)
            )
            if len(words) == spec.limit:
                break
    if not words:
        raise malformed(source.name, "has no vectors", "Upload word2vec, GloVe, fastText or .npz vectors.")
    report.tokens = len(words)
    report.drop("duplicate words", len(duplicates))
    matrix = np.asarray(np.memmap(path, np.float32, "r")).reshape(len(words), -1)
    return list(words), np.concatenate(counts), matrix, duplicates
