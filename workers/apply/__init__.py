"""Applying a model to a whole table, a part at a time. The result is a CSV file."""

from pathlib import Path

from app.specs.assessment import Addition, ApplySpec
from nearword.errors import BadInput
from nearword.models.model import MappedModel
from workers.apply import recommendations, texts
from workers.apply.csv_output import csv_output
from workers.training.callbacks import Callbacks
from workers.training.inputs import Inputs

_OWN_FIELDS: dict[Addition, set[str]] = {
    "recommendations": {"session_column", "item_column", "time_column", "k", "where", "fields"},
    "labels": {"text_column", "language", "k", "threshold", "precision"},
    "vectors": {"text_column", "language"},
}


def apply(spec: ApplySpec, model: MappedModel, inputs: Inputs, callbacks: Callbacks, path: Path) -> None:
    addition = spec.add or _usual_addition(model)
    for name in sorted(set.union(*_OWN_FIELDS.values()) - _OWN_FIELDS[addition]):
        if getattr(spec, name) not in (None, []):
            raise BadInput(f"`{name}` has no effect when {model.ref} adds {addition}. Leave it out, or set `add`.")
    callbacks.progress("reading", 0)
    write = {"recommendations": recommendations.write, "labels": texts.write_labels, "vectors": texts.write_vectors}
    with csv_output(path, spec.verbatim) as output:
        write[addition](spec, model, inputs, callbacks, output)
    callbacks.report(added=addition, rows=output.rows)
    if output.guarded:
        callbacks.note(
            f"{output.guarded:,} cell(s) that a spreadsheet would run got a ' before them. `verbatim` leaves that out."
        )


def _usual_addition(model: MappedModel) -> Addition:
    if model.head_config.labels:
        return "labels"
    return "recommendations" if model.spaces[0].holds_items else "vectors"
