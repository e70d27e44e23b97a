"""Text to tokens. Training and queries run this same code, named in each model's manifest.

No token ever spans ASCII white space, and what stands between two such spaces is tokenised without
regard to its surroundings. The corpus encoder relies on both to tokenise each distinct piece once.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import Literal

import regex

Tokenizer = Literal["words", "cased", "whitespace"]

# Scripts written without spaces between words. ICU splits them by dictionary.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{M}\p{Nl}]&&[\u0e00-\U0010ffff]]"
)
_UNSPACED_RUN = regex.compile(rf"((?:{_UNSPACED}\p{{M}}*)+)", regex.VERSION1)
_MAYBE_UNSPACED = re.compile("([\u0e00-\u109f\u1780-\u17ff\u2e80-\uabff\uf900-\U0003ffff][^\0-\x7f]*)")

# Soft hyphens, direction marks and variation selectors change how a word looks, not which it is.
_INVISIBLE = re.compile("[\xad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]")

# What may stand inside a word: don't, new_york, Persian and Indic joiners, 1.5mm, 10,000.
_WORD = r"{letters}(?:(?:['_\u200c\u200d]|[.,](?<=\d.)(?=\d)){letters})*|\n"
_WORD_OR_BREAK = regex.compile(_WORD.format(letters=r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"))
_ASCII_WORD_OR_BREAK = re.compile(_WORD.format(letters="[a-zA-Z0-9]+"))  # twice as fast
_PIECE_OR_BREAK = re.compile(r"\S+|\n")
_LAST_SPACE = regex.compile(r"(?r)\s")
_LAST_SEPARATOR = regex.compile(r"(?r)[\s\p{Ps}\p{Pe}\p{Pd};!?/|、。，！？；]|,(?=\p{L})")


def normalize(text: str, tokenizer: Tokenizer) -> str:
    """The spelling that the tokenizer gives to words, before it splits them."""
    if tokenizer == "whitespace":
        return text
    if tokenizer == "words":
        text = text.lower()
    if text.isascii():
        return text
    # Lower-casing Turkish İ leaves a dot that nobody types in a query.
    text = _INVISIBLE.sub("", text).replace("’", "'").replace("i\u0307", "i")
    return unicodedata.normalize("NFC", text)


def tokens_and_breaks(text: str, tokenizer: Tokenizer) -> list[str]:
    """The text's tokens, with each line break kept as a token of its own."""
    if tokenizer == "whitespace":
        return _PIECE_OR_BREAK.findall(text)
    text = normalize(text, tokenizer)
    if text.isascii():
        return _ASCII_WORD_OR_BREAK.findall(text)
    text = _change_matches(_MAYBE_UNSPACED, text, lambda likely: _change_matches(_UNSPACED_RUN, likely, _segment))
    # By default it gives up the GIL around every match, which costs more than the match.
    return _WORD_OR_BREAK.findall(text, concurrent=False)  # type: ignore[no-any-return]


def tokenize(text: str, tokenizer: Tokenizer) -> list[str]:
    return tokens_and_breaks(text.replace("\n", " "), tokenizer)


def last_safe_cut(text: str, tokenizer: Tokenizer) -> int:
    """The last place where the text can be cut without changing its tokens, or 0."""
    found = (_LAST_SPACE if tokenizer == "whitespace" else _LAST_SEPARATOR).search(text)
    return found.end() if found else 0


def _change_matches(pattern: re.Pattern[str], text: str, change: Callable[[str], str]) -> str:
    """Like `sub`, but `change` is called once, with a line for each match."""
    parts = pattern.split(text)
    if len(parts) > 1:
        parts[1::2] = change("\n".join(parts[1::2])).split("\n")
    return "".join(parts)


def _segment(runs: str) -> str:
    from icu4py.breakers import WordBreaker  # loaded only for text that needs it

    return f" {' '.join(WordBreaker(runs, ''))} "
