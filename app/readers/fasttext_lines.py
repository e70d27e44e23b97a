"""fastText's labelled lines, such as `__label__a __label__b the text`, as people really write them."""

import re

PREFIX = "__label__"
LABEL = re.compile(rf'{PREFIX}((?:(?!{PREFIX})[^\s"])+)')
_LABELS_THEN_TEXT = re.compile(rf"\s*(?:{PREFIX}[^\s,;]+,? +)++")
# A spreadsheet puts a line that holds a comma in quotes, and may add empty cells.
_QUOTED_LINE = re.compile(r'\s*"((?:[^"]|"")*+)"[,;\s]*')
_LONGEST_NAME = 3  # words
_TRAILING_MARKS = ",;:|"


def _unquoted(line: str) -> str:
    line = line.lstrip("\ufeff")
    quoted = _QUOTED_LINE.fullmatch(line)
    return quoted[1].replace('""', '"') if quoted else line


def starts_with_labels(line: str) -> bool:
    """Whether labels and a space open the line. In a table, a delimiter would follow them."""
    return bool(_LABELS_THEN_TEXT.match(_unquoted(line)))


def has_label_cell(line: str) -> bool:
    """Whether one label with spaces in it stands before a tab, as in a table."""
    cell, tab, _ = line.partition("\t")
    return bool(tab) and cell.count(PREFIX) == 1 and cell.startswith(PREFIX) and len(cell.split()) <= _LONGEST_NAME


def find_glue(sample: list[str], separator: str | None) -> str | None:
    """Find the mark that joins labels to their texts, as in `__label__good,lovely bread`, if one does.

    What follows such a mark varies as first words do. In a name or a list of labels, it varies far less.
    """
    written = list(map(LABEL.findall, sample))
    labels = [own[-1].rstrip(_TRAILING_MARKS) for own in written if own]
    words = {word for line in sample for word in LABEL.sub("", line).lower().split()}
    for mark in _TRAILING_MARKS.replace(separator or "\0", ""):
        pairs = [label.split(mark, 1) for label in labels if mark in label]
        heads = {label.partition(mark)[0] for own in written for label in own}
        distinct = set(map(tuple, pairs))
        are_labels = 2 * sum(tail.partition(mark)[0] in heads for _, tail in pairs) > len(pairs)
        if 2 * len(pairs) <= len(labels) or are_labels or len(distinct) <= len({head for head, _ in pairs}):
            continue
        are_words = (
            mark in ",;"
            and len(distinct) > 2 * len(heads)
            and 2 * sum(tail.lower() in words for _, tail in distinct) > len(distinct)
        )
        if are_words or (2 * len(distinct) >= len(pairs) and len(distinct) >= 1.5 * len(heads)):
            return mark
    return None


def split_line(line: str, glue: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the line's text and its labels."""
    pieces = LABEL.split(_unquoted(line))
    labels = []
    for at in range(1, len(pieces), 2):
        label, *glued = pieces[at].split(glue, 1) if glue and at == len(pieces) - 2 else [pieces[at]]
        labels.append(label.rstrip(_TRAILING_MARKS) or pieces[at])
        pieces[at] = "".join(glued)
    return " ".join(filter(None, pieces)), tuple(labels)
