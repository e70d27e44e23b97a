"""A table whose rows are things with ids and fields, such as documents. Plain text is a table of one field."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import NamedTuple

from app import limits
from app.readers.containers import File
from app.readers.decoding import lines
from app.readers.documents import TEXT_NAMES
from app.readers.field_types import SPELT_DATE, Column, as_text, typed
from app.readers.headers import rough_words
from app.readers.recognition import readable_files, refuse_vectors
from app.readers.source import Format, Report, Source
from app.readers.table import SAMPLE_LINES, NumberedRow, Table, column_key, list_items
from app.readers.tables import read_table_parts
from nearword.errors import BadInput, TooLarge, quoted
from nearword.limits import FIELDS
from nearword.text.rules import ITEM_IDS
from nearword.text.terms import is_code

ID_NAMES = ("id", "_id", "doc_id", "document_id", "corpus_id")
TITLE_NAMES = ("title", "name", "subject", "headline", "heading", "question", "product_name")
# People search for these, whether they are the id or not, and even if they are all digits.
_CODE_NAMES = (
    "sku",
    "part",
    "part_number",
    "part_no",
    "mpn",
    "ean",
    "upc",
    "gtin",
    "isbn",
    "asin",
    "stock_code",
    "code",
)
_LIKELY_ID = re.compile(r"(?i:(^|[\W_])(id|uid|uuid|guid|key|slug|docno|pmid|pid))$|[a-z]I[dD]$")
_LIKELY_CODE = re.compile(r"(?i)(number|nummer|code|[\W_](no|nr|num))\.?$")
_VERSION = re.compile(r"(?i)(version|^ver|release|section|clause)$")  # where 1.10 is not 1.1
_NEARLY_DISTINCT = 0.7
_NEARLY_ALL = 0.9
_WHOLE_NUMBER = re.compile(r"\d*(\.0)?")
# Amounts, addresses, dates, booleans and checksums.
_NOT_TEXT = re.compile(
    r"[\d\s.,%$€£¥₹()+-]+|[-+.\d]+[eE][-+]?\d+|(https?://|www\.)\S+|"
    r"\d{4}-\d\d-\d\d\S*( \S+)?|(?i:true|false)|[0-9a-fA-F-]{32,}"
)
_CHECKED_BYTES = 20 << 20  # between looks at the memory
_BYTES_PER_CELL = 30


@dataclass
class RecordTable:
    ids: list[str]
    id_column: str | None
    cells: dict[str, list[str]]  # by column, the ids' included
    text_columns: list[str]
    notes: list[str]

    def texts(self, rows: slice) -> list[str]:
        return list(map(" ".join, zip(*(self.cells[name][rows] for name in self.text_columns), strict=True)))

    def field(self, name: str) -> Column:
        cells = self.cells[name]
        return as_text(cells) if _VERSION.search(name) else typed(cells, _is_prose(name, _sample(cells)))

    def fields(self) -> Iterator[tuple[str, Column]]:
        """Yield every column but the ids', with its name."""
        return ((name, self.field(name)) for name in self.cells if name != self.id_column)

    def title_column(self) -> str | None:
        """Choose the column that is named as a title or a name or, failing that, the first that is prose."""
        candidates = [name for name in self.text_columns if len(set(self.cells[name])) > len(self.ids) / 2]
        named = [name for ending in ("title", "name") for name in candidates if column_key(name).endswith(ending)]
        prose = (name for name in self.text_columns if _is_prose(name, _sample(self.cells[name])))
        return next(chain(named, prose), None)


