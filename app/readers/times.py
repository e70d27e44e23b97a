"""A column of times, as people and programs write them."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from itertools import product
from typing import Any

import numpy as np

from nearword.arrays import Ints
from nearword.errors import BadInput, quoted

_DATES = (
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%Y/%m/%d"),
    *("%d.%m.%Y", "%d.%m.%y", "%Y-%m-%d", "%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d %Y"),
    *("%d %B %Y", "%B %d %Y", "%d/%b/%Y", "%a %d %b %Y"),
)
_CLOCKS = (
    *(" %H:%M:%S", " %H:%M", "", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S.%f"),
    *(" %H:%M:%S %z", " %H:%M:%S.%f %z", ":%H:%M:%S %z", ":%H:%M:%S"),
)
# As Twitter and Unix write it.
_YEAR_LAST = re.compile(r"^\w{3} (\w{3} \d+) ([\d:]+(?: [-+]\d{4})?)(?: UTC| GMT)? (\d{4})$")
_GAP = re.compile(r"[\s,@]+")
_UTC = re.compile(r" (UTC|GMT)$")

Parser = Callable[[str], Any]


def _number(text: str) -> Decimal:
    value = Decimal(text.replace(",", "."))
    if not value.is_finite():
        raise ValueError(text)
    return value


def _with_zone(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _iso(text: str) -> datetime:
    return _with_zone(datetime.fromisoformat(_UTC.sub("", text)))


def _spelt(date: str) -> Parser:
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


def _readings(values: list[str], parsers: list[Parser], failed_at: list[int]) -> Iterator[list[Any]]:
    for parse in parsers:
        parsed: list[Any] = []
        try:
            parsed.extend(map(parse, values))
        except (ValueError, ArithmeticError):
            failed_at.append(len(parsed))
        else:
            yield parsed


def _ranks(moments: list[Any]) -> Ints:
    rank = {moment: at for at, moment in enumerate(sorted(set(moments)))}
    return np.array([rank[moment] for moment in moments])


def spelt_times(values: list[str]) -> list[datetime]:
    """Read dates such as 31/01/2024 or 31 Jan 2024. Raises ValueError unless there is exactly one way to."""
    readings = list(_readings(values, list(map(_spelt, _DATES)), []))
    if not readings or any(reading != readings[0] for reading in readings):
        raise ValueError(values[0])
    return readings[0]


def time_ranks(values: list[str], name: str) -> Ints:
    """Find the rank of each value in time. Every value must be written in the same way."""
    failed_at: list[int] = []
    for moments in _readings(values, [int, _number, _iso], failed_at):
        return _ranks(moments)
    readings = list(map(_ranks, _readings(values, list(map(_spelt, _DATES)), failed_at)))
    if readings and all(np.array_equal(a, b) for a, b in product(readings, repeat=2)):
        return readings[0]
    problem = (
        f"times such as {quoted(values[0])} could have the day or the month first"
        if readings
        else f"the time {quoted(values[max(failed_at)])} cannot be read{' as the others are' * any(failed_at)}"
    )
    raise BadInput(
        f"{quoted(name)}: {problem}. Write the `time_column` as numbers or as 2024-12-31 23:59:00.", "bad_time"
    )
