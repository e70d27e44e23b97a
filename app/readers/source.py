"""A dataset to be read, and the account of what reading it left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, SupportsInt

from app import limits
from nearword.errors import BadInput, TooLarge, quoted
from nearword.text.tokenizer import TokenizerName

Format = Literal["text", "csv", "tsv", "json", "jsonl", "parquet", "xlsx"]
Document = Literal["line", "paragraph", "file"]


@dataclass(frozen=True)
class Source:
    path: Path
    name: str
    format: Format | None = None
    encoding: str | None = None
    document: Document = "line"
    max_bytes: int = 1 << 40  # after decompression
    max_row: int | None = None  # in characters, for a preview
    delimiter: str | None = None
    member: str | None = None  # one file of an archive, or one sheet of a workbook
    tokenizer: TokenizerName | None = None  # for jobs that name none

    def inside(self, folder: Path) -> Source:
        return replace(self, path=folder / self.path)

    def check_row(self, size: int, name: str, remedy: str) -> None:
        limit = self.max_row or limits.ROW_CHARACTERS
        if size > limit:
            remedy = "That is too large for a preview, but a job may still read it." if self.max_row else remedy
            raise TooLarge(f"{quoted(name)} has a row or a JSON object of more than {limit:,} characters. {remedy}")

    def options(self) -> str:
        """Describe how it is read, so that two uploads of the same bytes can be compared."""
        rarer = [repr(value) for value in (self.delimiter, self.member) if value]
        return " ".join([f"{self.format} {self.encoding} {self.document}", *rarer])


@dataclass(frozen=True)
class SessionColumns:
    session: str
    item: str
    time: str | None
    item_separator: str | None = None  # an empty one says that cells are never lists


@dataclass(frozen=True)
class LabelOptions:
    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    separator: str | None = None  # an empty one says that cells are never lists
    exact: bool = False


@dataclass
class Report:
    """What a job read. `dropped` counts what it left out, by reason."""

    rows: int = 0
    tokens: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    format: str | None = None
    columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    share_read: float = 0.0  # of the stored bytes, for progress

    def drop(self, reason: str, count: SupportsInt = 1) -> None:
        if count:
            self.dropped[reason] += int(count)

    def require_words(self) -> None:
        if not self.tokens:
            left_out = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())
            raise BadInput(
                f"The dataset has no words{f' (left out: {left_out})' if left_out else ''}. "
                "Look at its preview and, if it is a table, check `text_column`.",
                "no_text",
            )

    def summary(self) -> dict[str, object]:
        columns = {"text_columns": self.text_columns} if self.text_columns else {}
        return {"rows": self.rows, "tokens": self.tokens, "dropped": dict(self.dropped), **columns}
