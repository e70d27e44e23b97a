"""The labelled data sets, as (text, labels) rows."""

import csv
import lzma


def _label_first(path, encoding="utf-8"):
    lines = filter(None, path.read_text(encoding=encoding).split("\n"))
    return [(text, [label]) for label, _, text in (line.partition(" ") for line in lines)]


def _table(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return [(" ".join(text.split()), [label]) for text, label in list(csv.reader(file))[1:]]


def cooking(data):
    rows = []
    for line in (data / "classification" / "cooking.stackexchange.txt").read_text(encoding="utf-8").splitlines():
        words = line.split()
        labels = [word.removeprefix("__label__") for word in words if word.startswith("__label__")]
        rows.append((" ".join(words[len(labels) :]), labels))
    return rows


def labelled_sets(data):
    """Each set's training and test rows, by name."""
    folder = data / "classification"
    questions = cooking(data)
    return {
        "TREC": (_label_first(folder / "TREC.train.all", "latin-1"), _label_first(folder / "TREC.test.all")),
        "SST-2": (_label_first(folder / "stsa.binary.train"), _label_first(folder / "stsa.binary.test")),
        "Banking77": (_table(folder / "banking77-train.csv.xz"), _table(folder / "banking77-test.csv")),
        "Cooking": (questions[:12404], questions[-3000:]),
    }


def fasttext_lines(rows):
    return (" ".join([*(f"__label__{label}" for label in labels), text]) + "\n" for text, labels in rows)
