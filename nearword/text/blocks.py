"""Text that arrives in blocks of any size, cut again only where no token or tag is open."""

from collections.abc import Iterable, Iterator

from nearword import limits
from nearword.errors import TooLarge, quoted
from nearword.text.markup import start_of_open_markup
from nearword.text.tokenizer import Tokenizer


def plain_blocks(blocks: Iterable[str], tokenizer: Tokenizer) -> Iterator[str]:
    """Yield the same text without its markup, cut only between tokens."""
    rest = ""
    for block in _without_markup(blocks, tokenizer) if tokenizer.strips_markup else blocks:
        text = rest + block
        cut = tokenizer.last_safe_cut(text)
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
            line = line[: tokenizer.last_safe_cut(line) or len(line)]
            cut += start_of_open_markup(line)
        rest = text[cut:]
        yield tokenizer.without_markup(text[:cut])
    yield tokenizer.without_markup(rest)
