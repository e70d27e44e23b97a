"""Which language a text is in, and that language's stemmer, stop words and common words."""

from collections import Counter
from collections.abc import Mapping
from functools import cache

from bm25s import stopwords
from spellchecker import SpellChecker

from nearword.text.rules import has_dotless_i, language_code, new_tokenizer
from nearword.text.terms import Terms

_STEMMERS = {
    "ar": "arabic",
    "hy": "armenian",
    "eu": "basque",
    "ca": "catalan",
    "cs": "czech",
    "da": "danish",
    "nl": "dutch",
    "en": "english",
    "eo": "esperanto",
    "et": "estonian",
    "fi": "finnish",
    "fr": "french",
    "de": "german",
    "el": "greek",
    "hi": "hindi",
    "hu": "hungarian",
    "id": "indonesian",
    "ga": "irish",
    "it": "italian",
    "lt": "lithuanian",
    "ne": "nepali",
    "no": "norwegian",
    "nb": "norwegian",
    "nn": "norwegian",
    "fa": "persian",
    "pl": "polish",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sr": "serbian",
    "es": "spanish",
    "sv": "swedish",
    "ta": "tamil",
    "tr": "turkish",
    "yi": "yiddish",
}
_STOP_WORDS = {
    "en": stopwords.STOPWORDS_EN_PLUS,
    "da": stopwords.STOPWORDS_DANISH,
    "de": stopwords.STOPWORDS_GERMAN,
    "es": stopwords.STOPWORDS_SPANISH,
    "fr": stopwords.STOPWORDS_FRENCH,
    "it": stopwords.STOPWORDS_ITALIAN,
    "nl": stopwords.STOPWORDS_DUTCH,
    "no": stopwords.STOPWORDS_NORWEGIAN,
    "pt": stopwords.STOPWORDS_PORTUGUESE,
    "ru": stopwords.STOPWORDS_RUSSIAN,
    "sv": stopwords.STOPWORDS_SWEDISH,
    "tr": stopwords.STOPWORDS_TURKISH,
}
_COMMON_WORDS = 10_000
_MOST_SHARE_OF_ONE = 0.02  # a few words, such as "de" or "la", may be common for other reasons
_LEAST_STOP_SHARE = 0.07  # of a text's words. Codes and short titles have fewer, and are taken for English


def terms_for(language: str | None) -> Terms:
    """Give a language's rules. Without one, or for one that has no stemmer, words are their own terms."""
    code = language_code(language or "")
    code = {name: own for own, name in reversed(_STEMMERS.items())}.get(_STEMMERS.get(code, code), code)
    plain = Terms(dotless_i=has_dotless_i(language))
    tokens = new_tokenizer("cased").tokenize(" ".join(_STOP_WORDS.get(code, ())))
    stop_words = sorted({plain.words_of(token)[-1] for token in tokens})
    return Terms(_STEMMERS.get(code), tuple(stop_words), plain.dotless_i)


def guess_language(counts: Mapping[str, int]) -> str:
    """Choose the language whose stop words are commonest among some counted words."""
    total = sum(counts.values())
    shares = {
        code: sum(min(counts.get(word, 0) / total, _MOST_SHARE_OF_ONE) for word in set(own) if len(word) > 1)
        for code, own in _STOP_WORDS.items()
    }
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > _LEAST_STOP_SHARE else "en"


@cache
def everyday_shares(language: str) -> dict[str, float]:
    """Give a language's commonest words, each with its share of everyday speech. Empty if they are not known."""
    if (code := language_code(language)) not in SpellChecker.languages():
        return {}
    counts = SpellChecker(code).word_frequency
    return {word: count / counts.total_words for word, count in Counter(counts.dictionary).most_common(_COMMON_WORDS)}
