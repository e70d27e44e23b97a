"""A table comes back whole, with the answers that `/predict` and `/embed` give."""

import csv
import io
import json
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from app.readers import text_tables
from app.readers.pipes import starts_with_header
from app.readers.source import Report
from nearword.answers import merged
from nearword.errors import NearwordError
from nearword.models.classification import Predictor
from nearword.models.queries import labels
from nearword.models.queries.requests import PredictRequest
from nearword.models.text_vectors import embed
from tests.pretrained import as_tar, save_small_table
from tests.samples import as_file, as_jsonl, labelled, topic_lines, topic_of
from tests.trainers import Trainer
from workers.apply import compiled_predictor
from workers.apply.compiled_predictor import CompiledPredictor

LINES = topic_lines(300, 5, topics=3, words=8)
TEXTS = ['t0w1, "t0w2"\nt0w3', "", "zebra", "<b>T1W1</b> 東京 t1w2 t1w1", "the end of t2w0", f"t1w1 {'x' * 300} t2w2"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Trainer(tmp_path_factory.mktemp("apply") / "models")


@pytest.fixture(scope="module")
def models(shared, tmp_path_factory):
    table = shared.run(type="import", dataset=as_tar(save_small_table(tmp_path_factory.mktemp("table"))))
    phrases = shared.run(type="cbow", dataset=as_file([*LINES, *["the end"] * 30]), phrases=True, dim=4, epochs=1)
    small = {"type": "classifier", "epochs": 8}
    pairs = zip(LINES, LINES[::-1], strict=True)
    several = as_file(f"__label__{topic_of(a)} __label__{topic_of(b)} {a} {b}" for a, b in pairs)
    found = {
        "plain": shared.run(dataset=labelled(LINES), dim=10, **small),
        "several": shared.run(dataset=several, dim=6, init_from=table, **small),
        "phrases": shared.run(dataset=labelled(LINES), init_from=phrases, word_ngrams=1, **small),
        "table": table,
    }
    return found | {"compressed": shared.run(type="compress", source=found["several"])}


def applied(trainer, model, dataset, **options):
    output = trainer.run(type="apply", model=model, dataset=dataset, **options)
    return list(csv.DictReader(io.StringIO(output.read_bytes().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("kind", ["plain", "several", "phrases", "compressed"])
def test_compiled_steps_give_the_librarys_answers(models, kind, monkeypatch):
    monkeypatch.setattr(compiled_predictor, "_MOST_WORDS", 30)
    compiled = CompiledPredictor(models[kind], None)
    pieces = st.sampled_from([*TEXTS, *LINES[:3], " ", "\n", "\t", "\xa0"]) | st.text(max_size=5)

    @given(st.lists(st.lists(pieces, max_size=5).map("".join), min_size=1, max_size=5))
    def check(texts):
        ours, expected = (own.predict(texts, 3) for own in (compiled, Predictor(models[kind])))
        assert_array_equal(ours.is_answered, expected.is_answered)
        assert_allclose(ours.familiarities, expected.familiarities, atol=1e-5)
        assert_allclose(ours.probabilities, expected.probabilities, atol=1e-5)

    check()


@pytest.mark.parametrize(
    ("kind", "options"), [("plain", {}), ("plain", {"k": 2}), ("plain", {"precision": 0.9}), ("several", {})]
)
def test_every_row_keeps_its_cells_and_gets_its_labels(shared, models, source, kind, options, monkeypatch):
    monkeypatch.setattr(text_tables, "_MOST_CHARACTERS", 1000)
    texts = [*TEXTS, *(f"{a} {b}" for a, b in pairwise(LINES))]
    frame = pd.DataFrame({"id": [f"00{row}" for row in range(len(texts))], "message": texts, "probability": "-1.50"})
    rows = applied(shared, models[kind], source(frame.to_csv(index=False), "a.csv"), **options)
    assert [list(row.values())[:3] for row in rows] == frame.to_numpy().tolist()
    assert shared.result["columns"] == list(rows[0])[3:] == ["predicted_label", "probability_2", "unfamiliar"]
    expected = merged(labels.predict(models[kind], PredictRequest(texts=texts, **options)))["results"]
    for row, result in zip(rows, expected, strict=True):
        assert row["predicted_label"] == "|".join(label["label"] for label in result["labels"])
        probabilities = list(map(float, filter(None, row["probability_2"].split("|"))))
        assert_allclose(probabilities, [label["probability"] for label in result["labels"]], atol=1e-4)
        assert json.loads(row["unfamiliar"]) == result["unfamiliar"]
    assert shared.result["rows_left_empty"] == sum(not result["labels"] for result in expected) > 0


def test_vectors_are_added_by_other_models_or_when_asked_for(shared, models):
    lines = ["t0w1 t0w2", "", "river"]
    for model, options in ((models["table"], {}), (models["plain"], {"add": "vectors"})):
        rows = applied(shared, model, as_file(lines), **options)
        assert [row["text"] for row in rows] == lines and rows[1]["vector"] == ""
        assert_array_equal(np.float32(json.loads(rows[0]["vector"])), embed(model, model.space(), lines).vectors[0])
    with pytest.raises(NearwordError, match="`precision` has no effect"):
        applied(shared, models["table"], as_file(lines), precision=0.9)
    with pytest.raises(NearwordError, match="has no labels"):
        applied(shared, models["table"], as_file(lines), add="labels")


def test_a_key_that_only_the_last_record_has_is_kept_and_formulas_are_guarded(shared, models):
    records = [{"id": row, "text": "t0w1"} for row in range(12_000)]
    records.append({"id": -1, "text": "=SUM(t1w1)", "tags": ["a", "b"], "@by": {"name": "+Ann"}})
    rows = applied(shared, models["plain"], as_jsonl(records))
    assert list(rows[-1].items())[:4] == [
        ("id", "-1"),
        ("text", "'=SUM(t1w1)"),
        ("tags", "a|b"),
        ("'@by.name", "'+Ann"),
    ]
    assert len(rows) == 12_001 and rows[0]["tags"] == "" and "3 cell(s)" in shared.result["notes"][0]
    assert applied(shared, models["plain"], as_jsonl(records[-1:]), verbatim=True)[0]["@by.name"] == "+Ann"


def test_memory_does_not_grow_with_the_table(shared, models, source, monkeypatch):
    monkeypatch.setattr(text_tables, "_MOST_CHARACTERS", 100_000)
    peaks = []
    for rows in (10, 20_000, 60_000):  # the first loads the kernels
        table = source(as_file(["id,text", *(f"{row},{LINES[row % 300]} {'x' * 100}" for row in range(rows))]), "a.csv")
        tracemalloc.start()
        shared.run(type="apply", model=models["plain"], dataset=table)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.25 * peaks[1]


def test_fasttext_labels_become_a_column_and_are_not_scored(shared, models):
    [row] = applied(shared, models["plain"], b"__label__a __label__b t1w1 t1w2\n")
    [bare] = applied(shared, models["plain"], b"t1w1 t1w2\n")
    assert row == {"label": "a|b", **bare}


def test_a_struct_that_is_null_at_first_and_a_row_of_nulls_are_kept(shared, models, source):
    frame = pd.DataFrame({"text": ["t0w1"] * 299 + [None, "t1w1"], "meta": [None] * 300 + [{"priority": 3}]})
    rows = applied(shared, models["plain"], source(frame.to_parquet(), "a.parquet"))
    assert [(row["meta.priority"], row["predicted_label"]) for row in rows[298:]] == [("", "t0"), ("", ""), ("3", "t1")]


def test_long_texts_come_a_few_at_a_time_and_one_past_the_limit_is_refused(shared, models, source):
    table = text_tables.TextTable(source(as_file(["t0w1 " * 100_000] * 20)), [], [], Report())
    assert [len(part.texts) for part in table.parts(10_000)] == [5] * 4
    with pytest.raises(NearwordError, match="row 2: the text has more than 1,000,000"):
        applied(shared, models["plain"], as_file(["t0w1", "t0w1 " * 300_000]))


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ('id,title\r\n1,"a, b\nc"\r\n', True),
        ("\ufeffTicket ID;Subject line\n1;a\n", True),
        ("id,text,Created (UTC)\n1,a b,2024\n", True),
        ("id, text\n1, a b\n", True),
        ("Subject,Customer Complaint\nCard,It is late\n", True),
        ('message\n"a,\nb"\n', True),
        ("text\nhello\n", True),
        ("Tickets of May\n\nid;message\n1;a b\n2;c d\n", True),
        ("question\nrefund please\n", False),
        ("hello, world\nbye, now\n", False),
        ("Hello,\nmy card is late\n", False),
        ("thanks,bye\nmy card is late\nhelp\n", False),
        ("text me when it is here, please\n", False),
        ("1,2\n3,4\n", False),
        ("", False),
    ],
)
def test_a_piped_table_is_told_from_lines_of_text(source, text, is_table):
    assert starts_with_header(source(text).path) == is_table
