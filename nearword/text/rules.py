"""The tokenizers that new models get. A model keeps a copy of its own, so these may change freely."""

from dataclasses import replace
from functools import cache

from nearword.text.tokenizer import Step, Tokenizer, TokenizerName

_DOTLESS_I_LANGUAGES = ("tr", "az", "tur", "aze", "turkish", "azerbaijani")

# Scripts written without spaces between words.
_UNSPACED_LETTER = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{M}\p{Nl}]&&[\u0e00-\U0010ffff]]"
)

# NFKC as a whole would go too far: it turns 10² into 102, and Java™ into JavaTM.
_COMPATIBILITY_FORMS = (
    r"\xb5\u0132\u0133\u017f\u01c4-\u01cc\u01f1-\u01f3\ufb00-\ufb4f"  # the micro sign, long s and ligatures
    r"\xbc-\xbe\u2150-\u217f"  # fractions and Roman numerals
    r"\u2f00-\u2fd5\ufb50-\ufdf9\ufe70-\ufefc"  # Chinese radicals and Arabic letter shapes, as PDFs give them
    r"\uff01-\uff0b\uff0d-\uffee"  # full and half widths, less the comma that Chinese puts between numbers
    r"\U0001d400-\U0001d7ff"  # bold and italic letters
)
_PLAIN_FORMS = (
    Step("replace", r"[\xbc-\xbe\u2150-\u215f](?<=\d.)", r" \g<0>"),  # or 1½ would become 11/2
    Step("replace", r"，(?=[０-９])", ","),
    Step("NFKC", f"[{_COMPATIBILITY_FORMS}]"),
    # Soft hyphens, tatweel, direction marks and variation selectors change how a word looks, not which it is.
    Step(
        "replace", r"[\xad\u0640\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"
    ),
    Step("replace", r"[’ʼ´\u05f3]", "'"),  # with Hebrew's geresh
    Step("replace", r"[”\u05f4]|''(?<=[א-ת]..)", '"'),  # and gershayim
    Step("replace", r"[\u2010\u2011\u2212]", "-"),
    Step("replace", r"\u2044", "/"),
    Step("replace", "♯", "#"),
    Step("replace", "œ", "oe"),
    Step("replace", "Œ", "Oe"),
)
_DOTLESS_I = Step("replace", r"I(?![\u0300-\u036f])", "ı", changes_ascii=True)
_LOWER_CASE = (
    Step("lowercase", changes_ascii=True),
    Step("replace", r"i\u0307", "i"),  # lower-casing İ leaves a dot that nobody types in a query
)

# What ends a name with a dot in it. Any other single dot between words is a full stop that lacks its space.
_WEB_ENDINGS = "com|org|net|edu|gov|io|ai|co|dev|app|info|eu|uk|de|fr|nl|ch|ru|cn|jp|br|au|ca"
_LINK_ENDINGS = "ly|be|me|gl|gg|tv|fm|to|in|us|it|es|se|pl"  # also words, so they count only before a path
_FILE_ENDINGS = (
    "js|jsx|ts|tsx|py|rb|rs|php|java|cpp|cs|sh|sql|css|html?|xml|jsonl?|ya?ml|toml|ini|cfg|conf|config|env|md|txt|log"
    "|csv|tsv|pdf|docx?|xlsx?|pptx?|png|jpe?g|gif|svg|mp[34]|zip|gz|tar|jar|exe|dll|gitignore|htaccess|bashrc"
)

# After a number and a hyphen, these are words of their own. Anything else makes an id.
_MEASURES = (
    "year|month|week|day|hour|minute|second|inch|foot|yard|mile|acre|meter|metre|pound|ounce|ton|gallon|quart|cup"
    "|degree|percent|point|page|piece|part|step|star|story|man|member|game|time|way"
)

# The quote in an acronym stands before its last letter, which may take an ending.
_HEBREW_ACRONYM = r"""|"(?<=[א-ת].)(?=[א-ת](?:י[םת]?|ות)?(?![א-ת]))"""
_PICTURE = r"[\p{Extended_Pictographic}★☆✓✗✘](?<![©®™‼⁉〰])[\p{Emoji_Modifier}\U000e0020-\U000e007f]*+"
_EMOJI = [r"\p{Regional_Indicator}{2}", r"[#*]\u20e3", rf"{_PICTURE}(?:\u200d{_PICTURE})*+"]


