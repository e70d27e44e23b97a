"""How a dataset will be read, from its first rows."""

from itertools import islice

from app.readers.documents import document_blocks
from app.readers.sessions import session_rows
from app.readers.source import Report, SessionColumns, Source
from app.text.tokenizer import Tokenizer, last_safe_cut, tokenize

_SHOWN_CHARACTERS = 1000
_MAX_BLOCKS = 200


def first_documents(
    source: Source, text_columns: list[str], tokenizer: Tokenizer, count: int, report: Report
) -> list[tuple[str, list[str]]]:
    """The text and tokens of each. A long one is cut short."""
    shown: list[tuple[str, list[str]]] = []
    start = ""  # of the document that the last block left open

    def show(text: str) -> None:
        if len(text) > _SHOWN_CHARACTERS:
            text = text[: last_safe_cut(text[:_SHOWN_CHARACTERS], tokenizer) or _SHOWN_CHARACTERS]
        if tokens := tokenize(text, tokenizer):
            shown.append((text, tokens))

    for block in islice(document_blocks(source, text_columns, report), _MAX_BLOCKS):
        *whole, rest = (start + block).split("\n")
        for text in filter(str.strip, whole):
            show(text)
            if len(shown) == count:
                return shown
        start = rest[: _SHOWN_CHARACTERS + 1]
    show(start)
    return shown


def first_events(source: Source, columns: SessionColumns, count: int, report: Report) -> list[tuple[str, list[str]]]:
    """Each row's session, item and time, and the item as its one token."""
    return [(" | ".join(cells), [cells[1]]) for cells, _ in islice(session_rows(source, columns, report), count)]
