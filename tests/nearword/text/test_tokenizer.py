import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.readers.source import Report
from nearword.errors import TooLarge
from nearword.models.upgrades import format_1_tokenizer
from nearword.text.phrases import join_phrases
from nearword.text.pipeline import Pipeline
from nearword.text.rules import new_tokenizer
from tests.samples import as_file, topic_lines
from workers.training.corpus.encoder import encode_text
from workers.training.corpus.token_file import TokenFile

WORDS = new_tokenizer()
TRICKY = "aAzé'’_.,-1 \n\t\xa0\u2009\u0301\xadİΣςहि्ी学习。ฉันー😀"
FRAGMENTS = [*"a1 \n.-+#@/:(),&;<>½ﷺ", "js", "com", "www.", "ab://", "<b>", "</b>", "<a b='", "&amp;", "<!--", "-->"]
TEXTS = (
    st.text(TRICKY, max_size=60)
    | st.text(st.characters(exclude_categories=["Cs"]), max_size=30)
    | st.text("ab ", max_size=200)
    | st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)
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
        # Ordinary punctuation
        ("the end.Next,one;two... wait...what?! and/or -- a+b", "the end next one two wait what and or a b"),
        ("well-known 10-year-old, 19th-century 1990-1995", "well known 10 year old 19th century 1990 1995"),
        ("fish&chips © Java™ *bold* #1 2 @ 5", "fish chips java bold 1 2 5"),
        # Names, ids and numbers
        ("C++, C#, F♯; C. (c++17) C/C++ A+", "c++ c# f# c c++17 c c++ a+"),
        (".NET, ASP.NET and Node.js. os.path.join a.tar.gz", ".net asp.net and node.js os.path.join a.tar.gz"),
        ("AT&T's R&D, I/O, U.S. and U.S.A., J.K.Rowling", "at&t's r&d i/o u.s and u.s.a j.k rowling"),
        ("AB-1234-X, COVID\u201119; v1.2.3-rc1 H.264 PS/2.", "ab-1234-x covid-19 v1.2.3-rc1 h.264 ps/2"),
        ("3/4, ¾ or 1½ at 10:30 on 2024-01-15, .5 10²", "3/4 3/4 or 1 1/2 at 10:30 on 2024-01-15 .5 10²"),
        ("#NLP, @Bob_x. <a.b+c@ex-ample.co.uk>!", "#nlp @bob_x a.b+c@ex-ample.co.uk"),
        ("see https://a.org/B_(c). (www.x.se/?a=1&copy=2)", "see https://a.org/b_(c) www.x.se/?a=1&copy=2"),
        ("bread😍😍😡 👍🏽 👨\u200d👩\u200d👧 🇩🇪🇫🇷 ❤\ufe0f :)", "bread 😍 😍 😡 👍🏽 👨\u200d👩\u200d👧 🇩🇪 🇫🇷 ❤ :)"),
        ("bit.ly/3xY, 123-ABCD inv/2024/a 00:1A:2B S&P500", "bit.ly/3xy 123-abcd inv/2024/a 00:1a:2b s&p500"),
        ("#東京 #春节快乐#今天很好 @张三 C#语言 #c++", "#東京 #春节快乐 今天 很好 @张三 c# 语言 #c++"),
        ("O- is −5, so good:) ★☆ ✓", "o- is -5 so good :) ★ ☆ ✓"),
        ("צה''ל donʼt don´t café\x1f.net", "צה\"ל don't don't café .net"),
        # Other forms of the same letters
        ("ＡＢＣ１２３ Ｃ＋＋ ｶﾞｲﾄﾞ ﬁrst Œuf 𝐁𝐨𝐥𝐝 2008，2009", "abc123 c++ ガイド first oeuf bold 2008 2009"),
        ("كتـــاب ﻛﺘﺎﺏ", "كتاب كتاب"),
        ('ארה"ב ארה״ב ה"ספר"', 'ארה"ב ארה"ב ה ספר'),
        # Markup, and what only looks like it
        ('<p class="a>b">one<BR/>two</p> <b>W</b>ord 10<sup>2</sup>', "one two word 10 2"),
        ("a<script>var x</script>b <style>p {}</style><!-- c -->d", "a b d"),
        ("don&#39;t caf&eacute;&nbsp;&amp;quot;x &lt;i&gt;y&lt;/i&gt; &nothing;", "don't café x y nothing"),
        ('<doc id="1" title=""A" B"> <ref>x</ref> </doc>', "x"),
        ("\x1b[1;32mgreen\x1b[0m \x1b[2Kok", "green ok"),
        ("a < b, c > d; x<b and y>z; List<int> Set<Header>", "a b c d x b and y z list int set header"),
        ("Task<S>Run <table> a&nbspb &amp c #033[31mred^[[0m", "task s run a b c red"),
        ("use the <script> tag", "use the script tag"),
    ],
)
def test_words(text, tokens):
    assert WORDS.tokenize(text) == tokens.split(" ")


