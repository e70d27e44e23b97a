"""Text that arrives in blocks of any size, cut again only where no token or tag is open."""

from collections.abc import Iterable, Iterator

import regex

from app import limits
from app.errors import TooLarge, quoted
from app.text.markup import start_of_open_markup
from app.text.tokenizer import Tokenizer

_LAST_SPACE = regex.compile(r"(?r)\s")
# Only a URL holds any of these, and a cut falls on one only where it is far too long to be a token.
_LAST_SEPARATOR = regex.compile(r"(?r)[\p{Ps}\p{Pe};!?|、。！？；]|[,，](?=\p{L})")
_LONG_RUN = 1 << 16


def last_safe_cut(text: str, tokenizer: Tokenizer, long_run: int = _LONG_RUN) -> int:
    """Find the last place where text can be cut without changing its tokens, or 0.

    That is a space or, where none has come for `long_run` characters, a mark.
    """
    space = _LAST_SPACE.search(text)
    cut: int = space.end() if space else 0
    if len(text) - cut > long_run and tokenizer.pattern and (mark := _LAST_SEPARATOR.search(text, cut)):
        cut = mark.end()
    return cut


def plain_blocks(blocks: Iterable[str], tokenizer: Tokenizer) -> Iterator[str]:
    """Yield the same text without its markup, cut only between tokens."""
    rest = ""
    for block in _without_markup(blocks, tokenizer) if tokenizer.strips_markup else blocks:
        text = rest + block
        cut = last_safe_cut(text, tokenizer)
        rest = text[cut:]
        if len(rest) > limits.UNBROKEN_CHARACTERS:
            raise TooLarge(
                f"The text runs for over {limits.UNBROKEN_CHARACTERS:,} characters with nothing "
                f"between words, from {quoted(rest)}. Check that the file is text."
            )
        yield text[:cut]
    yield rest


def _without_markup(blocks: Iterable[str], tokenizer: Tokenizer) -> Iterator[str]:
    """Strip whole lines, as a query's would be. Only a very long one is stripped in parts."""
    rest = ""
    for block in blocks:
        text = rest + block
        cut = text.rfind("\n") + 1
        if len(text) - cut > limits.UNBROKEN_CHARACTERS:
            line = text[cut:]
            line = line[: last_safe_cut(line, tokenizer) or len(line)]
            cut += start_of_open_markup(line)
        rest = text[cut:]
        yield tokenizer.without_markup(text[:cut])
    yield tokenizer.without_markup(rest)
