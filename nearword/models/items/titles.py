"""Finding items by their titles, whatever the case, accents and punctuation."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from nearword.models.files import Files
from nearword.models.vocabulary import UNKNOWN, Vocabulary
from nearword.pacing import pace

LONGEST_TITLE = 300  # characters that count
_ACCENTS_AND_APOSTROPHES = re.compile("[\u0300-\u036f'’]")
_WORD = re.compile(r"[^\W_]+")


def plain_title(title: str) -> str:
    bare = _ACCENTS_AND_APOSTROPHES.sub("", unicodedata.normalize("NFKD", title[:LONGEST_TITLE])).casefold()
    return " ".join(_WORD.findall(unicodedata.normalize("NFC", bare)))


class Titles:
    def __init__(self, files: Files) -> None:
        self._titles = Vocabulary(files)  # each row's plain title. Its count is that of the rows that share it

    def row(self, title: str) -> int:
        """Find the one item that has this title, or UNKNOWN. A title without a letter may well be an unknown id."""
        row = self._titles.row(plain_title(title)) if any(map(str.isalpha, title[:LONGEST_TITLE])) else UNKNOWN
        return row if row != UNKNOWN and self._titles.counts[row] == 1 else UNKNOWN

    def search(self, text: str, count: int) -> list[int]:
        """Find the most popular items whose titles have all of a text's words. One with just that title comes first."""
        exact = [row for row in [self.row(text)] if row != UNKNOWN]
        return list(dict.fromkeys([*exact, *islice(self._matching(plain_title(text).split()), count)]))[:count]

    def _matching(self, words: list[str]) -> Iterator[int]:
        # In scripts that have no spaces, a word may start anywhere.
        starts = [f" {word}" if word.isascii() else word for word in words]
        for row in self._titles.with_part(max(words, key=len)) if words else ():
            pace()
            [title] = self._titles.words([row])
            if all(start in f" {title}" for start in starts):
                yield row
