"""Character n-grams."""

import pytest
from gensim.models.fasttext import ft_ngram_hashes

from nearword.text.subwords import Ngrams


@pytest.mark.parametrize(("shortest", "longest"), [(3, 6), (1, 2), (5, 5)])
def test_ngrams_hash_as_fasttexts_do(shortest, longest):
    words = ["a", "where", "naïve", "日本語", "😀x", "привет"]
    buckets, offsets = Ngrams(shortest, longest, 1000).of([word.encode() for word in words])
    for at, word in enumerate(words):
        assert sorted(buckets[offsets[at] : offsets[at + 1]]) == sorted(ft_ngram_hashes(word, shortest, longest, 1000))
