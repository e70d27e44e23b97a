"""Wrong labels that were planted are found, in the rows where they stand."""

import numpy as np
import pytest

from nearword.errors import NearwordError
from tests.samples import as_file, as_jsonl, labelled, topic_lines, topic_of

FLIPPED = [3, 50, 120, 121, 299]


def find(trainer, model, dataset, **options):
    return trainer.run(type="evaluate", model=model, task="label_errors", dataset=dataset, **options)


def test_flipped_labels_lead_the_list_even_for_a_model_that_learned_them(trainer, source):
    lines = topic_lines(300, 6, topics=3, words=10)
    truth = list(map(topic_of, lines))
    given = [f"t{(int(true[1]) + 1) % 3}" if row in FLIPPED else true for row, true in enumerate(truth, 1)]
    rows = [f'{row},"{line}\nregards",{label}' for row, (line, label) in enumerate(zip(lines, given, strict=True), 1)]
    rows[9] = "10,no label here,"
    rows[10] = "11,,"
    rows.insert(20, "")
    rows += [f'301,"{lines[0].upper()}, regards",t9']
    data = source(as_file(["id,body,team", *rows]), "tickets.csv")
    model = trainer.run(type="classifier", dataset=data, text_column="body", label_column="team", epochs=30)
    result = find(trainer, model, data, limit=5)
    assert sorted((own["row"], own["text"], own["label"], own["suggested"]) for own in result["suspects"]) == [
        (row, f"{lines[row - 1]}\nregards", given[row - 1], truth[row - 1]) for row in FLIPPED
    ]
    assert result["suspect_count"] == 6 and result["score"] == 293 / 299
    [conflict] = result["conflicts"]
    assert [(own["labels"], own["rows"]) for own in conflict["versions"]] == [([truth[0]], [1]), (["t9"], [301])]
    assert sum(own["texts"] for own in result["confusions"]) == 6


def test_clean_labels_have_no_suspects_and_a_few_texts_are_refused(trainer):
    lines = topic_lines(100, 6, topics=2, words=5)
    model = trainer.run(type="classifier", dataset=labelled(lines), epochs=1)
    result = find(trainer, model, labelled(lines))
    assert result["suspects"] == result["conflicts"] == result["confusions"] == [] and result["score"] == 1
    with pytest.raises(NearwordError, match="at least 20"):
        find(trainer, model, labelled(lines[:5] * 10))


def test_of_several_labels_a_wrong_one_and_a_missing_one_are_found(trainer):
    random = np.random.default_rng(0)
    tags = [random.choice(6, 2, replace=False).tolist() for _ in range(600)]
    texts = [" ".join(f"t{tag}w{random.integers(5)}" for tag in 3 * own) for own in tags]
    replaced, dropped = tags[10][0], tags[20].pop()
    tags[10][0] = stray = min(set(range(6)) - set(tags[10]))
    data = as_file(" ".join([*(f"__label__{tag}" for tag in own), text]) for own, text in zip(tags, texts, strict=True))
    suspects = find(trainer, trainer.run(type="classifier", dataset=data, epochs=1), data)["suspects"]
    assert sorted((own["row"], own["label"], own["suggested"]) for own in suspects) == [
        (11, str(stray), str(replaced)),
        (21, None, str(dropped)),
    ]


def test_a_label_that_should_only_go_is_found(trainer, source):
    lines = topic_lines(200, 6, topics=2, words=5)
    marks = [topic_of(line) == "t1" for line in lines]
    marks[wrong := marks.index(False)] = True
    rows = ({"text": line, "labels": {"spam": int(mark)}} for line, mark in zip(lines, marks, strict=True))
    data = source(as_jsonl(rows), "a.jsonl")
    [suspect] = find(trainer, trainer.run(type="classifier", dataset=data, epochs=1), data)["suspects"]
    assert (suspect["row"], suspect["label"], suspect["suggested"]) == (wrong + 1, "spam", None)
