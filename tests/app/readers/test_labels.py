"""However a row's labels are written, they are read as meant, or the file is refused with the remedy."""

import itertools

import numpy as np
import pandas
import pytest

from app.readers.labelled import labelled_texts
from app.readers.source import LabelOptions, Report
from nearword.errors import NearwordError
from tests.app.readers.test_corpora import json_lines, table, workbook

TEXTS = ["warm bread, today", "stale old crust", "fresh white rolls", "burnt black toast"]
LABELS = [["a", "b"], ["b"], ["a"], ["b", "a"]]
ROWS = list(zip(TEXTS, LABELS, strict=True))


def read(source, content, name="data", known=(), **options):
    examples = labelled_texts(source(content, name), LabelOptions(**options), Report(), known)
    return [(" ".join(text.split()), sorted(labels)) for text, labels in examples]


def labels_of(source, cells, known=(), **options):
    content = table([("text", "label"), *(("some words", cell) for cell in cells)])
    return [labels for _, labels in read(source, content, "a.csv", known, **options)]


def as_csv(cell_of):
    return table([("text", "tags"), *((text, cell_of(labels)) for text, labels in ROWS)])


def as_jsonl(value_of):
    return json_lines({"text": text, "labels": value_of(labels)} for text, labels in ROWS)


def as_lines(line_of):
    return "".join(line_of(text, [f"__label__{label}" for label in labels]) + "\n" for text, labels in ROWS)


def flags(labels, kind=int):
    return {name: kind(name in labels) for name in "ab"}


SAME = {
    **{f"marked {mark}.csv": as_csv(mark.join) for mark in ("|", " | ", ";", ",", ", ")},
    **{f"marked {mark!r}.csv": as_csv(mark.join) for mark in ("\n", "、", "#")},
    "angled.csv": as_csv(lambda labels: "".join(f"<{label}>" for label in labels)),
    "numpy.csv": as_csv(lambda labels: str(list(np.array(labels)))),
    "glued-by-colon.txt": as_lines(lambda text, labels: f"{' '.join(labels)}:{text}"),
    "tuples.csv": as_csv(lambda labels: str(tuple(labels))),
    "database-arrays.csv": as_csv(lambda labels: "{" + ",".join(labels) + "}"),
    "bare-lists.csv": as_csv(lambda labels: f"[{', '.join(labels)}]"),
    "dicts.csv": as_csv(lambda labels: str(flags(labels, bool))),
    "flags.jsonl": as_jsonl(flags),
    "float-flags.jsonl": as_jsonl(lambda labels: flags(labels, float)),
    "only-true-flags.jsonl": as_jsonl(lambda labels: dict.fromkeys(labels, True)),
    "named.jsonl": as_jsonl(lambda labels: [{"id": 7, "name": label, "color": "red"} for label in labels]),
    "frame.json": pandas.DataFrame({"text": TEXTS, "label": LABELS}).to_json(),
    "flags.parquet": pandas.DataFrame({"text": TEXTS, "labels": map(flags, LABELS)}).to_parquet(),
    "sheet.xlsx": workbook(Data=[("text", "label"), *((text, "|".join(labels)) for text, labels in ROWS)]),
    "glued-together.txt": as_lines(lambda text, labels: f"{''.join(labels)} {text}"),
    "commas-between.txt": as_lines(lambda text, labels: f"{','.join(labels)} {text}"),
    "one-prefix.txt": as_lines(lambda text, labels: f"{','.join(labels).replace(',__label__', ',')} {text}"),
    "glued-before.txt": as_lines(lambda text, labels: f"{' '.join(labels)},{text}"),
    "glued-after.txt": as_lines(lambda text, labels: f"{text}{' '.join(labels)}"),
    "colon.txt": as_lines(lambda text, labels: f"{' '.join(labels)}: {text}"),
    "quoted.txt": table([line] for line in as_lines(lambda text, labels: " ".join([*labels, text])).splitlines()),
    "quoted.csv": as_lines(lambda text, labels: f'"{" ".join(labels)} {text}",,'),
    "lines.xlsx": workbook(Data=([line] for line in as_lines(lambda t, own: " ".join([*own, t])).splitlines())),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_as_plain_lists(source, name):
    assert read(source, SAME[name], name) == [(text, sorted(labels)) for text, labels in ROWS]


@pytest.mark.parametrize(
    "cell",
    [
        "[{}, {}, {}]",
        "[{}. {}. {}.]",
        "({}, {}, {})",
        "{} {} {}",
        "[{}.0,{}.0,{}.0]",
        "tensor([{}., {}., {}.])",
        "[np.int64({}), np.int64({}), np.int64({})]",
    ],
)
def test_multi_hot_lists_give_a_label_for_each_place(source, cell):
    cells = [cell.format(*row) for row in ("001", "110", "000")]
    assert labels_of(source, cells) == [["label_2"], ["label_0", "label_1"], []]


def test_lists_of_numbers_that_are_no_flags_are_ids(source):
    assert labels_of(source, ["[0, 1]", "[1]", "[27]"]) == [["0", "1"], ["1"], ["27"]]
    assert labels_of(source, ["[3, 7]", "[5, 9]"]) == [["3", "7"], ["5", "9"]]
    assert labels_of(source, ["[0, 10]", "[10, 20]"]) == [["[0, 10]"], ["[10, 20]"]]


@pytest.mark.parametrize("columns", [["a", "b"], ["a, b"]])
def test_one_hot_columns_keep_rows_with_no_label_as_negatives(source, columns):
    content = "id,text,a,b\n1,warm bread,1,0\n2,old crust,0,0\n3,not yet judged,,\n4,white rolls,TRUE,1.0\n"
    assert read(source, content, "a.csv", label_columns=columns) == [
        ("warm bread", ["a"]),
        ("old crust", []),
        ("white rolls", ["a", "b"]),
    ]
    with pytest.raises(NearwordError, match=r"columns of flags.*'a', 'b'.*`label_column`"):
        read(source, content, "a.csv")


def test_flags_in_other_words_are_read_or_refused(source):
    def labels(yes, no):
        content = f"text;a;b;c\nwarm bread;{yes};{no};{no}\nold crust;{no};{yes};{yes}\n"
        return [labels for _, labels in read(source, content, "a.csv", label_columns=list("abc"))]

    assert labels("WAHR", "FALSCH") == labels("t", "f") == labels("✓", "") == [["a"], ["b", "c"]]
    assert labels_of(source, ["0,1", "1,1", "1 0"]) == [["label_1"], ["label_0", "label_1"], ["label_0"]]
    with pytest.raises(NearwordError, match="'tak' where a label's flag"):
        labels("tak", "nie")


def test_fasttext_labels_may_hold_marks_and_spaces(source):
    for names in (
        ["Portland,OR", "Portland,ME", "Austin,TX"] * 3,
        ["a"] * 300 + ["arts,culture"],
        ["Q:who", "Q:why"] * 4,
    ):
        lines = "".join(f"__label__{name} some text {at}\n" for at, name in enumerate(names))
        assert [labels for _, labels in read(source, lines)] == [[name] for name in names]
    assert read(source, "__label__very good\twarm white bread\n__label__bad\tan old crust\n")[0][1] == ["very good"]


def test_several_columns_of_names_are_several_labels(source):
    content = "text,first,second\nwarm bread,a,b\nold crust,b,\n"
    assert read(source, content, "a.csv", label_columns=["first", "second"])[0] == ("warm bread", ["a", "b"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["[0.2, 0.8]", "[0.9, 0.1]"], "row 2, has '0.2' where a label's flag"),
        (["[0, 1, 0]"] * 300 + ["[1, 0]"], "row 302, has '1 0', where the others have a multi-hot list of 3"),
        (["[0, 1, 0]", "[1, null, 0]", "[1, 0, 0]"], "row 3, .* multi-hot"),
        (["[-1, 1, -1]", "[1, -1, -1]"], "'-1' where a label's flag"),
        (["billing, refund", "billing", "login"], "`label_separator` to ','"),
        (['{"a": 0.7, "b": 0.3}'], "neither flags"),
        (["billing|refund", "billing|late", "login"], r"`label_separator` to '\|'"),
        ([" ".join(pair) for pair in itertools.permutations("abcd", 2)], "`label_separator` to ' '"),
    ],
)
def test_unclear_labels_are_refused(source, cells, message):
    with pytest.raises(NearwordError, match=message):
        labels_of(source, cells)


