import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearword.text.pipeline import Pipeline
from nearword.text.rules import search_tokenizer
from nearword.text.terms import Terms
from nearword.text.word_reader import WordReader
from workers.training.corpus.languages import guess_language, terms_for

TOKENIZER = search_tokenizer()


@pytest.mark.parametrize(
    ("language", "text", "terms"),
    [
        ("en", "getUserNames read_csv", "get user name getusernam read csv readcsv"),
        ("en", "XJ-9000 xj9000", "xj 9000 xj9000 xj 9000 xj9000"),
        ("en", "URLs HTTPServer C++ 1.5", "url http server httpserver c++ 1.5"),
        ("en", "Wi-Fi, T-shirt é-mail up-to-date", "wi fi wifi shirt tshirt mail email up to date"),
        ("en", "LV4109-RED 4471,4472 1,200.5", "lv 4109 red lv4109 lv4109red 4471 4472 44714472 1,200.5"),
        ("en", "The baker's cans", "the baker cans"),
        ("en", "Café <b>RUNNING</b>", "cafe run"),
        ("de", "Die Häuser", "die haus"),
        ("German", "Häuser", "haus"),
        ("tr", "IŞIK İstanbul", "ısık istanbul"),
        ("xx", "Running", "running"),
    ],
)
def test_a_text_becomes_its_terms(language, text, terms):
    assert Pipeline(TOKENIZER, terms=terms_for(language)).tokenize(text) == terms.split()


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("der hund ist in dem haus und die katze auch nicht", "de"),
        ("le chat est dans la maison et il ne dort pas", "fr"),
        ("the dog is in the house and it sleeps", "en"),
        ("num " * 30 + "milk diet study", "en"),  # a Portuguese stop word, but no others
        ("bolt nut washer", "en"),
    ],
)
def test_the_language_is_guessed_from_several_stop_words(text, language):
    assert guess_language({word: text.split().count(word) for word in text.split()}) == language


@given(st.lists(st.lists(st.text("aB1-_.' \n\0é東<>/&;", max_size=20), max_size=4), max_size=3))
def test_remembering_pieces_gives_the_words_of_tokenising_each_text(batches):
    numbers = {}
    terms = Terms()
    reader = WordReader(TOKENIZER, terms, lambda words: np.array([numbers.setdefault(w, len(numbers)) for w in words]))
    for texts in batches:
        bags = reader.read(texts)
        read = [[list(numbers)[at] for at in bags.take(np.array([text])).rows] for text in range(bags.size)]
        assert read == [
            [word for token in TOKENIZER.tokenize(text) for word in terms.words_of(token)] for text in texts
        ]
