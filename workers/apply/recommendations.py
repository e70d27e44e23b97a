"""Recommendations for each session of a table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from app.readers.sessions import Sessions
from app.readers.source import Report
from app.specs.assessment import ApplySpec
from nearword.arrays import Flags, Ints, batches, rounded
from nearword.bags import Bags
from nearword.models.model import MappedModel
from nearword.models.queries.neighbors import allowed_rows
from nearword.models.queries.requests import DEFAULT_K
from nearword.models.records import FieldReader
from workers.apply.csv_output import Column, CsvOutput
from workers.training.callbacks import Callbacks
from workers.training.corpus.sessions import open_log, trained_columns
from workers.training.inputs import Inputs

_HITS_AT_ONCE = 20_000
_READING_SHARE = 0.1


def write(spec: ApplySpec, model: MappedModel, inputs: Inputs, callbacks: Callbacks, output: CsvOutput) -> None:
    """Write k rows for each session, in the order in which the sessions first appear."""
    named = {"session": spec.session_column, "item": spec.item_column, "time": spec.time_column}
    columns = replace(trained_columns(model), **{role: name for role, name in named.items() if name is not None})
    space = model.space()
    allowed = allowed_rows(space, None, None, where=spec.where)
    FieldReader(space.records, spec.fields).of(np.empty(0, np.int64))  # a wrong name need not wait for the table
    report = Report()
    done = 0
    with open_log(inputs.source(spec.dataset), columns, space.info.tokenizer, inputs, report, keeps_names=True) as log:
        header = [columns.session, "rank", columns.item, "score", "popular"]
        header += [f"fields.{name}" if name in header else name for name in dict.fromkeys(spec.fields)]
        output.write_header(header)
        rows = space.vocabulary.rows(log.items)
        for sessions in log.parts():
            report.drop("events of items that the model lacks", np.count_nonzero(rows[sessions.events.rows] < 0))
            for share, hits in _hits(spec, model, sessions, rows, allowed):
                output.write(output.lines(hits))
                events = done + share * len(sessions.events.rows)
                callbacks.progress("scoring", _READING_SHARE + (1 - _READING_SHARE) * events / report.rows)
            done += len(sessions.events.rows)
    callbacks.report(read=report.summary())


def _hits(
    spec: ApplySpec, model: MappedModel, sessions: Sessions, rows: Ints, allowed: Flags | None
) -> Iterator[tuple[float, list[Column]]]:
    """Yield the columns for some sessions at a time, with the share of the sessions that is then done."""
    space = model.space()
    k = spec.k or DEFAULT_K
    events = Bags(rows[sessions.events.rows], sessions.events.offsets)
    histories = events.where(events.rows >= 0)
    for part in batches(histories.size, _HITS_AT_ONCE // k):
        own = histories.take(part)
        found = model.recommender.recommend(own, k, allowed)
        owners, ranks = np.nonzero(found.rows >= 0)
        hits = found.rows[owners, ranks]
        names = sessions.names[part]
        reader = FieldReader(space.records, spec.fields)
        fields = reader.of(hits)
        columns = [
            [names[owner] for owner in owners.tolist()],
            ranks + 1,
            space.vocabulary.words(hits),
            rounded(found.scores[owners, ranks], 6),
            own.lengths[owners] == 0,
            *([_as_text(values[name]) for values in fields] for name in reader.names),
        ]
        yield part.stop / histories.size, columns


def _as_text(value: Any) -> str | None:
    if isinstance(value, list):
        return "|".join(value)
    return None if value is None else str(value)