@pytest.mark.parametrize(
    "cells",
    [
        ["Payday loan, title loan, or personal loan", "Payday loan", "Mortgage"],
        ["very good", "good", "neutral", "bad", "very bad"],
        ["0,5", "1,5", "5"],
        ["1,000", "1", "007", "7", "3.1", "3.10"],
    ],
)
def test_names_with_marks_stay_whole_and_apart(source, cells):
    assert labels_of(source, cells) == [[cell] for cell in cells]


def test_a_separator_that_is_given_or_a_models_own_labels_settle_it(source):
    assert labels_of(source, ["a|b", "b"], separator="") == [["a|b"], ["b"]]
    assert labels_of(source, ["a|b", "b"], known=["b", "a|b"]) == [["a|b"], ["b"]]
    assert labels_of(source, ["a|b", "b|a"], known=["a", "b", "a|b"]) == [["a|b"], ["b|a"]]
    assert labels_of(source, ["a>b", "c"], separator=">") == [["a", "b"], ["c"]]
    lines = "__label__food,drink warm bread\n__label__food,drink old crust\n__label__cars red van\n"
    assert read(source, lines)[0] == ("warm bread", ["food,drink"])


def test_spellings_of_a_label_give_way_to_the_commonest(source):
    cells = ["Not Spam", "not spam", "not  spam ", "not spam", "1.0", "1", "1,0", "1"]
    assert labels_of(source, cells) == [["not spam"]] * 4 + [["1"]] * 4
    assert labels_of(source, cells, known=["NOT SPAM", "1.0"]) == [["NOT SPAM"]] * 4 + [["1.0"]] * 4
    assert labels_of(source, cells, exact=True) == [[cell.strip()] for cell in cells]
