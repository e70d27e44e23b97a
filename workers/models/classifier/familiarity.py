"""Learning what a classifier's training texts are like, so that it can tell when a text is not."""

import numpy as np

from nearword.arrays import Array, Flags
from nearword.bags import Bags
from nearword.models.inference.classifier import pair_hashes
from nearword.models.inference.familiarity import UNFAMILIAR_BELOW, FamiliarityScale, FitTable, rarity_by_length
from nearword.text.hashing import hash_words
from workers.models.classifier.corpus import LabelledCorpus, commonest
from workers.training.corpus.languages import everyday_shares

# Chosen on parts of four training sets, image captions, queries for code and Wikipedia's sentences.
_EVERYDAY_WEIGHT = 0.8
_UNLISTED_SHARE = 3e-6  # in everyday language, of a word of usual length that its list lacks
_UNSEEN_COUNT = 0.25
_PAIR_WEIGHT = 0.5
_PAIR_DISCOUNT = 0.8
_MOST_WORDS = 50_000
_MOST_PAIRS = 50_000
_LEAST_TEXTS = 20
_LEAST_SPAN = 0.5  # of the way from a usual fit down to that of unseen words


def fit_table(corpus: LabelledCorpus, training: Flags, language: str) -> FitTable:
    """Weigh the words and pairs of the chosen texts, and the everyday words that they lack."""
    tokens = corpus.tokens.take(np.flatnonzero(training))
    counts = np.bincount(tokens.rows, minlength=len(corpus.words))
    by_count = commonest(counts, 1)
    kept = by_count[:_MOST_WORDS]
    unseen_count = max(_UNSEEN_COUNT, counts[by_count[_MOST_WORDS:]].max(initial=0) / 2)
    hashes = hash_words(corpus.words)
    pairs, of_pairs, of_first_words = _pair_weights(hashes, tokens, counts)
    words = [corpus.words[at] for at in kept.tolist()]
    shares = everyday_shares(language)
    words += sorted(shares.keys() - set(words))
    # A word is judged as if it were unseen, and then gains by its count and loses by being common everywhere.
    listed = np.array([shares.get(word.lower(), 0) for word in words]).clip(1e-30)
    of_words = -np.maximum(0, _EVERYDAY_WEIGHT * np.log(listed / _UNLISTED_SHARE) + rarity_by_length(words))
    of_words[: len(kept)] += np.log1p(counts[kept] / unseen_count) + of_first_words[kept]
    short_hashes, places = np.unique(np.concatenate([hash_words(words), pairs]).astype(np.uint32), return_index=True)
    return FitTable(short_hashes, np.concatenate([of_words, of_pairs])[places].astype(np.float16))


def _pair_weights(hashes: Array, tokens: Bags, counts: Array) -> tuple[Array, Array, Array]:
    """Weigh how much likelier a word is after another than anywhere, by absolute discounting.

    It gives the common pairs' hashes and gains, and what each word loses since it makes other pairs less likely.
    """
    pairs, places, together = np.unique(pair_hashes(hashes, tokens), return_index=True, return_counts=True)
    kept = commonest(together, 2, _MOST_PAIRS)
    places = places[kept]
    # The start of a text stands as one more word.
    firsts = np.where(tokens.places()[places] > 0, tokens.rows[places - 1], len(counts))
    totals = np.append(counts, tokens.size).clip(1)
    chances = (together[kept] - _PAIR_DISCOUNT) / totals[firsts]
    left_over = 1 - np.bincount(firsts, chances, len(totals))
    anywhere = counts[tokens.rows[places]] / len(tokens.rows)
    gains = np.log1p(chances / (left_over[firsts] * anywhere))
    return pairs[kept], _PAIR_WEIGHT * gains, _PAIR_WEIGHT * np.log(left_over[:-1])


def fit_scale(fits: Array) -> FamiliarityScale | None:
    """Find where held-out texts' fits lie. None if they are too few to say."""
    if len(fits) < _LEAST_TEXTS:
        return None
    lowest, usual = np.quantile(fits, [UNFAMILIAR_BELOW, 0.5]).tolist()
    # Texts from a template all fit alike, and one new word must not make a text unfamiliar.
    return FamiliarityScale(usual, min(lowest, usual - _LEAST_SPAN * max(1, usual)))
