"""How a dataset will be read, from its first rows."""

from itertools import islice

from app.readers.documents import document_blocks
from app.readers.events import event_blocks
from app.readers.source import Report, SessionColumns, Source
from nearword.text.rules import ITEM_IDS
from nearword.text.tokenizer import Tokenizer

_SHOWN_CHARACTERS = 1000
_READ_CHARACTERS = 100_000  # of a document, most of which may be markup
_MAX_BLOCKS = 200


def first_documents(
    source: Source, text_columns: list[str], tokenizer: Tokenizer, count: int, report: Report
) -> list[tuple[str, list[str]]]:
    """Give the text and tokens of the first documents. A long one is cut short."""
    shown: list[tuple[str, list[str]]] = []
    start = ""  # of the document that the last block left open

    def beginning(text: str) -> str:
        if len(text) <= _SHOWN_CHARACTERS:
            return text
        return text[: tokenizer.last_safe_cut(text[:_SHOWN_CHARACTERS], long_run=0) or _SHOWN_CHARACTERS]

    def show(text: str) -> None:
        if tokens := tokenizer.split(beginning(tokenizer.without_markup(text[:_READ_CHARACTERS]))):
            shown.append((beginning(text), tokens))

    for block in islice(document_blocks(source, text_columns, report), _MAX_BLOCKS):
        *whole, rest = (start + block).split("\n")
        for text in filter(str.strip, whole):
            show(text)
            if len(shown) == count:
                return shown
        start = rest[:_READ_CHARACTERS]
    show(start)
    return shown


def first_events(source: Source, columns: SessionColumns, count: int, report: Report) -> list[tuple[str, list[str]]]:
    """Give each row's session, item and time, and the item as its one token."""
    blocks = event_blocks(source, columns, report, count)
    rows = islice((row for events in blocks for row in zip(*events.columns, strict=True)), count)
    return [(" | ".join(cells), [ITEM_IDS.normalize(cells[1])]) for cells in rows]
