"""Joining learned collocations, such as new_york, in a stream of tokens."""

from itertools import pairwise

import numpy as np

from nearword.arrays import Flags, Ints

JOINER = "_"
Phrases = frozenset[tuple[str, str]]


def phrase_starts(is_phrase: Flags) -> Ints:
    """Choose which adjacent pairs to join, given which are phrases. Of two that overlap, the left wins."""
    candidates = np.flatnonzero(is_phrase)
    opens_run = np.diff(candidates, prepend=-2) > 1
    run_start = np.maximum.accumulate(np.where(opens_run, candidates, 0))
    starts: Ints = candidates[(candidates - run_start) % 2 == 0]
    return starts


def join_phrases(tokens: list[str], phrases: Phrases) -> list[str]:
    is_phrase = [pair in phrases for pair in pairwise(tokens)]
    if not any(is_phrase):
        return tokens
    joined = list(tokens)
    for start in phrase_starts(np.array(is_phrase)):
        joined[start : start + 2] = JOINER.join(tokens[start : start + 2]), ""
    return [token for token in joined if token]
