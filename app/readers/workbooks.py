"""One sheet of an Excel workbook, as the CSV that every reader already takes."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from datetime import date, time
from itertools import islice
from typing import IO, Any

from nearword.errors import BadInput, NearwordError, quoted

_ABOUT_THE_DATA = re.compile(r"read ?me|notes?|info|about|instructions|legend|metadata|cover", re.IGNORECASE)
_LONGEST_NOTES = 30
_ROWS_AT_ONCE = 200
_MAX_ROWS = 1 << 20  # Excel's own limit


class SheetAsCsv(io.RawIOBase):
    """Converts rows as they are read, so that a preview does not wait for the whole sheet."""

    def __init__(self, workbook: IO[bytes], name: str, sheet_name: str | None, in_archive: bool) -> None:
        self._pieces = _csv_pieces(workbook, name, sheet_name, in_archive)
        self._unread = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._unread.readinto(buffer)):
            self._unread = io.BytesIO(next(self._pieces, b""))
            count = self._unread.readinto(buffer)
        return count


def _csv_pieces(workbook: IO[bytes], name: str, sheet_name: str | None, in_archive: bool) -> Iterator[bytes]:
    import openpyxl  # slow to import, and only this format needs it

    # It warns of each feature that it does not read, such as a sheet's styles.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        sheets = openpyxl.load_workbook(workbook, read_only=True, data_only=True, keep_links=False).worksheets
        rows = _rows(_chosen_sheet(sheets, name, sheet_name, in_archive))
        while batch := list(islice(rows, _ROWS_AT_ONCE)):
            text = io.StringIO()
            csv.writer(text).writerows(batch)
            yield text.getvalue().encode(errors="replace")
    except NearwordError:
        raise
    except Exception as error:  # for bad XML, it raises whatever its parser or its own checks happen to
        raise BadInput(
            f"{quoted(name)} cannot be read as an Excel workbook ({str(error)[:200]}). Save it again, or as CSV.",
            "damaged_file",
        ) from error


def _chosen_sheet(sheets: list[Any], name: str, wanted: str | None, in_archive: bool) -> Any:
    filled = [sheet for sheet in sheets if any(_rows(sheet))]
    if wanted:
        chosen = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
    else:
        visible = [sheet for sheet in filled if sheet.sheet_state == "visible"]
        chosen = [sheet for sheet in visible if not _ABOUT_THE_DATA.fullmatch(sheet.title)]
        # A sheet of notes may also be the data, so only a short one is passed over.
        if any(next(islice(_rows(sheet), _LONGEST_NOTES, None), None) for sheet in visible if sheet not in chosen):
            chosen = visible
        chosen = chosen or visible or sheets[:1]
    if len(chosen) != 1:
        problem = f"no sheet {quoted(wanted)}" if wanted else "several sheets"
        titles = [f"{name}/{sheet.title}" if in_archive else sheet.title for sheet in filled]
        raise BadInput(
            f"{quoted(name)} has {problem}. Upload it with `member` set to one of: {', '.join(map(quoted, titles))}.",
            "several_files",
            members=titles,
        )
    return chosen[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
    for cells in islice(sheet.iter_rows(), _MAX_ROWS):
        row = list(map(_shown, cells))
        while row and not row[-1]:
            row.pop()
        yield row


def _shown(cell: Any) -> str:
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None or cell.data_type == "e":  # an error, such as #N/A
        return ""
    if isinstance(value, str):
        return str(unescape(value))  # such as _x000D_ for a carriage return
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, int | float) and value == int(value):
        shows_zeros = set(cell.number_format) == {"0"}  # as in 007
        return str(int(value)).zfill(len(cell.number_format) if shows_zeros else 0)
    return str(value)
