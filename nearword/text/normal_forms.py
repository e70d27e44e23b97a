"""Unicode normalisation in linear time."""

import unicodedata
from itertools import pairwise
from typing import Literal

import regex

from nearword import limits

_ENDLESS_MARKS = regex.compile(rf"\p{{M}}{{{limits.TOKEN_CHARACTERS}}}")


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Normalise a text.

    Python sorts a run of combining marks in quadratic time, so one too long for any token is taken in parts.
    """
    if len(text) <= 4 * limits.TOKEN_CHARACTERS:
        return unicodedata.normalize(form, text)
    cuts = [0, *(run.end() for run in _ENDLESS_MARKS.finditer(text, concurrent=False)), len(text)]
    return "".join([unicodedata.normalize(form, text[start:stop]) for start, stop in pairwise(cuts)])