class _Rows:
    """The rows of any number of tables, by column."""

    def __init__(self, report: Report, check_memory: Callable[[int], None]) -> None:
        self.cells: dict[str, list[str]] = {}
        self.default_ids: list[str] = []
        self.places: list[tuple[str, int]] = []  # each row's file and line, for messages
        self.notes: list[str] = []
        self.text_files = 0
        self._report = report
        self._check_memory = check_memory
        self._number = 0
        self._bytes = 0
        self._checked_bytes = 0

    def add_file(self, file: File, format: Format, named: list[str]) -> None:
        if format != "text" or named:
            for table in read_table_parts(file, format, [*ID_NAMES, *TEXT_NAMES, *named]):
                self._add(file.name, distinct_names(table.columns), table.select(range(len(table.columns))))
            return
        if not file.source.format:
            refuse_vectors(file)
        self.text_files += 1
        self._add(file.name, ["text"], plain_rows(file), counts_empty_rows=file.source.document == "line")
        if file.source.document == "file" and self.places and self.places[-1][0] == file.name:
            self.default_ids[-1] = file.name.removeprefix("./")

    def _add(self, name: str, columns: list[str], rows: Iterator[NumberedRow], counts_empty_rows: bool = False) -> None:
        if len(self.cells.keys() | columns) > FIELDS:
            raise TooLarge(f"{quoted(name)} has more than {FIELDS:,} columns. Keep those that you need.")
        for column in columns:
            if column not in self.cells:
                self._count_bytes(_BYTES_PER_CELL * len(self.places))
                self.cells[column] = [""] * len(self.places)
        lists = [self.cells[column] for column in columns]
        for line, row in rows:
            cells = list(map(str.strip, row))
            self._number += any(cells) or counts_empty_rows
            if not any(cells):
                self._report.drop("empty rows")
                continue
            for own, cell in zip(lists, cells, strict=True):
                own.append(cell)
            self.default_ids.append(str(self._number))
            self.places.append((name, line))
            self._count_bytes(sum(map(len, cells)) + _BYTES_PER_CELL * len(self.cells))
        for own in self.cells.values():
            own += [""] * (len(self.places) - len(own))

    def drop_idle(self, id_name: str) -> None:
        """Leave out the rows that can describe no item: those with no id, and exact copies of earlier ones."""
        ids = self.cells[id_name]
        firsts: dict[str, int] = {}
        kept = []
        for row, id in enumerate(ids):
            first = firsts.setdefault(id, row)
            is_copy = first != row and all(own[row] == own[first] for own in self.cells.values())
            kept.append(bool(id) and not is_copy)
            self._report.drop("copies of earlier rows" if id else "rows with no id", not kept[-1])
        if any(kept):
            self.cells = {name: list(compress(own, kept)) for name, own in self.cells.items()}
            self.places = list(compress(self.places, kept))

    def _count_bytes(self, more: int) -> None:
        self._bytes += more
        if self._bytes > self._checked_bytes + _CHECKED_BYTES:
            self._check_memory(self._bytes)
            self._checked_bytes = self._bytes


class ColumnChoice(NamedTuple):
    id: str | None = None
    text: Sequence[str] = ()


def read_records(
    source: Source, named: ColumnChoice, usual: ColumnChoice, report: Report, check_memory: Callable[[int], None]
) -> RecordTable:
    """Read every row. `usual` columns stand in for those not `named`, if the table has them.

    `check_memory` is told now and then how many bytes the rows take.
    """
    rows, whole = _read_rows(source, [*named.text, *filter(None, [named.id])], report, check_memory)
    id_column = named.id or (usual.id if usual.id and whole.find([usual.id]) else None)
    text_columns = named.text or (usual.text if all(whole.find([name]) for name in usual.text) else ())
    id_name = whole.columns[whole.position(id_column, "id_column")] if id_column else _obvious_id(whole, rows)
    chosen = [whole.columns[whole.position(name, "text_column")] for name in text_columns]
    report.text_columns = list(dict.fromkeys(chosen)) or _obvious_texts(whole, rows, id_name)
    ids = _as_ids(rows.cells[id_name]) if id_name else rows.default_ids
    _check_ids(ids, id_name, rows.places)
    if rows.text_files > 1 and source.document != "file":
        rows.cells.setdefault("file", [name.removeprefix("./") for name, _ in rows.places])
        rows.notes.append(f"Each {source.document} is a document. For one a file, upload with `document` set to file.")
    return RecordTable(ids, id_name, rows.cells, report.text_columns, rows.notes)


