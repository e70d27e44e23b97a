"""A table of any format: named columns, and cells as text."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from nearword.errors import BadInput, quoted

Row = list[str]
NumberedRow = tuple[int, Row]
Select = Callable[[Sequence[int]], Iterator[NumberedRow]]


SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 4 << 20
LIST_SEPARATOR = "\x1f"  # between the items of a list in one cell; tokenizers take it for a space
NULL_CELL = r"\N"  # as MySQL, PostgreSQL and Hive export a missing value
_LIST_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[0-9]++(?:\.[0-9]*+)?""")
_SPELT_LIST = re.compile(rf"\[\s*+(?:(?:{_LIST_ITEM.pattern})[\s,]*+)*+\]")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def storable(text: str) -> str:
    """Replace any half of a character, which JSON or an archive can spell but no encoding can store."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def first_few[Item](items: Iterator[Item], size_of: Callable[[Item], int], count: int = SAMPLE_LINES) -> list[Item]:
    """Take a sample from the front, of fewer items if they are large."""
    sample = []
    size = 0
    for item in islice(items, count):
        sample.append(item)
        size += size_of(item)
        if size > SAMPLE_CHARACTERS:
            break
    return sample


def row_size(numbered: NumberedRow) -> int:
    return sum(map(len, numbered[1])) + 10 * len(numbered[1])


def column_key(name: str) -> str:
    """Give the key by which names match, whatever their case and spacing."""
    return re.sub(r"[\s_\-\ufeff]+", "", name).casefold()


def parse_number(cell: str) -> float | None:
    """Parse a number with a decimal point or a decimal comma."""
    cell = cell.strip().replace("\N{MINUS SIGN}", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


@dataclass
class Table:
    name: str
    columns: list[str]  # a nested key is a column such as review.text
    sample: list[Row]
    select: Select  # the rows, cut down to these columns; may be called once
    objects: list[str] = field(default_factory=list)  # keys that hold others; their positions follow the columns'
    in_archive: bool = False

    def find(self, names: Collection[str]) -> list[int]:
        return _matching(self.columns, names)

    def find_nested(self, names: Collection[str]) -> list[int]:
        """Find the nested columns whose own key is one of the names."""
        return _matching([column.rpartition(".")[2] if "." in column else "" for column in self.columns], names)

    def find_objects(self, names: Collection[str]) -> list[int]:
        """Find positions that select whole objects, as JSON."""
        return [len(self.columns) + at for at in _matching(self.objects, names)]

    def position(self, name: str, option: str) -> int:
        exact = [at for at, column in enumerate(self.columns) if column == name]
        by_place = [at for at in range(len(self.columns)) if str(at + 1) == name]
        by_longer_path = [at for at, column in enumerate(self.columns) if name.endswith(f".{column}")]  # from the top
        found = exact or self.find([name]) or self.find_nested([name]) or by_place or by_longer_path
        if len(found) != 1:
            raise self.unclear(f"has {'several columns' if found else 'no column'} {quoted(name)}", option)
        return found[0]

    def unclear(self, problem: str, option: str, how_many: str = "one") -> BadInput:
        listed = ", ".join(map(quoted, self.columns[:50]))
        remedy = f"Set `{option}` to {how_many} of its columns: {listed}."
        if len(set(self.columns)) < len(self.columns):
            remedy += " Name those that share a name by their places: 1, 2 and so on."
        if len(self.columns) == 1:
            remedy += " If it has more, upload it with `delimiter` set to what separates them."
        if self.in_archive:
            remedy += " To read just one file of the archive, upload it with `member` set to that file's name."
        return BadInput(f"{quoted(self.name)} {problem}. {remedy}", "unclear_column", columns=self.columns[:1000])

    def lines(self) -> Iterator[str]:
        """Yield each row as a line, with tabs between its cells."""
        return ("\t".join(cells).replace("\n", " ") for _, cells in self.select(range(len(self.columns))))

    def values(self, column: int) -> list[str]:
        """Give the column's first cells, less the empty ones."""
        return [row[column] for row in self.sample if column < len(row) and row[column].strip()]

    def has_words(self, column: int) -> bool:
        """Whether the column's first cells hold anything but numbers."""
        return not all(map(is_number, self.values(column)))


def _matching(columns: list[str], names: Collection[str]) -> list[int]:
    keys = set(map(column_key, names))
    return [at for at, column in enumerate(columns) if column_key(column) in keys]


def _unquoted(item: str) -> str:
    text: str = json.loads(item) if item[0] == '"' else ast.literal_eval(item) if item[0] == "'" else item
    return storable(text)


def list_items(cell: str) -> list[str]:
    """Give a list's items, or the cell alone. In a CSV, a list is spelt as JSON, Python or NumPy prints it."""
    if cell.lstrip().startswith("[") and _SPELT_LIST.fullmatch(cell.strip()):
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return list(map(_unquoted, _LIST_ITEM.findall(cell)))
    return cell.split(LIST_SEPARATOR)
