"""Whether the cells of a column are lists, such as a|b, or names that happen to hold a mark."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

DECIMAL_COMMA = re.compile(r"-?\d+,(?:[05]0*|\d{3})")  # or one between thousands


class Separator(NamedTuple):
    mark: str
    example: str
    is_certain: bool
    lengths_vary: bool = False


def likely_separator(cells: Collection[str]) -> Separator | None:
    """Find a mark that may separate lists, given a column's distinct cells.

    In lists, the same part stands at different places in different cells. In names and hierarchies it seldom does.
    """
    whole = set(cells)
    for mark in "|;,\n、，；# /":
        marked = [cell for cell in cells if mark in cell]
        if not marked or all(map(DECIMAL_COMMA.fullmatch, marked)):
            continue
        lists = [[part.strip() for part in cell.split(mark) if part.strip()] for cell in cells]
        if all(len(parts) < 2 for parts in lists):  # as in C#
            continue
        places = Counter(part for _, part in {placed for parts in lists for placed in enumerate(parts)})
        later = [part for parts in lists for part in parts[1:]]
        parts_move = bool(later) and 2 * sum(places[part] > 1 for part in later) >= len(later)
        if mark in " /":  # which so many names hold that only a great many combinations are a sign
            if parts_move and len(cells) > 1.5 * len(places):
                return Separator(mark, marked[0], is_certain=False)
        elif parts_move:
            return Separator(mark, marked[0], is_certain=True)
        elif mark == "|" or f"{mark} " not in marked[0] or all(" " not in part for part in later):  # and not prose
            lengths_vary = len(set(map(len, lists))) > 2
            if mark == "|" or lengths_vary or any(parts[0] in whole for parts in lists if parts[1:]):
                return Separator(mark, marked[0], is_certain=False, lengths_vary=lengths_vary)
    return None
