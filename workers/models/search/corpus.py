"""A table of documents as passages of numbered words, with their records and any pairs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from app.readers.judgments import Judgments, read_judgments
from app.readers.record_tables import ColumnChoice, RecordTable, read_records
from app.readers.source import Report
from app.specs.task_models import SearchSpec
from nearword.arrays import Ints, batches, batches_by_cost
from nearword.bags import Bags, offsets_of
from nearword.models.files import Files
from nearword.models.manifest import RecordsInfo
from nearword.models.model import MappedModel
from nearword.models.records import rows_of_ids
from nearword.models.text_encoder import LEAD_WORDS, with_leads
from nearword.models.vocabulary import Vocabulary
from nearword.text.pipeline import Pipeline
from nearword.text.rules import search_tokenizer
from nearword.text.word_reader import WordReader
from workers.machine import require_memory
from workers.training.callbacks import Callbacks
from workers.training.corpus.languages import guess_language, terms_for
from workers.training.corpus.tokenizers import parent_reads_otherwise
from workers.training.inputs import Inputs
from workers.training.record_files import write_records

PASSAGE_WORDS = 400
_OVERLAP = 40
_CHARACTERS_AT_ONCE = 1 << 20
_PASSAGES_AT_ONCE = 4096
_FURTHER_BYTES_PER_BYTE = 6  # for the words, BM25 and the vectors, beside the table itself


@dataclass
class Pairs:
    judgments: Judgments
    words: Bags  # of each query

    def take(self, chosen: Ints) -> Pairs:
        return Pairs(self.judgments.take(chosen), self.words.take(chosen))


@dataclass
class Collection:
    pipeline: Pipeline
    language: str
    records: RecordsInfo
    record_files: Files
    text_columns: list[str]
    words: list[str]  # by number
    passages: Bags  # of those numbers. Every document has at least one, which may be empty
    owners: Ints  # each passage's document
    pairs: Pairs | None

    def led_passages(self) -> Iterator[Bags]:
        """Yield the passages in order, some at a time, with each document's first words repeated."""
        leads = np.where(np.diff(self.owners, prepend=-1), LEAD_WORDS, 0)
        for part in batches(self.passages.size, _PASSAGES_AT_ONCE):
            yield with_leads(self.passages.take(part), leads[part])


class _Numbering:
    """Numbers words in the order in which they come."""

    def __init__(self, pipeline: Pipeline) -> None:
        assert pipeline.terms
        self.numbers = defaultdict[str, int](count().__next__)
        self._new_reader = partial(WordReader, pipeline.tokenizer, pipeline.terms, self._number)
        self._reader = self._new_reader()

    def _number(self, words: list[str]) -> Ints:
        return np.fromiter(map(self.numbers.__getitem__, words), np.int64, len(words))

    def read(self, texts: list[str]) -> Bags:
        if self._reader.is_full:
            self._reader = self._new_reader()
        bags = self._reader.read(texts)
        return Bags(bags.rows.astype(np.int32), bags.offsets)


def load_collection(spec: SearchSpec, inputs: Inputs, callbacks: Callbacks, parent: MappedModel | None) -> Collection:
    callbacks.progress("reading", 0)
    report = Report()
    table = _read_table(spec, inputs, parent, report)
    for note in table.notes:
        callbacks.note(note)
    with inputs.scratch() as folder:
        records = write_records(table.ids, table.id_column, table.fields(), folder)
        files = Files.of_folder(folder)
    pairs_report = Report()
    judgments = None
    if spec.pairs_dataset:  # before the long work, since it may be at fault
        rows_of = partial(rows_of_ids, Vocabulary(files.under("ids")))
        judgments = read_judgments(inputs.source(spec.pairs_dataset), table.id_column, rows_of, pairs_report)
        callbacks.report(read_pairs=pairs_report.summary())
    pipeline = _choose_pipeline(spec, parent)
    numbering = _Numbering(pipeline)
    documents = _read_words(table, numbering, callbacks)
    report.tokens = len(documents.rows)
    report.require_words()
    if wordless := np.count_nonzero(documents.lengths == 0):
        callbacks.note(f"{wordless:,} document(s) have no words, so no text will find them.")
    callbacks.report(read=report.summary())
    language = spec.language or (parent.manifest.spec["language"] if parent and parent.documents else None)
    if not language:
        language = guess_language(dict(zip(numbering.numbers, np.bincount(documents.rows).tolist(), strict=False)))
        # The words have been lower-cased already.
        pipeline = replace(pipeline, terms=replace(terms_for(language), dotless_i=False))
    pairs = Pairs(judgments, numbering.read(judgments.queries)) if judgments else None
    if parent and parent.documents:
        _note_lost_documents(parent, table, callbacks)
    passages, owners = split_passages(documents)
    return Collection(
        pipeline, language, records, files, table.text_columns, list(numbering.numbers), passages, owners, pairs
    )


