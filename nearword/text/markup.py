"""Removing what is not words: HTML and XML tags, entities, and terminal colour codes.

The standard library's parser reads each tag. It would also take `List<int>` and `a<b and c>d` for tags, so this
module only decides which are real. Markup never spans a line. Stored models depend on these decisions.
"""

import html.entities
import re
from functools import lru_cache
from html.parser import HTMLParser
from typing import NamedTuple

LONGEST_MARKUP = 1 << 19  # characters held back at the end of a block, for a tag or script that may go on

# These may stand inside a word, so they leave no space behind.
_INLINE = "abbr b big del em font i ins mark s small strike strong sub tt u wbr"
_OTHERS = (
    "a article aside blockquote body br caption center cite code dd div dl dt figcaption figure footer h1 h2 h3 h4 h5 "
    "h6 head header hr html iframe img kbd li main nav nowiki ol p pre samp section span sup table tbody td tfoot th "
    "thead title tr ul"
)
_INLINE_ELEMENTS = frozenset(_INLINE.split())
_ELEMENTS = _INLINE_ELEMENTS | frozenset(_OTHERS.split())
_BOOLEAN_ATTRIBUTES = frozenset(
    ("async", "checked", "controls", "defer", "disabled", "hidden", "noshade", "nowrap", "required", "selected")
)

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|\([A-Z])")
_COLOUR = re.compile(r"\[[0-9;]{1,20}m")
_SPELT_COLOUR = re.compile(rf"(?:\\x1[bB]|\\033|\\u001[bB]|\\e|#033|\^\[){_COLOUR.pattern}")  # as logs store them
# Each stops at the next opening of its own kind, so that an unclosed one costs no more than its own length.
_HIDDEN = re.compile(r"(?i)<!--(?:(?!<!--).)*?-->|<(script|style)(?=[\s>])(?:(?!<\1).)*?</\1>|<!\[CDATA\[")
_CANDIDATE = re.compile(r"""<(?:/?[a-zA-Z][\w:.-]*+(?=[\s/>])|![a-zA-Z]|\?xml)(?:="[^"<\n]*+"|[^<>\n])*+>""")
_FROM_BRACKET = re.compile("<.*")
_FROM_AMPERSAND = re.compile("&.*")
_CLOSING_TAG = re.compile(r"</([a-zA-Z][\w:.-]*+)>")
_OPENS_HIDDEN = re.compile(r"(?i)<!--|<script|<style")
# Only with its semicolon: html.unescape alone would find © in a link's `&copy=1`.
_ENTITY = re.compile(
    r"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});|&(?:nbsp|(?:amp|quot|lt|gt)(?![\w=]))"
)


class _Tag(NamedTuple):
    name: str
    is_markup: bool | None  # None if only a closing tag can tell


class _TagReader(HTMLParser):
    """Reads one candidate. It is text unless a handler finds otherwise."""

    tag = _Tag("", False)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if not attrs:
            written = (self.get_starttag_text() or "")[1 : 1 + len(tag)]
            is_type = written != tag and (written != tag.upper() or written in "ABISU")  # such as <Header> or <U>
            is_html = tag in _ELEMENTS and not is_type
            self.tag = _Tag(tag, is_html or None)
            return
        bare = [name for name, value in attrs if value is None and name not in _BOOLEAN_ATTRIBUTES]
        has_quoted_value = re.search("=[\"']", self.get_starttag_text() or "")
        self.tag = _Tag(tag, bool(has_quoted_value) or not bare)

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tag = _Tag(tag, True)

    def handle_endtag(self, tag: str) -> None:
        self.tag = _Tag(tag, True)

    def handle_decl(self, decl: str) -> None:
        self.tag = _Tag("", True)

    def handle_pi(self, data: str) -> None:
        self.tag = _Tag("", True)


def _read_tag(candidate: str) -> _Tag:
    reader = _TagReader()
    reader.feed(candidate)
    return reader.tag


_read_short_tag = lru_cache(4096)(_read_tag)


def _without_tags(line: str) -> str:
    line = _HIDDEN.sub(" ", line)
    closed = set(map(str.lower, _CLOSING_TAG.findall(line)))

    def replacement(candidate: re.Match[str]) -> str:
        text = candidate[0]
        name, is_markup = _read_short_tag(text) if len(text) < 200 else _read_tag(text)
        if is_markup or (is_markup is None and name in closed):
            return "" if name in _INLINE_ELEMENTS else " "
        return text

    return _CANDIDATE.sub(replacement, line)


@lru_cache(4096)
def _character(entity: str) -> str:
    # html.unescape would also decode the start of an unknown name, such as the &not of &nothing;
    is_known = entity[1] == "#" or entity[1:] in html.entities.html5
    return html.unescape(entity).replace("\n", " ") if is_known else entity


def strip_markup(text: str) -> str:
    """Return the text without its markup, and with as many lines as it had."""
    if "\x1b" in text:
        text = _TERMINAL_CODE.sub("", text)
    if _COLOUR.search(text):
        text = _SPELT_COLOUR.sub("", text)
    text = _FROM_BRACKET.sub(lambda line: _without_tags(line[0]), text)
    return _FROM_AMPERSAND.sub(lambda line: _without_entities(line[0]), text)


def _without_entities(line: str) -> str:
    decoded = _ENTITY.sub(lambda entity: _character(entity[0]), line)
    if decoded == line:
        return line
    # Feeds often escape their HTML once more.
    return _ENTITY.sub(lambda entity: _character(entity[0]), _without_tags(decoded))


def start_of_open_markup(line: str) -> int:
    """Find where markup starts that the rest of the line may complete. Without any, return the line's length."""
    start = max(0, len(line) - LONGEST_MARKUP)
    for hidden in _HIDDEN.finditer(line, start):
        start = hidden.end()
    if opening := _OPENS_HIDDEN.search(line, start):
        return opening.start()
    bracket = line.rfind("<", start)
    return bracket if bracket >= 0 and not _CANDIDATE.match(line, bracket) else len(line)
