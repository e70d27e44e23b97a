"""A column of times, as people and programs write them."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from nearword.arrays import Array
from nearword.errors import BadInput, quoted

_YEAR_FIRST = "%Y-%m-%d"
_DATES = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d"),
    *("%d.%m.%Y", "%d.%m.%y", _YEAR_FIRST, "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d %Y"),
    *("%d %B %Y", "%B %d %Y", "%d/%b/%Y", "%a %d %b %Y"),
)
_CLOCKS = (
    *(" %H:%M:%S", " %H:%M", "", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S.%f"),
    *(" %H:%M:%S %z", " %H:%M:%S.%f %z", ":%H:%M:%S %z", ":%H:%M:%S"),
)
# As Twitter and Unix write it.
_YEAR_LAST = re.compile(r"^\w{3} (\w{3} \d+) ([\d:]+(?: [-+]\d{4})?)(?: UTC| GMT)? (\d{4})$")
_EXACT_DIGITS = 15
_GAP = re.compile(r"[\s,@]+")
_UTC = re.compile(r" (UTC|GMT)$")

Parser = Callable[[str], Any]


def _with_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _spelt(date: str) -> Callable[[str], datetime]:
    def parse(text: str) -> datetime:
        text = _GAP.sub(" ", _UTC.sub("", text.strip("[]")))  # a web server's log has brackets
        text = _YEAR_LAST.sub(r"\1 \3 \2", text)
        for clock in _CLOCKS:  # spreadsheets leave out midnight
            try:
                return _with_zone(datetime.strptime(text, date + clock))
            except ValueError:
                pass
        raise ValueError(text)

    return parse


def spelt_times(values: list[str]) -> list[datetime]:
    """Read dates such as 31/01/2024 or 31 Jan 2024. Raises ValueError unless there is exactly one way to."""
    readings = []
    for parse in map(_spelt, _DATES):
        with suppress(ValueError):
            readings.append(list(map(parse, values)))
    if not readings or any(reading != readings[0] for reading in readings):
        raise ValueError(values[0])
    return readings[0]


def _number(text: str) -> complex:
    """Give a number as the nearest float and what that leaves over, since a float cannot hold nanoseconds."""
    if len(text) <= _EXACT_DIGITS and text.isdecimal():
        return float(text)
    value = Decimal(text.replace(",", "."))
    if not math.isfinite(nearest := float(value)):
        raise ValueError(text)
    return complex(nearest, value - Decimal(nearest))


def _seconds(parse: Parser) -> Parser:
    return lambda text: parse(text).timestamp()


def _year_first(text: str) -> datetime:
    try:
        return _with_zone(datetime.fromisoformat(_UTC.sub("", text)))
    except ValueError:
        return _spelt(_YEAR_FIRST)(text)


class TimeColumn:
    """Reads a column of times a block at a time. Every value must be written in the same way.

    Only the whole column shows which way that is, so each block is read in all the ways that have fitted so far.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        dates = [_year_first, *(_spelt(date) for date in _DATES if date != _YEAR_FIRST)]
        self._parsers = dict(enumerate([_number, *map(_seconds, dates)]))
        self._first = ""

    @property
    def readings(self) -> list[int]:
        """The ways that fit every value. There are several if the day and the month could be either way round."""
        return [0] if 0 in self._parsers else list(self._parsers)

    def read(self, cells: Sequence[str]) -> dict[int, Array]:
        """Give, for each way that still fits, complex numbers that sort as the times do."""
        places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
        chosen = np.fromiter(map(places.__getitem__, cells), np.int64, len(cells))
        moments = {}
        furthest = 0
        for reading, parse in list(self._parsers.items()):
            parsed: list[complex] = []
            try:
                parsed.extend(map(parse, places))
                moments[reading] = np.array(parsed, np.complex128)[chosen]
            except ValueError, ArithmeticError:
                furthest = max(furthest, len(parsed))
                del self._parsers[reading]
        if not moments:
            comparison = " as the others are" if furthest or self._first else ""
            raise self._unclear(f"the time {quoted(list(places)[furthest])} cannot be read{comparison}")
        self._first = self._first or cells[0]
        return moments

    def ambiguous(self) -> BadInput:
        return self._unclear(f"times such as {quoted(self._first)} could have the day or the month first")

    def _unclear(self, problem: str) -> BadInput:
        return BadInput(
            f"{quoted(self._name)}: {problem}. Write the `time_column` as numbers or as 2024-12-31 23:59:00.",
            "bad_time",
        )