def _token_pattern(
    letters: str, digits: str, marks: str = "", joiners: str = "", others: list[str] | None = None
) -> str:
    """Build the pattern of a token, for the given classes of characters.

    A branch that can fail after a long look ahead is bounded, so that time stays linear in the text.
    """
    inside = f"{letters}{digits}{marks}"
    letter = f"[{letters}]"
    run = f"[{letters}{digits}][{inside}]*+"
    space = r"\s\x1c-\x1f"  # regex leaves out the last four, which separate a list's items
    ends = f"(?![{inside}])"
    # don't, new_york, 1.5mm, 10,000, 10:30, 3/4, ps/2, h.264
    joiner = rf"['_]|[.,:/](?<=\d.)(?=\d)|/(?=\d++{ends})|\.(?<=(?<![{inside}]){letter}.)(?=\d){joiners}"
    word = f"{run}(?:(?:{joiner}){run})*+"
    name = f"{run}(?:[-_.]{run}){{0,8}}"
    in_url = rf"[{inside}\-._~:/?#@!$&*+,;=%]"
    rest_of_url = rf"(?:{in_url}|\({in_url}{{0,100}}+\))+(?<![.,;:!?*])"
    further_on = f"(?:[{inside}_]|[-.](?=[{inside}])){{0,64}}?"
    # 10-year-old, 19th-century
    measure = rf"\d{{1,3}}+(?:[.,/]\d++)*+(?i:(?:st|nd|rd|th)-{letter}{{4}}|-(?:{_MEASURES})s?{ends})"
    endings = f"(?i:{_WEB_ENDINGS}|{_FILE_ENDINGS}){ends}"
    starting_with_a_word = [
        rf"(?i:[a-z]{{2,12}}+://|www\.){rest_of_url}",
        rf"{run}(?:[-_.+']{run}){{0,8}}+@{run}(?:-{run})*+\.{run}(?:[-.]{run})*+",  # an e-mail address
        rf"{name}\.(?i:{_WEB_ENDINGS}|{_LINK_ENDINGS})/{rest_of_url}",
        rf"{name}\.{endings}",  # node.js
        rf"(?:{letter}|[pP][hH])(?:\.{letter}{ends})++",  # u.s.a
        rf"(?={word}-[{inside}])(?={further_on}\d)(?={further_on}{letter})(?!{measure}){word}(?:-{word})++",  # ab-12-x
        rf"(?=[{inside}/:]{{0,32}}?\d)(?=[{inside}/:]{{0,32}}?{letter}){run}(?:[/:]{run}){{2,8}}+",  # inv/2024/a
        rf"\d++(?:-\d++){{2,8}}+{ends}",  # a date or a telephone number
        rf"(?={letter}){word}(?:\.(?={letter}){word}){{2,}}+",  # os.path.join
        rf"(?:{letter}{{1,2}}+&{letter}{{1,2}}+\d*+(?:'[sS])?|{letter}/{letter})(?![{inside}+#])",  # at&t, i/o
        rf"{letter}(?:#(?:{run})?|-(?![{inside}-]))",  # c#, a-
        rf"{word}(?:\+\+\d*+{ends}|\+(?![{inside}+]))?",  # c++, c++17, a+
    ]
    branches = [
        r"\n",
        # Shortcuts for most words, which only save trying the others.
        rf"""{run}(?![-'"_.,:/@&][{inside}]|[-+#\u200c\u200d]|://)""",
        rf"{letter}++(?=(?:-{letter}++){{1,4}}+[,.;:)]?\s)",
        f"(?=[{inside}])(?:{'|'.join(starting_with_a_word)})",
        rf"#(?=\d{{0,8}}+{letter}){run}(?:_{run})*+(?:\+\+)?",
        rf"@(?<![{inside}].)_{{0,8}}+{run}(?:(?:[-.]|_++){run})*+_*+",
        rf"""\.(?<![^{space}("'/,#].){endings}""",  # .net
        rf"[-.](?<![^{space}(=<>].)(?=\d){word}",  # .5, -5
        rf"[:;](?<![^{space}{letters}].)-?[()](?![{inside}\"'])",  # a smiley
        *(others or []),
    ]
    return "|".join(branches)


_PATTERN = _token_pattern(r"\p{L}", r"\p{N}", r"\p{M}", rf"|[\u200c\u200d]{_HEBREW_ACRONYM}", _EMOJI)
_ASCII_PATTERN = _token_pattern("a-zA-Z", "0-9")

ITEM_IDS = Tokenizer(
    "whitespace",
    steps=(
        Step("NFKC", "[０-９Ａ-Ｚａ-ｚ]"),
        Step("NFC"),
        # A data frame writes 101.0 for 101 in a column that has a gap.
        Step("replace", r"(?m)^(-?[0-9]+)\.0+$", r"\1", changes_ascii=True),
    ),
)


def language_code(language: str) -> str:
    """Give the ISO 639-1 part of a name such as pt-BR."""
    return language.replace("_", "-").partition("-")[0].lower()


def has_dotless_i(language: str | None) -> bool:
    return language_code(language or "") in _DOTLESS_I_LANGUAGES


@cache
def new_tokenizer(name: TokenizerName = "words", language: str | None = None, keep_markup: bool = False) -> Tokenizer:
    if name == "whitespace":
        return Tokenizer(name, language)
    steps = list(_PLAIN_FORMS)
    if name == "words":
        if has_dotless_i(language):
            steps.append(_DOTLESS_I)
        steps += _LOWER_CASE
    return Tokenizer(
        name,
        language,
        strips_markup=not keep_markup,
        steps=(*steps, Step("NFC")),
        # A hashtag or a mention stays whole, but the # of C# opens none.
        unspaced=rf"(?<![a-zA-Z])[#@](?:{_UNSPACED_LETTER}){{1,20}}+#?(*SKIP)(*FAIL)|((?:{_UNSPACED_LETTER}\p{{M}}*)+)",
        pattern=_PATTERN,
        ascii_pattern=_ASCII_PATTERN,
    )


@cache
def search_tokenizer(keep_markup: bool = False) -> Tokenizer:
    """Keep case, and keep Wi-Fi as one token, whose terms then match both "wifi" and "wi fi".

    Two longer words are seldom written as one, and joining them only dilutes a text's vector.
    """

    def hyphenated(letter: str) -> str:
        return rf"(?<![-\w])(?:{letter}{{1,3}}+-{letter}++|{letter}++-{letter}{{1,3}}+)(?![-\w]|[.@']\w)"

    plain = new_tokenizer("cased", None, keep_markup)
    letter = r"[\p{L}\p{M}]"
    return replace(
        plain, pattern=f"{hyphenated(letter)}|{_PATTERN}", ascii_pattern=f"{hyphenated('[a-zA-Z]')}|{_ASCII_PATTERN}"
    )
