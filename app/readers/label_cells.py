"""The labels that a table's cells stand for: names, lists, objects, multi-hot lists or one-hot columns."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sized
from contextlib import suppress
from itertools import compress, pairwise
from typing import Any

from app.readers import fasttext_lines
from app.readers.separators import DECIMAL_COMMA
from app.readers.table import LIST_SEPARATOR, NULL_CELL, Row, Table, is_number, list_items, parse_number, storable
from nearword.errors import quoted

# None for a row that is not labelled. An empty tuple says that no label applies.
Labels = tuple[str, ...] | None
CellReader = Callable[[Row], Labels]

_FLAG_WORDS = dict.fromkeys(
    ["true", "t", "yes", "y", "x", "✓", "✔", "ja", "wahr", "oui", "vrai", "sí", "verdadero"], True
) | dict.fromkeys(["", "false", "f", "no", "n", "nein", "falsch", "non", "faux", "falso"], False)
_BRACKETED = re.compile(r"\[(.*)\]|\((.*)\)|\{(.*)\}", re.DOTALL)
_ANGLED = re.compile(r"(?:<[^<>]+>)++")  # Stack Overflow's tags
_ARRAY = re.compile(r"(?:array|tensor)\((\[[^\]]*+\])[^\[]*\)")
_NUMPY_SCALAR = re.compile(r"np\.\w{1,12}\(('[^']*+'|[^()]*+)\)")
_BETWEEN_NUMBERS = re.compile(r"[\s,;|]+")
_OBJECTS = re.compile(r"""\[?\s*\{\s*["'][^"']*["']\s*:""")
_NAMING_KEYS = ("name", "label")
_LONGEST_OBJECT = 1 << 20


class UnclearLabels(ValueError):
    """Says what a cell holds that cannot be labels."""


def cell_reader(table: Table, positions: list[int]) -> CellReader:
    """Choose how to read the label cells, from the first rows."""
    read = _reader(table, positions, [_plain(value) for at in positions for value in table.values(at)])
    return lambda cells: read(list(map(_plain, cells)))


def _plain(cell: str) -> str:
    """Undo how NumPy and PyTorch print their values, and how databases print a missing one."""
    cell = cell.strip()
    if cell == NULL_CELL:
        return ""
    if "(" not in cell:
        return cell
    return _NUMPY_SCALAR.sub(r"\1", array[1] if (array := _ARRAY.fullmatch(cell)) else cell)


def _reader(table: Table, positions: list[int], values: list[str]) -> CellReader:
    if len(positions) > 1:
        names = [table.columns[at] for at in positions]
        # No text has the same label twice, so such values are flags, even in words that we do not know.
        repeat = len(set(values)) <= 2 and _is_most(
            sum(_has_repeats(row, positions) for row in table.sample) * 3, table.sample
        )
        if repeat or _is_most(sum(is_flag(value) or is_number(value) for value in values), values):
            return lambda cells: _flagged(names, cells) if any(map(str.strip, cells)) else None
        return lambda cells: tuple(label for cell in cells for label in _listed(cell) or ()) or None
    vectors = list(map(_number_list, values))
    if length := _multi_hot_length(values, vectors):
        names = [f"label_{at}" for at in range(length)]
        return lambda cells: _flagged(names, _number_list(cells[0]) or cells) if cells[0].strip() else None
    if values and _are_ranges(values, vectors):
        return lambda cells: (cells[0],) if cells[0].strip() else None
    if all(map(_ANGLED.fullmatch, values)) and any("><" in value for value in values):
        return lambda cells: tuple(re.findall("[^<>]+", cells[0])) or None
    if all(map(_BRACKETED.fullmatch, values)) and any("," in value for value in values):
        return lambda cells: _listed(cells[0], is_bracketed=True)
    return lambda cells: _listed(cells[0])


def _has_repeats(row: Row, positions: list[int]) -> bool:
    filled = [row[at] for at in positions if at < len(row) and row[at].strip()]
    return len(set(filled)) < len(filled)


def _is_most(count: int, values: Sized) -> bool:
    return 2 * count > len(values)


def _multi_hot_length(cells: list[str], lists: list[list[str]]) -> int:
    """Find the length of the lists, if they have a place for each label. A few bad ones are then refused by row."""
    if all(map(DECIMAL_COMMA.fullmatch, cells)):
        return 0
    lengths = Counter(len(items) for items in lists if items)
    length, count = lengths.most_common(1)[0] if lengths else (0, 0)
    are_flags = sum(all(0 <= (parse_number(item) or 0) <= 1 for item in items) for items in lists if items)
    repeat = any(len(set(items)) < len(items) for items in lists)  # which ids never do
    # Lists of the ids 0 and 1 could only be [0, 1] or [1, 0], beside [0] and [1].
    is_even = count == len(lists) or (length > 2 and _is_most(count, lists))
    return length if is_even and (repeat or _is_most(are_flags, lists)) else 0


def _flag(cell: str) -> bool | None:
    number = parse_number(cell)
    return _FLAG_WORDS.get(cell.strip().lower()) if number is None else {0.0: False, 1.0: True}.get(number)


def is_flag(cell: str) -> bool:
    return _flag(cell) is not None


def _flagged(names: list[str], flags: list[str]) -> tuple[str, ...]:
    """List the names whose flags are set."""
    if len(flags) != len(names):
        shown = quoted(" ".join(flags).replace(LIST_SEPARATOR, " "))
        raise UnclearLabels(f"{shown}, where the others have a multi-hot list of {len(names)} flags")
    for flag in flags:
        if not is_flag(flag):
            raise UnclearLabels(f"{quoted(flag)} where a label's flag should be 0 or 1")
    return tuple(compress(names, map(_flag, flags)))


def _number_list(cell: str) -> list[str]:
    """Parse the items of a list of numbers or truth values, however it is spelt. Empty for anything else."""
    cell = cell.strip()
    bracketed = _BRACKETED.fullmatch(cell)
    items = _BETWEEN_NUMBERS.split(cell[1:-1].strip() if bracketed else cell)
    are_numbers = all(item.lower() in ("true", "false") or is_number(item) for item in items)
    return items if are_numbers and len(items) > 1 else []


def _are_ranges(cells: list[str], lists: list[list[str]]) -> bool:
    """Whether cells such as [0, 10] and [10, 20] each name one range. Pairs of ids would overlap."""
    if any(len(items) != 2 for items in lists) or not all(map(_BRACKETED.fullmatch, cells)):
        return False
    ranges = sorted({(parse_number(low) or 0, parse_number(high) or 0) for low, high in lists})
    return all(low < high for low, high in ranges) and all(one[1] <= other[0] for one, other in pairwise(ranges))


def _listed(cell: str, is_bracketed: bool = False) -> Labels:
    cell = cell.strip()
    if _OBJECTS.match(cell):
        return tuple(label for part in cell.split(LIST_SEPARATOR) for label in _from_objects(part))
    if cell.startswith(fasttext_lines.PREFIX):
        return tuple(filter(None, (name.strip(" ,;|") for name in cell.split(fasttext_lines.PREFIX)))) or None
    items = list_items(cell)
    if is_bracketed and items == [cell] and _BRACKETED.fullmatch(cell):  # a tuple, a set, or a database's array
        items = list_items(f"[{cell[1:-1]}]")
        items = [item.strip(' "') for item in cell[1:-1].split(",")] if items == [f"[{cell[1:-1]}]"] else items
    return tuple(filter(str.strip, items)) or None


def _parsed(cell: str) -> Any:
    """Read an object as JSON or as Python prints it."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with (
        suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
        warnings.catch_warnings(action="ignore"),
    ):
        return ast.literal_eval(cell[:_LONGEST_OBJECT])
    return None


def _from_objects(cell: str) -> list[str]:
    """Read {"rude": 1, "spam": 0} as flags, and {"id": 7, "name": "rude"} by its name."""
    parsed = _parsed(cell)
    labels: list[str] = []
    for fields in parsed if isinstance(parsed, list) else [parsed]:
        if not isinstance(fields, dict):
            raise UnclearLabels(f"{quoted(cell)}, which is not a whole object")
        values = {str(key): "" if value is None else str(value) for key, value in fields.items()}
        names = [values[key] for key in _NAMING_KEYS if key in values]
        has_scores = any(0 < (parse_number(value) or 0) < 1 for value in values.values())
        if len(names) == 1 and not has_scores:
            labels += names
        elif all(map(is_flag, values.values())):
            labels += _flagged(list(values), list(values.values()))
        else:
            raise UnclearLabels(f"{quoted(cell)}, an object that is neither flags of 0 or 1 nor a label with its name")
    return list(map(storable, labels))
