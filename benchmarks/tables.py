"""Labelling a table of a million rows, from file to file, beside a loop that asks fastText for each row."""

import csv
import random
import warnings

import fasttext

from benchmarks.harness import CORES, peak_memory, ratio, timed
from benchmarks.labelled import fasttext_lines, labelled_sets

ROWS = 1_000_000


def _write_table(path, texts, rows):
    """Each text is the first half of one real text and the second half of another, so that few are equal."""
    generator = random.Random(0)
    words = [text.split() for text in texts]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "date", "text"])
        for row in range(rows):
            first, second = generator.choices(words, k=2)
            writer.writerow([row, "2026-01-02", " ".join(first[: len(first) // 2] + second[len(second) // 2 :])])
    return path


def _loop(model, source, target):
    with source.open(encoding="utf-8", newline="") as rows, target.open("w", encoding="utf-8", newline="") as output:
        writer = csv.writer(output)
        for row in csv.reader(rows):
            [[label]], [[probability]] = model.predict([row[2]])
            writer.writerow([*row, label.removeprefix("__label__"), f"{probability:.4f}"])


def _ours(server, model, table, target):
    with peak_memory(server.runners()[0].pid) as memory, warnings.catch_warnings(action="ignore"):
        seconds, _ = timed(model.apply, table, target)
    return seconds, max(memory)


def run(bench):
    target = bench.scratch / "labelled.csv"
    with bench.server() as server:
        for name, (training, test) in labelled_sets(bench.data).items():
            path = bench.write("train.txt", fasttext_lines(training))
            model = server.client.train(path, "task", "classifier")
            theirs = fasttext.train_supervised(str(path), lr=1.0, epoch=25, wordNgrams=2, thread=CORES, verbose=0)
            texts = [text for text, _ in training + test]
            tenth = _write_table(bench.scratch / "tenth.csv", texts, ROWS // 10)
            _, small_peak = _ours(server, model, tenth, target)
            table = _write_table(bench.scratch / "table.csv", texts, ROWS)
            seconds, peak = _ours(server, model, table, target)
            peer, _ = timed(_loop, theirs, table, target)
            ours = f"{seconds:.1f} s, {peak:.0f} MB ({small_peak:.0f} MB for a tenth)"
            yield f"{name}, {len(theirs.labels)} labels", ours, f"{peer:.1f} s", ratio(peer, seconds)
