"""Applying a model to a whole table: recommendations for each of its sessions, as CSV."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from app.readers.sessions import Sessions
from app.readers.source import Report
from app.specs.assessment import ApplySpec
from nearword.arrays import Flags, Ints, batches, rounded
from nearword.bags import Bags
from nearword.formats.vector_files import as_cell
from nearword.models.model import MappedModel
from nearword.models.queries.neighbors import allowed_rows
from nearword.models.records import FieldReader
from workers.training.callbacks import Callbacks
from workers.training.corpus.sessions import open_log, trained_columns
from workers.training.inputs import Inputs

_HITS_AT_ONCE = 20_000
_READING_SHARE = 0.1


def apply(spec: ApplySpec, model: MappedModel, inputs: Inputs, callbacks: Callbacks, path: Path) -> None:
    """Write k rows for each session, in the order in which the sessions first appear."""
    named = {"session": spec.session_column, "item": spec.item_column, "time": spec.time_column}
    columns = replace(trained_columns(model), **{role: name for role, name in named.items() if name is not None})
    space = model.space()
    allowed = allowed_rows(space, None, None, where=spec.where)
    FieldReader(space.records, spec.fields).of(np.empty(0, np.int64))  # a wrong name need not wait for the table
    callbacks.progress("reading", 0)
    report = Report()
    done = 0
    written = 0
    source = inputs.source(spec.dataset)
    with (
        open_log(source, columns, space.info.tokenizer, inputs, report, keeps_names=True) as log,
        path.open("w", encoding="utf-8-sig", newline="") as file,  # the byte-order mark makes Excel read UTF-8
    ):
        writer = csv.writer(file)
        header = [columns.session, "rank", columns.item, "score", "popular"]
        header += [f"fields.{name}" if name in header else name for name in dict.fromkeys(spec.fields)]
        writer.writerow(_cells(header, spec.verbatim))
        rows = space.vocabulary.rows(log.items)
        for sessions in log.parts():
            report.drop("events of items that the model lacks", np.count_nonzero(rows[sessions.events.rows] < 0))
            for share, lines in _lines(spec, model, sessions, rows, allowed):
                writer.writerows(lines)
                written += len(lines)
                events = done + share * len(sessions.events.rows)
                callbacks.progress("scoring", _READING_SHARE + (1 - _READING_SHARE) * events / report.rows)
            done += len(sessions.events.rows)
    callbacks.report(rows=written, read=report.summary())


def _lines(
    spec: ApplySpec, model: MappedModel, sessions: Sessions, rows: Ints, allowed: Flags | None
) -> Iterator[tuple[float, list[tuple[Any, ...]]]]:
    """Yield the lines of some sessions at a time, with the share of the sessions that is then done."""
    space = model.space()
    events = Bags(rows[sessions.events.rows], sessions.events.offsets)
    histories = events.where(events.rows >= 0)
    for part in batches(histories.size, _HITS_AT_ONCE // spec.k):
        own = histories.take(part)
        found = model.recommender.recommend(own, spec.k, allowed)
        owners, ranks = np.nonzero(found.rows >= 0)
        hits = found.rows[owners, ranks]
        names = _cells(sessions.names[part], spec.verbatim)
        reader = FieldReader(space.records, spec.fields)
        fields = reader.of(hits)
        columns: list[list[Any]] = [
            [names[owner] for owner in owners.tolist()],
            (ranks + 1).tolist(),
            _cells(space.vocabulary.words(hits), spec.verbatim),
            rounded(found.scores[owners, ranks], 6).tolist(),
            np.where(own.lengths[owners] > 0, "false", "true").tolist(),
            *(_cells([values[name] for values in fields], spec.verbatim) for name in reader.names),
        ]
        yield part.stop / histories.size, list(zip(*columns, strict=True))


def _cells(values: list[Any], verbatim: bool) -> list[Any]:
    joined = ["|".join(value) if isinstance(value, list) else value for value in values]
    return joined if verbatim else [as_cell(value) if isinstance(value, str) else value for value in joined]
