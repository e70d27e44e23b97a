"""What to tell someone who asked about a word that the model lacks."""

import re
from typing import Any

from nearword.models.vocabulary import Vocabulary

SUGGESTIONS = 5
_DIGITS = re.compile(r"\d+")


def suggestions(vocabulary: Vocabulary, word: str, holds_ids: bool, is_foreign: bool) -> list[str]:
    """List the words that may have been meant.

    An id or a number that is nearly the same is another thing altogether, so it is never suggested.
    """
    close = vocabulary.close_spellings(word)
    if holds_ids:
        close = [other for other in close if _bare(other) == _bare(word)]
    close = [other for other in close if _DIGITS.findall(other) == _DIGITS.findall(word)]
    # Such vocabularies often wrap a word, as in /c/en/river, river_NOUN or Toy Story (1995).
    wrapped = vocabulary.containing(word, SUGGESTIONS) if holds_ids or is_foreign else []
    return list(dict.fromkeys(wrapped + close))[:SUGGESTIONS]


def _bare(word: str) -> str:
    return "".join(filter(str.isalnum, word.casefold()))


def remedy(spec: dict[str, Any]) -> str:
    """Advise only what a model made by this spec could do about a missing word."""
    if spec.get("type") == "search":
        return "List the vocabulary to see what it has. `search` and `embed` take any text that has a word."
    changes = []
    if spec.get("limit"):
        changes.append("import again without `limit`")
    if spec.get("min_count", 1) > 1:
        changes.append("train with a lower `min_count`")
    if spec.get("subwords") is False and not (spec.get("session_column") or spec.get("freeze")):
        changes.append("train with `subwords`")
    return f"{', or '.join(['List the vocabulary to see what it has', *changes])}."