def read_item_table(
    source: Source, id_column: str | None, usual_names: list[str], report: Report, check_memory: Callable[[int], None]
) -> RecordTable:
    """Read a table of items, whose ids are spelt as those of events are. It need not have any text.

    Without `id_column`, the ids are under the first of the `usual_names` that it has, or else in the obvious column.
    """
    rows, whole = _read_rows(source, [id_column] if id_column else usual_names, report, check_memory)
    name = id_column or next((name for name in usual_names if whole.find([name])), None) or _obvious_id(whole, rows)
    if not name:
        raise whole.unclear("has no obvious column of ids", "id_column")
    id_name = whole.columns[whole.position(name, "id_column")]
    rows.drop_idle(id_name)
    ids = list(map(ITEM_IDS.normalize, rows.cells[id_name]))
    _check_ids(ids, id_name, rows.places)
    return RecordTable(ids, id_name, rows.cells, _wordy_columns(whole, rows, id_name), [])


def _read_rows(
    source: Source, names: list[str], report: Report, check_memory: Callable[[int], None]
) -> tuple[_Rows, Table]:
    """Read every file. The table is only for finding columns by name."""
    rows = _Rows(report, check_memory)
    for file, format in readable_files(source, report):
        rows.add_file(file, format, names)
    if not rows.places:
        raise BadInput(f"{quoted(source.name)} has no rows. Upload a table, or text with a document a line.", "no_text")
    for name in [name for name, cells in rows.cells.items() if name.strip("()").isdigit() and not any(cells)]:
        del rows.cells[name]  # a spreadsheet's margin
    report.rows = len(rows.places)
    return rows, Table(source.name, list(rows.cells), [], lambda _: iter(()))


def plain_rows(file: File) -> Iterator[NumberedRow]:
    """Yield a file's lines, its paragraphs, or the whole of it."""
    held: list[str] = []
    for number, line in enumerate(lines(file), 1):
        if file.source.document == "line":
            yield number, [line]
        elif line.strip() or file.source.document == "file":
            held.append(line)
        elif held:
            yield number - len(held), ["\n".join(held)]
            held = []
    if held:
        yield number + 1 - len(held), ["\n".join(held)]


def distinct_names(columns: list[str]) -> list[str]:
    """Name a column by its place if it has no name, or that of an earlier one."""
    return [
        name if name and name not in columns[:at] else f"{name} ({at + 1})".lstrip() for at, name in enumerate(columns)
    ]


