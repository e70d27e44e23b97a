"""Finding collocations in a token file, and writing it again with them joined."""

from pathlib import Path

import numpy as np

from nearword.arrays import Ints, pack_pairs, unpack_pairs
from nearword.bags import Bags
from nearword.text.phrases import JOINER, Phrases, phrase_starts
from workers.training.corpus.cooccurrence import count_pairs
from workers.training.corpus.token_file import TOKENS_NAME, TokenFile, WordList, write_summary
from workers.training.kernels.compiler import kernel

# Normalised pointwise mutual information (Bouma 2009): 0 for chance, 1 for words that only occur
# together. Unlike word2vec's score, it means the same at every corpus size.
MIN_NPMI = 0.5
MIN_OCCURRENCES = 3


def find_phrases(corpus: TokenFile, min_count: int, threads: int) -> Ints:
    """Find the first id and the second id of each phrase."""
    least = max(min_count, MIN_OCCURRENCES)
    ids = np.flatnonzero(corpus.counts >= least)
    if not len(ids):
        return np.empty((0, 2), np.int64)
    rows = np.full(len(corpus.counts), -1, np.int32)
    rows[ids] = np.arange(len(ids))
    pairs = count_pairs(corpus, rows, rows, (len(ids), len(ids)), (0, 1), threads, lambda _: None)
    pairs = pairs.where((pairs.values >= least) & (pairs.entries.owners() != pairs.entries.rows))
    first = ids[pairs.entries.owners()]
    second = ids[pairs.entries.rows]
    shares = corpus.counts / corpus.report.tokens
    together = pairs.values / corpus.report.tokens
    npmi = np.log(together / (shares[first] * shares[second])) / -np.log(together)
    phrases: Ints = np.column_stack([first, second])[npmi >= MIN_NPMI]
    return phrases


def known_phrases(corpus: TokenFile, phrases: Phrases) -> Ints:
    """Find those of another model's phrases whose words this corpus has."""
    ids = {word: at for at, word in enumerate(corpus.words.take(np.arange(len(corpus.counts))))}
    pairs = [(ids[a], ids[b]) for a, b in phrases if a in ids and b in ids]
    return np.array(pairs, np.int64).reshape(-1, 2)


def write_joined(corpus: TokenFile, pairs: Ints, folder: Path) -> None:
    keys = np.unique(pack_pairs(pairs[:, 0], pairs[:, 1]))
    firsts, seconds = unpack_pairs(keys)
    spelt = list(zip(corpus.words.take(firsts), corpus.words.take(seconds), strict=True))
    phrase_ids, words = _number_phrases(corpus, [JOINER.join(pair) for pair in spelt])
    size = len(words.offsets) - 1
    by_first = Bags(seconds.astype(np.int32), firsts.searchsorted(np.arange(size + 1)).astype(np.int32))
    counts = np.zeros(size, np.int64)
    counts[: len(corpus.counts)] = corpus.counts
    uses = np.zeros(len(keys), np.int64)
    held: Ints = np.empty(0, np.int32)
    with (folder / TOKENS_NAME).open("wb") as file:
        for block in corpus.blocks():
            tokens = np.concatenate([held, block])
            found = np.empty(len(tokens) - 1, np.int32)
            _find_pairs(tokens, by_first, found)
            starts = phrase_starts(found >= 0)
            joined = found[starts]
            uses += np.bincount(joined, minlength=len(keys))
            tokens[starts] = phrase_ids[joined]
            keep = np.ones(len(tokens), bool)
            keep[starts + 1] = False
            held = tokens[-1:][keep[-1:]]  # the last token may pair with the next block's first
            file.write(tokens[:-1][keep[:-1]].data)
        file.write(held.data)
    for ids, sign in ((phrase_ids, 1), (firsts, -1), (seconds, -1)):
        np.add.at(counts, ids, sign * uses)
    write_summary(folder, words, counts, corpus.report, spelt)


@kernel
def _find_pairs(tokens: Ints, by_first: Bags, found: Ints) -> None:
    """Write the number of the phrase that starts at each token, or -1.

    `by_first` has each word's followers, in order.
    """
    for at in range(len(found)):
        low = by_first.offsets[tokens[at]]
        size = by_first.offsets[tokens[at] + 1] - by_first.offsets[tokens[at]]
        while size > 1:
            half = size >> 1
            low += half * (by_first.rows[low + half] <= tokens[at + 1])
            size -= half
        found[at] = low if size and by_first.rows[low] == tokens[at + 1] else -1


def _number_phrases(corpus: TokenFile, joined: list[str]) -> tuple[Ints, WordList]:
    """Give each phrase an id. A phrase shares the id of a token that the text already spelt that way."""
    joiners = np.flatnonzero(corpus.words.text == ord(JOINER))
    similar = np.unique(corpus.words.offsets.searchsorted(joiners, side="right") - 1)
    ids = dict(zip(corpus.words.take(similar), similar.tolist(), strict=True))
    new = [word for word in dict.fromkeys(joined) if word not in ids]
    ids.update((word, at) for at, word in enumerate(new, len(corpus.counts)))
    return np.array([ids[word] for word in joined], np.int32), corpus.words + WordList.of(new)
