"""Sessions, labelled texts, word pairs and parallel files."""

import itertools
import random
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from app.readers import sessions
from app.readers.labelled import labelled_texts
from app.readers.pairs import analogy_questions, scored_pairs
from app.readers.parallel import aligned_files, table_pairs
from app.readers.sessions import SessionLog
from app.readers.source import LabelOptions, Report, SessionColumns
from nearword.errors import NearwordError
from nearword.text.rules import ITEM_IDS


def read_sessions(source, columns, keeps_names=True):
    """Give the events' items, and the sessions' lengths, in the order of the sessions' names."""
    with tempfile.TemporaryDirectory() as folder:
        log = SessionLog(Path(folder), ITEM_IDS, keeps_names).read(source, columns, Report())
        found = []
        for part in log.parts():
            lists = [[log.items[row] for row in rows] for rows in np.split(part.events.rows, part.events.offsets[1:-1])]
            found += zip(part.names or lists, lists, strict=True)
    return [item for _, items in sorted(found) for item in items], [len(items) for _, items in sorted(found)]


def sessions_of(source, rows, **options):
    table = source("User ID;Item;When\n" + "\n".join(map(";".join, rows)), "a.csv")
    return read_sessions(table, SessionColumns("user_id", "item", "when"), **options)


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "1700000000000000001", "1700000000000000002"],
        ["-1", "0,5", "2.25", "1e3"],
        ["2024-01-09", "2024-01-10T01:00:00+02:00", "2024-01-09 23:30:00Z", "2024-11-01"],
        ["9/1/2024 9:00", "9/1/2024 10:00", "13/1/2024", "2/2/2024 0:01"],
        ["1/13/24 11:00 AM", "1/13/24 1:00 PM", "2/1/24", "10/1/24"],
        [
            f"{day}/Oct/2023:13:55:36 {zone}"
            for day, zone in ((9, "+0000"), (10, "+0200"), (10, "+0000"), (11, "+0000"))
        ],
        [f"2024-01-01 10:00:00.{part} +0100" for part in ("1", "123", "2", "9")],
        [f"{day}, 2024 @ 10:00:00.000" for day in ("Jan 5", "Jan 15", "Feb 1", "Dec 1")],
        ["1/13/2024, 9:00:00 AM", "1/13/2024, 10:00:00 AM", "1/13/2024, 1:00:00 PM", "2/1/2024, 1:00:00 AM"],
        ["31.12.2023", "01.02.2024", "02.02.2024", "01.03.2024"],
    ],
)
def test_sessions_follow_time_and_keep_ids_verbatim(source, times):
    items = ["007", "7", "NA", "Toy Story (1995)"]
    rows = [("01", item, time) for item, time in zip(items, times, strict=True)] + [("1", "Z", times[0]), ("", "", "")]
    assert sessions_of(source, rows[::-1]) == ([*items, "Z"], [4, 1])


def test_a_list_of_items_keeps_its_order_at_one_time(source):
    assert sessions_of(source, [("u", "g", "2"), ("u", str(list("abcdef")), "1")]) == (list("abcdefg"), [7])