def _sample(cells: list[str]) -> list[str]:
    """Take some distinct values, from all over a column."""
    distinct = list(filter(None, dict.fromkeys(cells)))
    return distinct[:: 1 + len(distinct) // SAMPLE_LINES]


def is_id_name(name: str) -> bool:
    return bool(_LIKELY_ID.search(name))


def _is_prose(name: str, values: list[str]) -> bool:
    if column_key(name) in map(column_key, (*TITLE_NAMES, *TEXT_NAMES)):
        return True
    items = [item for value in values for part in list_items(value) for item in part.split("|")]
    return sum(map(rough_words, items)) > 3 * len(items)


def _obvious_id(table: Table, rows: _Rows) -> str | None:
    """Choose the column that is named as an id or, failing that, one that may be and has no gap or repeat."""
    for name in ID_NAMES:
        if found := table.find([name]):
            return table.columns[found[0]]
    likely = [name for name in table.columns if is_id_name(name)]
    likely += [table.columns[at] for at in table.find(_CODE_NAMES)]
    first = table.columns[0]  # which is called 1 in a table with no header
    likely += [first] if first == "1" or _holds_codes(first, rows.cells[first]) else []
    for name in dict.fromkeys(likely) if len(table.columns) > 1 else ():
        cells = rows.cells[name]
        if all(len(cell.split()) == 1 for cell in cells) and len(set(cells)) == len(cells):
            return name
        if len(set(cells)) > _NEARLY_DISTINCT * len(cells) and all(len(cell.split()) < 2 for cell in cells):
            fault = "a gap" if "" in cells else f"{quoted(Counter(cells).most_common(1)[0][0])} more than once"
            rows.notes.append(f"{quoted(name)} has {fault}, so it does not give the ids.")
    return None


def _obvious_texts(table: Table, rows: _Rows, id_name: str | None) -> list[str]:
    """Choose every column that has words, and then those of codes."""
    if not (wordy := _wordy_columns(table, rows, id_name)):
        raise table.unclear("has no column of text", "text_column")
    codes = [table.columns[at] for at in table.find(_CODE_NAMES)]
    codes += [name for name, own in rows.cells.items() if not is_id_name(name) and _holds_codes(name, own)]
    return list(dict.fromkeys(wordy + codes))


def _wordy_columns(table: Table, rows: _Rows, id_name: str | None) -> list[str]:
    """List the columns that have words: titles first, then other prose, then brands and tags."""
    values = {name: _sample(cells) for name, cells in rows.cells.items()}
    wordy = [name for name in table.columns if name != id_name and not is_id_name(name) and _has_words(values[name])]
    titles = [table.columns[at] for at in table.find(TITLE_NAMES) or table.find_nested(TITLE_NAMES)]
    return sorted(sorted(wordy), key=lambda name: (name not in titles, not _is_prose(name, values[name])))


def _holds_codes(name: str, cells: list[str]) -> bool:
    """Tell part numbers from amounts: by the column's name, or since some have letters among their digits."""
    values = _sample(cells)
    if sum(" " not in value and any(map(str.isdigit, value)) for value in values) <= _NEARLY_ALL * len(values):
        return False
    return bool(_LIKELY_CODE.search(name) and all(map(is_code, values))) or any(map(_is_lettered_code, cells))


def _is_lettered_code(cell: str) -> bool:
    if not (any(map(str.isalpha, cell)) and is_code(cell)):
        return False
    return not (_NOT_TEXT.fullmatch(cell) or SPELT_DATE.fullmatch(cell))


def _has_words(values: list[str]) -> bool:
    firsts = [items[0] for value in values if (items := list_items(value))]
    return 2 * sum(not (_NOT_TEXT.fullmatch(item) or SPELT_DATE.fullmatch(item)) for item in firsts) > len(firsts)


def _as_ids(cells: list[str]) -> list[str]:
    """Undo the 101.0 that a data frame writes for 101."""
    return [cell.removesuffix(".0") for cell in cells] if all(map(_WHOLE_NUMBER.fullmatch, cells)) else cells


def _check_ids(ids: list[str], id_name: str | None, places: list[tuple[str, int]]) -> None:
    def where(row: int) -> str:
        return f"{quoted(places[row][0])}, line {places[row][1]:,}"

    remedy = "Give each row an id of its own, or set `id_column` to another column."
    if "" in ids:
        raise BadInput(f"{where(ids.index(''))}: the row has no {quoted(id_name or 'id')}. {remedy}", "missing_id")
    if len(longest := max(ids, key=len)) > limits.IMPORTED_WORD_CHARACTERS:
        raise BadInput(f"{where(ids.index(longest))}: the id has {len(longest):,} characters. {remedy}", "bad_id")
    if len(set(ids)) < len(ids):
        repeated = [id for id, count in Counter(ids).items() if count > 1]
        first = ids.index(repeated[0])
        raise BadInput(
            f"{where(ids.index(repeated[0], first + 1))}: the id {quoted(repeated[0])} is also that of {where(first)}. "
            f"{len(repeated):,} id(s) are repeated. {remedy}",
            "repeated_id",
            ids=repeated[:20],
        )
