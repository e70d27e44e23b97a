"""Text to tokens, by rules that each model stores in its manifest. rules.py makes those of new models.

Once markup is gone, no token spans ASCII white space, and what stands between two such spaces is tokenised
without regard to its surroundings. The corpus encoder relies on both to tokenise each distinct piece once.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, groupby
from typing import Any, Literal

import regex

from nearword.pacing import pace
from nearword.text.markup import strip_markup
from nearword.text.normal_forms import normalized

TokenizerName = Literal["words", "cased", "whitespace"]

# A quick first cut, since a search by script is slow. It covers every script that ICU has a dictionary for.
_MAYBE_UNSPACED = re.compile(
    "((?:[a-zA-Z]?[#@])?[\u0e00-\u109f\u1780-\u17ff\u2e80-\uabff\uf900-\U0003ffff](?:[^\0-\x7f]|#)*+)"
)
PIECE_OR_BREAK = re.compile(r"\S+|\n")
_LAST_SPACE = regex.compile(r"(?r)\s")
# Only a URL holds any of these, and a cut falls on one only where it is far too long to be a token.
_LAST_SEPARATOR = regex.compile(r"(?r)[\p{Ps}\p{Pe};!?|、。！？；]|[,，](?=\p{L})")
_LONG_RUN = 1 << 14
_SLICE_CHARACTERS = 1 << 15  # a search holds the GIL until it is over


@dataclass(frozen=True)
class Step:
    """One change of spelling. `replace` and `NFKC` change only what `pattern` matches."""

    action: Literal["lowercase", "NFC", "NFKC", "replace"]
    pattern: str = ""
    replacement: str = ""
    changes_ascii: bool = False  # most steps cannot, and are skipped for ASCII text

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    def apply(self, text: str) -> str:
        if self.action == "lowercase":
            return text.lower()
        if self.action == "NFC":
            return normalized("NFC", text)
        if self.action == "NFKC":
            return self._compiled.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
        return self._compiled.sub(self.replacement, text)


@dataclass(frozen=True)
class Tokenizer:
    """Strips markup, normalises the spelling, splits unspaced scripts, and finds the tokens."""

    name: TokenizerName
    language: str | None = None
    strips_markup: bool = False
    steps: tuple[Step, ...] = ()
    unspaced: str | None = None  # a run of text that ICU splits by dictionary
    pattern: str | None = None  # a token or a line break; without one, whatever stands between spaces
    ascii_pattern: str | None = None  # the same for ASCII text, where `re` is twice as fast as `regex`
    keeps_known_pieces: bool = False  # see Pipeline

    @cached_property
    def _ascii_steps(self) -> list[Step]:
        return [step for step in self.steps if step.changes_ascii]

    @cached_property
    def _ascii_token(self) -> re.Pattern[str]:
        return re.compile(self.ascii_pattern or "")

    @cached_property
    def _token(self) -> Any:
        return regex.compile(self.pattern)

    @cached_property
    def _unspaced_run(self) -> Any:
        return regex.compile(self.unspaced, regex.VERSION1)

    def without_markup(self, text: str) -> str:
        return strip_markup(text) if self.strips_markup else text

    def plain_lines(self, texts: Sequence[str]) -> str:
        """Give a line for each text, without its markup."""
        joined = "\n".join([*texts, ""])
        if joined.count("\n") > len(texts):
            joined = "".join([text.replace("\n", " ") + "\n" for text in texts])
        return self.without_markup(joined)

    def normalize(self, text: str) -> str:
        """Give the text the spelling that its words have in a vocabulary."""
        if text.isascii() and (plain := _after(self._ascii_steps, text)).isascii():
            return plain
        return _after(self.steps, text)

    def split(self, text: str) -> list[str]:
        """Tokenise text that has no markup. Each line break is kept, as a token of its own."""
        if len(text) <= _SLICE_CHARACTERS or not self.pattern:
            return self._split_by_line(text)
        tokens = []
        start = 0
        while piece := text[start : start + _SLICE_CHARACTERS]:
            pace()
            if start + len(piece) < len(text):
                piece = piece[: self.last_safe_cut(piece) or len(piece)]
            tokens += self._split_by_line(piece)
            start += len(piece)
        return tokens

    def last_safe_cut(self, text: str, long_run: int = _LONG_RUN) -> int:
        """Find the last place where text can be cut without changing its tokens, or 0.

        That is a space or, where none has come for `long_run` characters, a mark.
        """
        space = _LAST_SPACE.search(text)
        cut: int = space.end() if space else 0
        if len(text) - cut > long_run and self.pattern and (mark := _LAST_SEPARATOR.search(text, cut)):
            cut = mark.end()
        return cut

    def _split_by_line(self, text: str) -> list[str]:
        if text.isascii() or not self.pattern:
            return self._split_at_once(text)
        # One accent would otherwise send a whole batch the slow way.
        lines = text.split("\n")
        others = iter(self._split_at_once("\n".join(filterfalse(str.isascii, lines)) + "\n"))
        tokens: list[str] = []
        for is_ascii, group in groupby(lines, str.isascii):
            if is_ascii:
                tokens += self._split_at_once("\n".join(group) + "\n")
                continue
            for _ in group:
                tokens += iter(others.__next__, "\n")
                tokens.append("\n")
        tokens.pop()
        return tokens

    def _split_at_once(self, text: str) -> list[str]:
        text = self.normalize(text)
        if not self.pattern:
            return PIECE_OR_BREAK.findall(text)
        if text.isascii():
            return self._ascii_token.findall(text)
        if self.unspaced:
            text = _change_matches(_MAYBE_UNSPACED, text, self._with_spaces)
        # By default it gives up the GIL around every match, which costs more than the match.
        return self._token.findall(text, concurrent=False)  # type: ignore[no-any-return]

    def _with_spaces(self, text: str) -> str:
        return _change_matches(self._unspaced_run, text, _segment)

    def tokenize(self, text: str) -> list[str]:
        """Tokenise one document."""
        return self.split(self.without_markup(text.replace("\n", " ")))


def _after(steps: Iterable[Step], text: str) -> str:
    for step in steps:
        text = step.apply(text)
    return text


def _change_matches(pattern: re.Pattern[str], text: str, change: Callable[[str], str]) -> str:
    """Like `sub`, but `change` is called once, with a line for each match."""
    parts = pattern.split(text)
    if len(parts) > 1:
        parts[1::2] = change("\n".join(parts[1::2])).split("\n")
    return "".join(parts)


def _segment(runs: str) -> str:
    from icu4py.breakers import WordBreaker  # loaded only for text that needs it

    return f" {' '.join(WordBreaker(runs, ''))} "
