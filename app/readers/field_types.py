"""What a column of text cells holds: numbers, dates, booleans, lists or text."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from app.readers.table import LIST_SEPARATOR, NULL_CELL, list_items, parse_number
from app.readers.times import spelt_times
from nearword.models.manifest import FieldType
from nearword.models.records import as_number

# In a column of text these are text, as NA is for Namibia.
_MISSING = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "-", "–", "—", "#div/0!", "#value!", "#ref!", "#num!"}
_LONGEST_MISSING = max(map(len, _MISSING))
_CODE = re.compile(r"0\d+|\d{16,}|\+\d+|\d+[eE]\d+")  # as a number it would lose digits, or become another
_COMMA_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_POINT_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")
_EITHER_WAY = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_CURRENCY = re.compile(r"\s?([$€£¥₹])\s?")
_SPACED_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\s\d{3})+([.,]\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
# Not 1.2.10, which is likelier a version.
SPELT_DATE = re.compile(
    r"(\d{1,4}/\d\d?/\d{2,4}|\d\d?[-.]\d\d?[-.]\d{4}|\d\d?[ -][A-Za-z]{3,9},?[ -]\d{4}|[A-Za-z]{3,9} \d\d?,? \d{4})"
    r"(,? [\d:.]+( [AP]M| [-+]\d{4})?)?"
)
_LONGEST_LISTED = 60  # characters in an item between bars


class Column(NamedTuple):
    type: FieldType
    values: list[Any]  # None where one is missing


def is_missing(cell: str) -> bool:
    """Tell whether a cell has no value, in a column that is not text."""
    return len(cell) <= _LONGEST_MISSING and (cell in ("", NULL_CELL) or cell.lower() in _MISSING)


def typed(cells: list[str], is_prose: bool = False) -> Column:
    """Give a column the narrowest type that all its cells have. In prose, a bar separates no items."""
    distinct = [cell for cell in dict.fromkeys(cells) if cell and cell != NULL_CELL]
    filled = [cell for cell in distinct if not is_missing(cell)]
    readers: dict[FieldType, Callable[[list[str]], list[Any]]] = {
        "number": _numbers,
        "boolean": lambda own: [bool(as_number(cell, "boolean")) for cell in own],
        "time": _dates,
    }
    for kind, read in readers.items() if filled else ():
        with suppress(ValueError, OverflowError):
            return Column(kind, list(map(dict(zip(filled, read(filled), strict=True)).get, cells)))
    if not is_prose and (lists := _lists(distinct)):
        return Column("list", list(map(lists.get, cells)))
    return as_text(cells)


def as_text(cells: list[str]) -> Column:
    values = [cell.replace(LIST_SEPARATOR, "\n") if cell and cell != NULL_CELL else None for cell in cells]
    return Column("text", values)


def _numbers(cells: list[str]) -> list[int | float]:
    """Read numbers in one style. Where a mark could stand for either decimals or thousands, they are not read."""
    if not any(map(str.isdigit, cells[0][:20])):
        raise ValueError(cells[0])
    cells = [cell if cell.isascii() else unicodedata.normalize("NFKC", cell) for cell in cells]
    if len(set(_CURRENCY.findall("".join(cells)))) == 1:  # two currencies cannot be compared
        cells = [_CURRENCY.sub("", cell) for cell in cells]
    cells = [cell.replace(" ", "") if " " in cell and _SPACED_THOUSANDS.fullmatch(cell) else cell for cell in cells]
    with_comma = [cell for cell in cells if "," in cell]
    if with_comma and all(map(_EITHER_WAY.fullmatch, with_comma)) and not any("." in cell for cell in cells):
        raise ValueError(with_comma[0])
    with_point = [cell for cell in cells if "." in cell]
    # A program would write 1.2 beside 950, or else 950.000.
    has_spare_zero = len(with_point) < len(cells) and any(cell.endswith("0") for cell in with_point)
    if has_spare_zero and not with_comma and all(map(_POINT_THOUSANDS.fullmatch, with_point)):
        raise ValueError(with_point[0])
    if with_comma and all(map(_COMMA_THOUSANDS.fullmatch, with_comma)):
        cells = [cell.replace(",", "") for cell in cells]
    elif with_comma:
        cells = [cell.replace(".", "") if _POINT_THOUSANDS.fullmatch(cell) else cell for cell in cells]
    return list(map(_number, cells))


def _number(cell: str) -> int | float:
    number = parse_number(cell)
    if number is None or _CODE.fullmatch(cell):
        raise ValueError(cell)
    return int(number) if as_number(number, "number").is_integer() and abs(number) < 2**53 else number


def _dates(cells: list[str]) -> list[str]:
    """Spell dates in ISO 8601."""
    if all(map(_ISO_DATE.match, cells)):
        for cell in cells:
            as_number(cell, "time")
        return cells
    if not all(map(SPELT_DATE.fullmatch, cells)):
        raise ValueError(cells[0])
    return [moment.isoformat().removesuffix("+00:00").removesuffix("T00:00:00") for moment in spelt_times(cells)]


def _lists(cells: list[str]) -> dict[str, list[str]]:
    """Give each cell's items, if any cell is a list: as JSON or Python spells one, or with bars between."""
    items = list(map(list_items, cells))
    if all(own == [cell] for own, cell in zip(items, cells, strict=True)):
        items = [cell.split("|") for cell in cells]
        if all(len(own) == 1 for own in items) or any(len(item) > _LONGEST_LISTED for own in items for item in own):
            return {}
    return {cell: list(filter(None, map(str.strip, own))) for cell, own in zip(cells, items, strict=True)}
