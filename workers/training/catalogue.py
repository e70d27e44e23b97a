"""The fields of a model's items: those of `items_dataset`, and those that its parent has."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from app.readers.field_types import Column
from app.readers.record_tables import read_item_table
from app.readers.source import Report
from app.specs.base import ItemFields
from nearword.errors import BadInput, quoted
from nearword.models.files import Files
from nearword.models.items.titles import plain_title
from nearword.models.manifest import ItemsInfo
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
    def of_space(cls, space: Space | None) -> "Catalogue | None":
        if not (space and space.records and (info := space.info.items)):
            return None
        rows = np.arange(info.count)
        columns = {
            name: Column(kind, [own[name] for own in space.records.fields(rows, [name])])
            for name, kind in info.fields.items()
        }
        return cls(space.vocabulary.words(range(info.count)), columns, info.id_column, info.title_column, [])

    def take(self, ids: list[str]) -> "Catalogue":
        """Give the rows of some ids. Those that it lacks have no values."""
        rows = dict(zip(self.ids, range(len(self.ids)), strict=True))
        chosen = list(map(rows.get, ids))
        columns = {
            name: Column(kind, [None if row is None else values[row] for row in chosen])
            for name, (kind, values) in self.columns.items()
        }
        return Catalogue(ids, columns, self.id_column, self.title_column, self.text_columns)

    def over(self, earlier: "Catalogue") -> "Catalogue":
        """Add the items that only an earlier catalogue has, with its values in the columns that are still the same."""
        known = set(self.ids)
        added = earlier.take([id for id in earlier.ids if id not in known])
        columns = {}
        for name, (kind, values) in self.columns.items():
            is_same = name in added.columns and added.columns[name].type == kind
            columns[name] = Column(kind, values + (added.columns[name].values if is_same else [None] * len(added.ids)))
        return Catalogue(self.ids + added.ids, columns, self.id_column, self.title_column, self.text_columns)

    def draft(self, inputs: Inputs) -> RecordsDraft:
        """Make the records of a space that has just these items, in this order."""
        with inputs.scratch() as folder:
            info = write_records(self.ids, self.id_column, self.columns.items(), folder)
            if self.title_column:
                titles = [plain_title(str(title or "")) for title in self.columns[self.title_column].values]
                sharing = Counter(titles)
                Vocabulary.write(folder / "titles", titles, np.array([sharing[title] for title in titles]))
            return RecordsDraft(ItemsInfo(**info.model_dump(), title_column=self.title_column), Files.of_folder(folder))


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
    columns = dict(table.fields())
    catalogue = Catalogue(table.ids, columns, table.id_column, table.title_column(), table.text_columns)
    if set(table.ids).isdisjoint(items) and not earlier:
        raise BadInput(
            f"No item of the events, such as {quoted(items[0])}, is among the ids of {quoted(source.name)}, such as "
            f"{quoted(table.ids[0])}. Set `id_column` to the column that has them.",
            "no_coverage",
        )
    catalogue = catalogue.over(earlier) if earlier else catalogue
    known = set(catalogue.ids)
    if lacking := [item for item in items if item not in known]:
        callbacks.note(
            f"`items_dataset` has no row for {len(lacking):,} of the {len(items):,} items, such as "
            f"{quoted(lacking[0])}. They have no fields, so `where` never chooses them by a value."
        )
    callbacks.report(read_items=report.summary(), id_column=table.id_column)
    return catalogue
