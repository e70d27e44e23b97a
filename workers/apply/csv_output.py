"""Writing a CSV file by columns, so that a spreadsheet opens it safely."""

from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from app.readers.table import LIST_SEPARATOR, is_number
from nearword.arrays import Array
from nearword.formats.vector_files import as_cell

Column = Sequence[str | None] | Array | Any  # or an Arrow array


class Lines(NamedTuple):
    data: Any  # a buffer
    rows: int
    guarded: int  # cells that got a mark before them


class CsvOutput:
    def __init__(self, file: IO[bytes], verbatim: bool) -> None:
        self._file = file
        self._verbatim = verbatim
        self.rows = 0
        self.guarded = 0

    def write_header(self, names: list[str]) -> None:
        self.write(self.lines([[name] for name in names])._replace(rows=0))

    def write(self, lines: Lines) -> None:
        self._file.write(lines.data)
        self.rows += lines.rows
        self.guarded += lines.guarded

    def lines(self, columns: Sequence[Column]) -> Lines:
        """Spell some rows. Threads may do this at once, and Arrow does most of it without the GIL."""
        import pyarrow  # slow to import
        import pyarrow.csv

        arrays = []
        guarded = 0
        for array in map(pyarrow.array, columns):
            if pyarrow.types.is_string(array.type):
                array, count = self._as_cells(array)
                guarded += count
            arrays.append(array)
        sink = pyarrow.BufferOutputStream()
        table = pyarrow.table(arrays, names=[""] * len(arrays))
        pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False))
        return Lines(sink.getvalue(), table.num_rows, guarded)

    def _as_cells(self, texts: Any) -> tuple[Any, int]:
        """Join lists' items with bars, and guard what looks like a formula. A number such as -5 is none."""
        from pyarrow import compute

        texts = compute.replace_substring(texts, LIST_SEPARATOR, "|")
        if self._verbatim:
            return texts, 0
        is_odd = compute.invert(compute.ascii_is_alnum(compute.utf8_slice_codeunits(texts, 0, 1))).fill_null(False)
        odd = texts.filter(is_odd).to_pylist()
        cells = [text if is_number(text) else as_cell(text) for text in odd]
        count = sum(map(str.__ne__, odd, cells, strict=True))
        return (compute.replace_with_mask(texts, is_odd, cells) if count else texts), count


@contextmanager
def csv_output(path: Path, verbatim: bool) -> Iterator[CsvOutput]:
    with path.open("wb") as file:
        file.write(BOM_UTF8)  # which makes Excel read UTF-8
        yield CsvOutput(file, verbatim)
