import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import TooLarge
from app.readers.source import Report
from app.text.phrases import join_phrases
from app.text.tokenizer import tokenize
from tests.samples import as_file, topic_lines
from workers.corpus.encoder import encode_text
from workers.corpus.token_file import TokenFile

TRICKY = "aAzé'’_.,-1 \n\t\xa0\u2009\u0301\xadİΣςहि्ी学习。ฉันー😀"
TEXTS = (
    st.text(TRICKY, max_size=60)
    | st.text(st.characters(exclude_categories=["Cs"]), max_size=30)
    | st.text("ab ", max_size=200)
)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don’t cut 1.5mm, or 10,000 (e-mail)!", "don't cut 1.5mm or 10,000 e mail"),
        ("CAFE\u0301 café hy\xadphen İstanbul", "café café hyphen istanbul"),
        ("a\xa0b\u2009c\u3000d\u2028e", "a b c d e"),
        ("मुझे हिन्दी पसंद है।", "मुझे हिन्दी पसंद है"),
        ("学生喜欢iPhone和语言。", "学生 喜欢 iphone 和 语言"),
        ("私は東京でコーヒー", "私 は 東京 で コーヒー"),
        ("ฉันชอบกินข้าว", "ฉัน ชอบ กิน ข้าว"),
        ("한국어 공부 می\u200cخواهم", "한국어 공부 می\u200cخواهم"),
    ],
)
def test_words(text, tokens):
    assert tokenize(text, "words") == tokens.split(" ")


@given(TEXTS)
def test_composed_and_decomposed_text_agree(text):
    assert tokenize(unicodedata.normalize("NFD", text), "words") == tokenize(
        unicodedata.normalize("NFC", text), "words"
    )
    assert tokenize(text, "whitespace") == text.split()


def decoded(folder):
    file = TokenFile(folder)
    stream = [word or "\n" for word in file.words.take(file.read(0, file.length))]
    assert Counter(token for token in stream if token != "\n") == {
        w: c for w, c in zip(file.words.take(np.arange(len(file.counts))), file.counts, strict=True) if c
    }
    return stream


@given(text=TEXTS, size=st.integers(1, 40), tokenizer=st.sampled_from(["words", "cased", "whitespace"]))
def test_the_encoder_gives_the_tokens_that_queries_get_however_the_text_is_cut(tmp_path, text, size, tokenizer):
    text += "\n"
    encode_text((text[at : at + size] for at in range(0, len(text), size)), tokenizer, tmp_path, Report())
    lines = filter(None, (tokenize(line, tokenizer) for line in text.split("\n")))
    assert decoded(tmp_path) == [token for line in lines for token in [*line, "\n"]]


def test_the_encoder_outgrows_its_tables_and_its_memory_of_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("workers.corpus.encoder._MAX_PIECES", 500)
    words = [f"{'long' * (number % 7)}{number % 3000}" for number in range(30_000)]
    report = Report()
    encode_text(
        [*(" ".join(words[at : at + 100]) + ", " for at in range(0, 30_000, 100)), "x" * 300, "\n"],
        "words",
        tmp_path,
        report,
    )
    assert decoded(tmp_path) == [*words, "\n"]
    assert report.summary() == {"rows": 1, "tokens": 30_000, "dropped": {"tokens over 256 characters": 1}}


def test_text_with_nothing_between_words_is_refused_early(tmp_path):
    with pytest.raises(TooLarge, match="nothing between words"):
        encode_text(iter(lambda: "x" * 100_000, None), "words", tmp_path, Report())


def test_phrases_are_joined_in_the_corpus_as_in_queries(workshop, monkeypatch):
    monkeypatch.setattr("workers.corpus.token_file._BLOCK_TOKENS", 7)
    lines = [
        f"{line} New York City" if at % 5 else f"new_york {line} York New"
        for at, line in enumerate(topic_lines(300, 6, topics=1, words=40))
    ]
    space = workshop.run(type="cbow", dataset=as_file(lines), phrases=True, epochs=1).space()
    assert ("new", "york") in space.pipeline.phrases and not any(
        "t0" in word for pair in space.pipeline.phrases for word in pair
    )
    counts = Counter(token for line in lines for token in space.pipeline.tokenize(line))
    assert dict(zip(space.vocabulary.words(range(len(counts))), space.vocabulary.counts, strict=True)) == counts
    assert counts["new_york"] == 300 and space.row("New York") == space.row("new_york") >= 0
    assert join_phrases(list("aaaab"), frozenset({("a", "a"), ("a", "b")})) == ["a_a", "a_a", "b"]