def test_options_settle_casing_and_markup():
    assert new_tokenizer(language="tr-TR").tokenize("Işık İyi I\u0307yi KIZ") == ["ışık", "iyi", "iyi", "kız"]
    assert new_tokenizer(language="de").tokenize("Ich") == ["ich"]
    assert new_tokenizer(keep_markup=True).tokenize("a<br>b &amp;") == ["a", "br", "b", "amp"]
    assert new_tokenizer("cased").tokenize("<b>Node.JS</b>, C++") == ["Node.JS", "C++"]


@settings(max_examples=300)
@given(TEXTS)
def test_composed_and_decomposed_text_agree(text):
    assert WORDS.tokenize(unicodedata.normalize("NFD", text)) == WORDS.tokenize(unicodedata.normalize("NFC", text))
    assert new_tokenizer("whitespace").tokenize(text) == text.split()


@settings(max_examples=300)
@given(TEXTS.filter(str.isascii))
def test_the_pattern_for_ascii_agrees_with_the_general_one(text):
    assert WORDS.tokenize(f"{text} é") == [*WORDS.tokenize(text), "é"]


@given(st.text("aZ9'_.,-+#@/<>&; ", max_size=60))
def test_format_1s_rules_give_what_its_release_did(text):
    released = re.findall(r"[a-z0-9]+(?:(?:['_]|(?<=\d)[.,](?=\d))[a-z0-9]+)*", text.lower())
    assert format_1_tokenizer("words").tokenize(text) == released
    assert format_1_tokenizer("words").tokenize(f"{text} ﬁ😍Ａ’s") == [*released, "ﬁ", "ａ's"]


def decoded(folder):
    file = TokenFile(folder)
    stream = [word or "\n" for word in file.words.take(file.read(0, file.length))]
    assert Counter(token for token in stream if token != "\n") == {
        w: c for w, c in zip(file.words.take(np.arange(len(file.counts))), file.counts, strict=True) if c
    }
    return stream


@settings(max_examples=200)
@given(
    text=TEXTS,
    size=st.integers(1, 40),
    tokenizer=st.sampled_from([*map(new_tokenizer, ["words", "cased", "whitespace"]), format_1_tokenizer("words")]),
)
def test_the_encoder_gives_the_tokens_that_queries_get_however_the_text_is_cut(tmp_path, text, size, tokenizer):
    text += "\n"
    encode_text((text[at : at + size] for at in range(0, len(text), size)), Pipeline(tokenizer), tmp_path, Report())
    lines = filter(None, map(tokenizer.tokenize, text.split("\n")))
    assert decoded(tmp_path) == [token for line in lines for token in [*line, "\n"]]


@pytest.mark.parametrize("unit", ['one <a href="x y">two</a> <script>a b</script> ', "一。three,"])
def test_a_line_of_any_length_is_cut_outside_its_tags_and_tokens(tmp_path, monkeypatch, unit):
    monkeypatch.setattr("nearword.limits.UNBROKEN_CHARACTERS", 70_000)
    times = 200_000 // len(unit)
    text = unit * times + "\n"
    encode_text((text[at : at + 997] for at in range(0, len(text), 997)), Pipeline(WORDS), tmp_path, Report())
    assert decoded(tmp_path) == [*WORDS.tokenize(text), "\n"]


def test_the_encoder_outgrows_its_tables_and_its_memory_of_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("workers.training.corpus.encoder._MAX_PIECES", 500)
    words = [f"{'long' * (number % 7)}{number % 3000}" for number in range(30_000)]
    report = Report()
    encode_text(
        [*(" ".join(words[at : at + 100]) + ", " for at in range(0, 30_000, 100)), "x" * 300, "\n"],
        Pipeline(WORDS),
        tmp_path,
        report,
    )
    assert decoded(tmp_path) == [*words, "\n"]
    assert report.summary() == {"rows": 1, "tokens": 30_000, "dropped": {"tokens over 256 characters": 1}}


def test_text_with_nothing_between_words_is_refused_early(tmp_path):
    with pytest.raises(TooLarge, match="nothing between words"):
        encode_text(iter(lambda: "x" * 100_000, None), Pipeline(WORDS), tmp_path, Report())


def test_phrases_are_joined_in_the_corpus_as_in_queries(workshop, monkeypatch):
    monkeypatch.setattr("workers.training.corpus.token_file._BLOCK_TOKENS", 7)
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
