"""fastText's labelled lines, such as `__label__a __label__b the text`, as people really write them."""

import re

PREFIX = "__label__"
LABEL = re.compile(rf'{PREFIX}((?:(?!{PREFIX})[^\s"])+)')
_LABELS_THEN_TEXT = re.compile(rf"\s*(?:{PREFIX}[^\s,;]+,? +)++")
# A spreadsheet puts a line that holds a comma in quotes, and may add empty cells.
_QUOTED_LINE = re.compile(r'\s*"((?:[^"]|"")*+)"[,;\s]*')
_GLUE = re.compile(r"[,;]")
_TRAILING_MARKS = ",;:|"


def _unquoted(line: str) -> str:
    line = line.lstrip("\ufeff")
    quoted = _QUOTED_LINE.fullmatch(line)
    return quoted[1].replace('""', '"') if quoted else line


def starts_with_labels(line: str) -> bool:
    """Whether labels and a space open the line. In a table, a delimiter would follow them."""
    return bool(_LABELS_THEN_TEXT.match(_unquoted(line)))


def has_glued_text(sample: list[str]) -> bool:
    """Whether what follows the comma in `__label__a,b` is text, and not another label or the rest of a name."""
    labels = [_GLUE.split(label.rstrip(_TRAILING_MARKS), 1) for line in sample for label in LABEL.findall(line)]
    heads = {head for head, *_ in labels}
    pairs = [(head, tail[0]) for head, *tail in labels if tail]
    are_labels = 2 * sum(_GLUE.split(tail)[0] in heads for _, tail in pairs) > len(pairs)
    are_names = len(set(pairs)) == len({head for head, _ in pairs}) < len(pairs)
    return not (are_labels or are_names)


def split_line(line: str, text_is_glued: bool) -> tuple[str, tuple[str, ...]]:
    """Return the line's text and its labels."""
    pieces = LABEL.split(_unquoted(line))
    labels = []
    for at in range(1, len(pieces), 2):
        label, *glued = _GLUE.split(pieces[at], 1) if text_is_glued else [pieces[at]]
        labels.append(label.rstrip(_TRAILING_MARKS) or pieces[at])
        pieces[at] = "".join(glued)
    return " ".join(filter(None, pieces)), tuple(labels)
