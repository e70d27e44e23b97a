"""The labelled data sets, as (text, labels) rows."""

import csv
import lzma
import random
from collections import Counter

import numpy as np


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


def ten_of_each(rows, seed):
    seen = Counter()
    shuffled = random.Random(seed).sample(rows, len(rows))
    return [(text, labels) for text, labels in shuffled if seen.update(labels) or seen[labels[0]] <= 10]


def share_with_a_common_tag(vectors, rows):
    """Of each title's 10 nearest titles. One with no vector has none in common."""
    units = np.nan_to_num(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    tags = [set(labels) for _, labels in rows]
    shared = 0
    for part in np.array_split(np.flatnonzero(units.any(axis=1)), 20):
        cosines = units[part] @ units.T
        cosines[np.arange(len(part)), part] = -2
        nearest = np.argpartition(cosines, -10, axis=1)[:, -10:]
        shared += sum(
            bool(tags[own] & tags[other]) for own, others in zip(part, nearest, strict=True) for other in others
        )
    return shared / (10 * len(rows))
