"""The fields of a model's items: those of `items_dataset`, and those that its parent has."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.readers.field_types import Column, as_text, is_missing
from app.readers.record_tables import RecordTable, read_item_table
from app.readers.source import Report
from app.specs.base import ItemFields
from nearword.errors import BadInput, quoted
from nearword.models.files import Files
from nearword.models.items.titles import plain_title
from nearword.models.manifest import FieldType, ItemsInfo
from nearword.models.space import Space
from nearword.models.vocabulary import Vocabulary
from workers.machine import require_memory
from workers.training.callbacks import Callbacks
from workers.training.drafts import RecordsDraft
from workers.training.inputs import Inputs
from workers.training.record_files import write_records

_FURTHER_BYTES_PER_BYTE = 4


@dataclass
class Catalogue:
    ids: list[str]
    columns: dict[str, Column]
    id_column: str | None
    title_column: str | None
    text_columns: list[str]  # those that have words

    @classmethod
    def of_space(cls, space: Space | None) -> Catalogue | None:
        if not (space and space.records and (info := space.info.items)):
            return None
        rows = np.arange(info.count)
        columns = {
            name: Column(kind, [own[name] for own in space.records.fields(rows, [name])])
            for name, kind in info.fields.items()
        }
        return cls(space.vocabulary.words(range(info.count)), columns, info.id_column, info.title_column, [])

    def take(self, ids: list[str]) -> Catalogue:
        """Give the rows of some ids. Those that it lacks have no values."""
        rows = dict(zip(self.ids, range(len(self.ids)), strict=True))
        chosen = list(map(rows.get, ids))
        columns = {
            name: Column(kind, [None if row is None else values[row] for row in chosen])
            for name, (kind, values) in self.columns.items()
        }
        return Catalogue(ids, columns, self.id_column, self.title_column, self.text_columns)

    def updated(self, table: RecordTable) -> Catalogue:
        """Put a table's cells in place of the earlier values. Other items and other columns stay."""
        known = set(table.ids)
        kept = self.take(table.ids + [id for id in self.ids if id not in known])
        columns = kept.columns
        for name, new in table.fields():
            has_type = name in self.columns and any(value is not None for value in self.columns[name].values)
            earlier = columns[name] if has_type else Column(new.type, [None] * len(kept.ids))
            values = _as_type(earlier.type, new, table.cells[name], name)
            columns[name] = Column(earlier.type, values + earlier.values[len(values) :])
        title_column = self.title_column or table.title_column()
        return Catalogue(kept.ids, columns, table.id_column, title_column, self.text_columns + table.text_columns)

    def draft(self, inputs: Inputs) -> RecordsDraft:
        """Make the records of a space that has just these items, in this order."""
        with inputs.scratch() as folder:
            info = write_records(self.ids, self.id_column, self.columns.items(), folder)
            if self.title_column:
                titles = [plain_title(str(title or "")) for title in self.columns[self.title_column].values]
                sharing = Counter(titles)
                Vocabulary.write(folder / "titles", titles, np.array([sharing[title] for title in titles]))
            return RecordsDraft(ItemsInfo(**info.model_dump(), title_column=self.title_column), Files.of_folder(folder))


def _as_type(kind: FieldType, column: Column, cells: list[str], name: str) -> list[Any]:
    """Give a column's values the type that it had before. A few rows alone may look like another."""
    if column.type == kind:
        return column.values
    if kind in ("text", "list"):
        texts = as_text(cells).values
        return texts if kind == "text" else [text and list(map(str.strip, text.split("|"))) for text in texts]
    if stray := next((cell for cell in cells if not is_missing(cell)), None):
        raise BadInput(
            f"In `init_from`, {quoted(name)} is a {kind}, but `items_dataset` has cells such as {quoted(stray)} "
            "that do not all read as one. Correct them, or leave that column out.",
            "parent_mismatch",
        )
    return [None] * len(cells)


def load_catalogue(
    spec: ItemFields, item_column: str, items: list[str], parent: Space | None, inputs: Inputs, callbacks: Callbacks
) -> Catalogue | None:
    """Read the items' fields, and say how well their ids match the events' `items`."""
    earlier = Catalogue.of_space(parent)
    if not spec.items_dataset:
        return earlier

    def check_memory(size: int) -> None:
        what = f"Reading over {size:,} bytes of items"
        require_memory(_FURTHER_BYTES_PER_BYTE * size, what, "Keep only the columns that you need.")

    source = inputs.source(spec.items_dataset)
    usual = [earlier.id_column, item_column] if earlier and earlier.id_column else [item_column]
    table = read_item_table(source, spec.id_column, usual, report := Report(), check_memory)
    if set(table.ids).isdisjoint([*items, *(earlier.ids if earlier else ())]):
        problem = (
            f"No item of the events, such as {quoted(items[0])}, is among the ids of {quoted(source.name)}, such as "
            f"{quoted(table.ids[0])}."
        )
        if not earlier:
            raise BadInput(f"{problem} Set `id_column` to the column that has them.", "no_coverage")
        callbacks.note(f"{problem} All its rows were taken for new items. If they are not, set `id_column`.")
    catalogue = (earlier or Catalogue([], {}, None, None, [])).updated(table)
    known = set(catalogue.ids)
    if lacking := [item for item in items if item not in known]:
        callbacks.note(
            f"`items_dataset` has no row for {len(lacking):,} of the {len(items):,} items, such as "
            f"{quoted(lacking[0])}. They have no fields, so `where` never chooses them by a value."
        )
    callbacks.report(read_items=report.summary(), id_column=table.id_column, title_column=catalogue.title_column)
    return catalogue
