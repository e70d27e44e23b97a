"""Telling whether data that has no name, as from a pipe, is a table."""

from functools import partial
from pathlib import Path

from app.readers.decoding import BLOCK_BYTES
from app.readers.delimited import find_delimiter, sample_rows
from app.readers.documents import TEXT_NAMES
from app.readers.headers import TITLE_ROWS, rough_words, usual_width
from app.readers.record_tables import ID_NAMES, is_id_name
from app.readers.table import column_key, first_few, is_number


def starts_with_header(path: Path) -> bool:
    """Tell whether a file is a table under a row of names. Lines of plain text have commas too, but not evenly."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        sample = first_few((line.rstrip("\n") for line in iter(partial(file.readline, BLOCK_BYTES), "")), len)
    delimiter = find_delimiter(sample, [*TEXT_NAMES, *ID_NAMES])
    if not delimiter:
        key = column_key(sample[0].strip('"')) if sample else ""
        return key == "text" or (key in TEXT_NAMES and any(line.startswith('"') for line in sample))
    rows = sample_rows(sample, delimiter)
    width = usual_width(rows)

    def is_header(row: list[str]) -> bool:
        return len(row) == width > 1 and bool(row[-1]) and all(rough_words(c) < 5 and not is_number(c) for c in row)

    if any(
        column_key(name) in TEXT_NAMES or is_id_name(name)
        for row in filter(is_header, rows[:TITLE_ROWS])
        for name in row
    ):
        return True
    is_even = len(rows) > 1 and all(len(row) == width for row in rows)
    return is_even and is_header(rows[0]) and f"{delimiter} " not in sample[0]