def _read_table(spec: SearchSpec, inputs: Inputs, parent: MappedModel | None, report: Report) -> RecordTable:
    """Read the documents. Columns that the spec leaves out are the parent's, if the table has those."""
    before = parent.manifest.spec if parent and parent.documents else {}
    usual = ColumnChoice(before.get("id_column"), before.get("text_column", ()))

    def check_memory(size: int) -> None:
        require_memory(_FURTHER_BYTES_PER_BYTE * size, f"Indexing over {size:,} bytes of documents", "Index fewer.")

    return read_records(
        inputs.source(spec.dataset), ColumnChoice(spec.id_column, spec.text_column), usual, report, check_memory
    )


def _choose_pipeline(spec: SearchSpec, parent: MappedModel | None) -> Pipeline:
    if not (parent and parent.documents):
        tokenizer = search_tokenizer(bool(spec.keep_markup))
        return Pipeline(tokenizer, terms=terms_for(spec.language))
    theirs = parent.spaces[0].pipeline
    assert theirs.terms
    differs = {
        "keep_markup": spec.keep_markup == theirs.tokenizer.strips_markup,
        "language": spec.language and terms_for(spec.language).stemmer != theirs.terms.stemmer,
    }
    for option in filter(differs.__getitem__, differs):
        raise parent_reads_otherwise(option)
    return theirs


def _read_words(table: RecordTable, numbering: _Numbering, callbacks: Callbacks) -> Bags:
    lengths = map(sum, zip(*(map(len, table.cells[name]) for name in table.text_columns), strict=True))
    parts = []
    for part in batches_by_cost((length + 10 for length in lengths), _CHARACTERS_AT_ONCE):
        callbacks.progress("reading", 0.1 * part.start / len(table.ids))
        parts.append(numbering.read(table.texts(part)))
    return Bags(
        np.concatenate([bags.rows for bags in parts]), offsets_of(np.concatenate([bags.lengths for bags in parts]))
    )


def split_passages(documents: Bags) -> tuple[Bags, Ints]:
    """Cut each document into overlapping passages of equal length. Also gives the document of each."""
    counts = np.maximum(1, -(-(documents.lengths - _OVERLAP) // (PASSAGE_WORDS - _OVERLAP)))
    own = Bags.of_ranges(np.zeros_like(counts), counts)  # each document's passages, numbered from 0
    owners = own.owners()
    if len(owners) == documents.size:
        return documents, owners.astype(np.int32)
    strides = (documents.lengths - _OVERLAP)[owners] / counts[owners]
    starts = np.round(own.rows * strides).astype(np.int64)
    stops = np.round((own.rows + 1) * strides).astype(np.int64) + _OVERLAP
    entries = Bags.of_ranges(documents.offsets[owners] + starts, stops - starts)
    return Bags(documents.rows[entries.rows], entries.offsets), owners.astype(np.int32)


def _note_lost_documents(parent: MappedModel, table: RecordTable, callbacks: Callbacks) -> None:
    assert parent.documents
    before = parent.documents.info.count
    if lost := before - np.count_nonzero(parent.documents.records.rows(table.ids) >= 0):
        callbacks.note(
            f"{lost:,} of the {before:,} documents of {parent.ref} are not in `dataset`, so this version does not "
            "hold them. To add documents, give the old ones too."
        )
