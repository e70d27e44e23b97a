"""A search model's documents. The rows of its matrix are passages, of which a long document has several."""

import numpy as np

from nearword.arrays import Flags, Ints
from nearword.bags import Bags
from nearword.models.documents.word_index import WordIndex
from nearword.models.files import Files
from nearword.models.manifest import DocumentsInfo
from nearword.models.nearest.indexed_rows import IndexedRows
from nearword.models.records import Records


class Documents(IndexedRows):
    info: DocumentsInfo

    def __init__(self, files: Files, info: DocumentsInfo) -> None:
        super().__init__(files)
        self.info = info
        self.records = Records(files.under("records"), info)
        self.words = WordIndex(files.under("words"), info.passages)
        self.owners = files.array("owners")  # each passage's document, in order

    def passages_of(self, documents: Ints) -> Bags:
        starts = self.owners.searchsorted(documents.astype(self.owners.dtype))
        stops = self.owners.searchsorted(documents.astype(self.owners.dtype), side="right")
        return Bags.of_ranges(starts, stops - starts)

    def flag_passages(self, documents: Flags) -> Flags:
        return documents if len(documents) == len(self.owners) else documents[self.owners]

    def text_of(self, document: int) -> str:
        """Give the text by which a document is found, less its id."""
        names = [name for name in self.info.text_columns if name in self.info.fields]
        [fields] = self.records.fields(np.array([document]), names)
        values = (value if isinstance(value, list) else [value] for value in fields.values() if value is not None)
        return " ".join(str(item) for items in values for item in items)
