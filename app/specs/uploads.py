"""How an uploaded file is to be read."""

import re

from pydantic import Field, field_validator

from app.readers.decoding import check_encoding
from app.readers.source import Document, Format
from app.specs.base import CorpusFields
from nearword.text.tokenizer import TokenizerName
from nearword.validation import Strict


class UploadOptions(Strict):
    name: str = Field("upload", pattern=r"^[^\x00-\x1f]{1,255}$", examples=["corpus.txt"])
    format: Format | None = None
    """Default: by the name and the content."""
    encoding: str | None = Field(None, max_length=40)
    """Default: UTF-8."""
    document: Document = "line"
    """What a window may not cross, in plain text."""
    delimiter: str | None = Field(None, pattern=r'^[^\x00\r\n"]{1,100}$')
    """What separates a table's cells. Default: whichever of the usual ones fits."""
    member: str | None = Field(None, pattern=r"^[^\x00]{1,1000}$")
    """The one file of an archive, or sheet of a workbook, to read."""
    tokenizer: TokenizerName | None = None
    """For jobs that name none. `whitespace` says that the text is already tokenised."""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is not None:
            check_encoding(name)
        return name

    @field_validator("delimiter")
    @classmethod
    def _unescaped(cls, delimiter: str | None) -> str | None:
        """Read an escape, such as \\t, since control characters are hard to type."""
        if code := re.fullmatch(r"\\(?:x|u00)(0[1-9bcef]|1[0-9a-f])", delimiter or "", re.IGNORECASE):
            return chr(int(code[1], 16))
        return "\t" if delimiter in (r"\t", "tab") else delimiter


class PreviewQuery(CorpusFields):
    rows: int = Field(10, ge=1, le=100)