def test_the_order_of_rows_makes_no_difference_even_with_ties(source):
    rows = [(f"u{n % 5}", f"i{n}", str(n // 20)) for n in range(100)]
    assert sessions_of(source, rows) == sessions_of(source, random.Random(0).sample(rows, 100))


@pytest.mark.parametrize("keeps_names", [False, True])
def test_a_log_that_is_sorted_in_many_runs_gives_the_same_sessions(source, monkeypatch, keeps_names):
    chance = random.Random(0)
    rows = [
        (f"u{int(chance.paretovariate(0.5))}", f"i{n % 700}", f"{chance.randint(1, 12)}/3/2024") for n in range(3000)
    ]
    rows.append(("u1", "last", "13/3/2024"))  # only this shows that the day comes first
    expected = sessions_of(source, rows, keeps_names=keeps_names)
    monkeypatch.setattr(sessions, "EVENTS_AT_ONCE", 256)
    monkeypatch.setattr(sessions, "event_blocks", partial(sessions.event_blocks, rows=100))
    assert sessions_of(source, rows, keeps_names=keeps_names) == expected and sum(expected[1]) == 3001


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1,2\n1,11\n2,1\n", "12"),
        ("u1,2\nu1,11\nu2,1\n", "12"),
        ("who,what\nu1,2\nu1,11\nu2,1\n", "12"),
        ("who,what\n2024-01,2\n2024-01,11\n2024-02,1\n", "12"),
        ("0,1\nu1,2\nu1,11\nu2,1\n", "01"),
        (",0,1\n0,1,2\n1,1,11\n2,2,1\n", "01"),
        ('{"u": 1, "i": ["2", 11]}\n{"u": 2, "i": [1]}\n', "ui"),
        ("u|i\n1|['2', '11']\n2|1\n3|[]\n", "ui"),
    ],
)
def test_sessions_by_column_number_or_as_lists(source, content, columns):
    assert read_sessions(source(content, "a.csv"), SessionColumns(*columns, None))[0] == ["2", "11", "1"]


@pytest.mark.parametrize(
    ("times", "message"), [(["01/02/2024", "02/01/2024"], "day or the month"), (["1", "soon"], "'soon'")]
)
def test_unclear_times_are_refused(source, times, message):
    with pytest.raises(NearwordError, match=message):
        sessions_of(source, [("u", "i", time) for time in times])


LABELLED = {
    "fasttext.txt": "\ufeff__label__007 a spy, at large\r\n\r\nnone of these apply __label__NA\r\n",
    "fasttext.csv": "__label__007 a spy, at large\n__label__NA none of these apply\n",
    "prefixed.csv": '__label__007,"a spy, at large"\n__label__NA,none of these apply\n',
    "sheet.csv": 'Survey;;\nID;Category;Comment\n1;007;"a spy,\nat large"\n'
    "2; NA ;none of these apply\n3;;not yet labelled here\n",
    "no-header.tsv": "007\ta spy, at large\nNA\tnone of these apply\n",
    "question.csv": 'What did you make of it?,label\n"a spy, at large",007\nnone of these apply,NA\n',
    "joined.csv": '\ufefftext,label\n"a spy, at large",007\n\ufefftext,label\nnone of these apply,NA\n',
    "tabs.txt": "a spy, at large\t007\nnone of these apply\tNA\n",
    "lists.csv": 'text,tags\n"a spy, at large","[""007""]"\nnone of these apply,[\'NA\']\n',
    "rows.jsonl": '{"text": "a spy, at large", "labels": ["007"]}\n{"text": "none of these apply", "labels": "NA"}\n',
}


@pytest.mark.parametrize("name", LABELLED)
def test_labels_stay_text(source, name):
    examples = [
        (" ".join(text.split()), labels)
        for text, labels in labelled_texts(source(LABELLED[name], name), LabelOptions(), Report())
    ]
    assert examples == [("a spy, at large", ["007"]), ("none of these apply", ["NA"])]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("a spy at large\nnone of these apply\n", "a.txt", "__label__NAME.*label column"),
        ("well, a spy at large\nno, none of these apply\n", "a.txt", "__label__NAME"),
        ("text,colour,size\na spy at large,red,big\n", "a.csv", "`label_column`.*'colour', 'size'"),
    ],
)
def test_missing_or_unclear_labels_are_refused(source, content, name, message):
    with pytest.raises(NearwordError, match=message):
        list(labelled_texts(source(content, name), LabelOptions(), Report()))


@pytest.mark.parametrize(
    "content",
    [
        "oak elm 9.5\noak  tin 0.25\nelm ash 7\n",
        "# by two judges\noak\telm\t9.5\r\noak tin\t0.25\r\n\r\nelm\tash\t7",
        "Tree words of spring\nword 1 word 2 score\noak elm 9,5\noak tin 0,25\nelm ash 7\n",
        "Word 1;Word 2;Score\noak;elm;9,5\noak;tin;0,25\nelm;ash;7\n;;\n",
        "oak, elm, 9.5\noak, tin, 0.25\nelm, ash, 7\n",
        "first,second,how alike\noak,elm,9.5\noak,tin,0.25\nelm,ash,7\n",
        "word1\tword2\tPOS\tSimLex999\tSD\noak\telm\tN\t9.5\t1\noak\ttin\tN\t0.25\t2\nelm\tash\tN\t7\t1\n",
        ",word1,word2,similarity\n0,oak,elm,9.5\n1,oak,tin,0.25\n2,elm,ash,7\n",
    ],
)
def test_scored_pairs(source, content):
    assert scored_pairs(source(content), None, Report()) == [
        ("oak", "elm", 9.5),
        ("oak", "tin", 0.25),
        ("elm", "ash", 7),
    ]


def test_a_row_that_is_no_pair_or_question_is_refused_by_line(source):
    with pytest.raises(NearwordError, match="line 2"):
        scored_pairs(source("a b 1\nc d high\ne f 2\n"), None, Report())
    with pytest.raises(NearwordError, match="line 2"):
        analogy_questions(source("a b c d\na b c\n"), Report())


def test_analogy_sections_are_optional(source):
    found = analogy_questions(source("a b c d\n: towns;;;\ne;f;New York;h\n"), Report())
    assert found == {"": [list("abcd")], "towns": [["e", "f", "New York", "h"]]}


def test_parallel_files_never_shift(source):
    pairs = aligned_files(source("one\n\nthree\n\n\n"), source("eins\r\nzwei\r\ndrei"), [], Report())
    assert list(pairs) == [("one", "eins"), ("", "zwei"), ("three", "drei")]
    with pytest.raises(NearwordError, match=r"has 3 lines.*has 2\."):
        list(aligned_files(source("a\nb\nc\n"), source("a\nb\n"), [], Report()))


@pytest.mark.parametrize(
    "content",
    [
        "oak Eiche\nsource Quelle\n",
        "oak\tEiche\nsource\tQuelle\n",
        "DE;EN\nEiche;oak\nQuelle;source\n",
        "German,English\nEiche,oak\nQuelle,source\n",
    ],
)
def test_dictionaries(source, content):
    assert list(table_pairs(source(content), ["en", "de"], [], Report())) == [("oak", "Eiche"), ("source", "Quelle")]


def test_words_that_spell_language_codes_are_not_a_header(source):
    pairs = [("the", "die"), ("it", "es"), ("dog", "hund")]
    dictionary = source("".join(f"{english}\t{german}\n" for english, german in pairs), "dictionary.tsv")
    assert list(table_pairs(dictionary, ["en", "de"], [], Report())) == pairs


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ('["a\\/b", "\\ud83d\\ude00"]', ["a/b", "😀"]),
        ("['a', 'b c']", ["a", "b c"]),
        ("['a' 'b c']", ["a", "b c"]),
        ("[0, 10]", ["[0, 10]"]),
    ],
)
def test_a_list_of_labels_saved_in_one_cell(source, cell, labels):
    examples = labelled_texts(source(f"text\ttags\nsome words\t{cell}\n", "a.tsv"), LabelOptions(), Report())
    assert list(examples) == [("some words", labels)]


def test_labels_cannot_be_part_of_the_text(source):
    with pytest.raises(NearwordError, match="also text"):
        list(labelled_texts(source("text,label\na,b\n", "a.csv"), LabelOptions(["text", "label"]), Report()))


def test_composed_and_decomposed_labels_are_one(source):
    examples = labelled_texts(source("__label__caf\xe9 a\n__label__cafe\u0301 b\n"), LabelOptions(), Report())
    assert [labels for _, labels in examples] == [["caf\xe9"], ["caf\xe9"]]


def test_ids_are_not_taken_for_a_missing_text_column(source):
    with pytest.raises(NearwordError, match="text_column"):
        list(labelled_texts(source("id,label\n1,a\n2,b\n3,a\n", "a.csv"), LabelOptions(), Report()))


def test_a_bad_first_row_under_a_header_is_not_taken_for_a_title(source):
    with pytest.raises(NearwordError, match="line 2"):
        scored_pairs(source("word1,word2,score\na,b,n/a\nc,d,1\ne,f,2\n"), None, Report())


def items_of(source, content, columns="123", separator=None):
    named = SessionColumns(columns[0], columns[1], columns[2:] or None, separator)
    return read_sessions(source(content, "log"), named)


@pytest.mark.parametrize("delimiter", ["::", " ", "   ", "|"])
@pytest.mark.parametrize("header", ["", "user,item,time\n"])
def test_logs_with_other_delimiters(source, delimiter, header):
    content = f"{header}1,120,20\n1,110,10\n2,130,10\n".replace(",", delimiter)
    assert items_of(source, content) == (["110", "120", "130"], [2, 1])


def test_two_spellings_of_an_id_are_one(source):
    content = "1,101,1\n1.0,caf\xe9,2\n2,101.0,1\n2,cafe\u0301,2\n2,1.10,3\n"
    assert items_of(source, content) == (["101", "caf\xe9", "101", "caf\xe9", "1.10"], [2, 3])


@pytest.mark.parametrize("mark", ",;| ")
def test_cells_that_look_like_baskets_are_never_taken_for_items_in_silence(source, mark):
    baskets = [mark.join(items) for items in itertools.permutations(["i1", "i2", "i3"], 2)]
    content = "".join(f'{number}\t"{basket}"\n' for number, basket in enumerate(baskets))
    with pytest.raises(NearwordError, match="`item_separator`"):
        items_of(source, content, "12")
    assert set(items_of(source, content, "12", mark)[0]) == {"i1", "i2", "i3"}
    assert items_of(source, content, "12", "")[0] == baskets


def test_titles_with_commas_are_items(source):
    titles = ["Matrix, The", "Mask, The", "Heat", "shirt|red", "shirt|blue"]
    assert items_of(source, "".join(f"1\t{title}\n" for title in titles), "12")[0] == titles


@pytest.mark.parametrize("score", ["", " 0.9"])
def test_a_dictionarys_scores_and_longer_entries_shift_nothing(source, score):
    content = "".join(f"{line}{score}\n" for line in ["ice cream Eis", "oak Eiche", "elm Ulme"])
    assert list(filter(any, table_pairs(source(content), ["en", "de"], [], report := Report()))) == [
        ("oak", "Eiche"),
        ("elm", "Ulme"),
    ]
    assert report.dropped == {"lines with more than two words": 1}


def test_sessions_as_databases_and_event_logs_export_them(source):
    assert items_of(source, "1\t{a,b}\n2\t[b, c]\n3\t\\N\nNULL\td\n", "12", ",") == (list("abbc"), [2, 2])
    times = ["Wed Oct 10 20:19:20 +0000 2018", "Mon Jan 01 09:00:00 +0000 2018"]
    assert sessions_of(source, [("u", "b", times[0]), ("u", "a", times[1])])[0] == ["a", "b"]
    events = '{"s": 1, "events": [{"aid": 7, "ts": 20}, {"aid": 8, "ts": 10}]}\n' * 2
    assert read_sessions(source(events), SessionColumns("s", "events.aid", "events.ts"))[0] == ["8", "8", "7", "7"]
