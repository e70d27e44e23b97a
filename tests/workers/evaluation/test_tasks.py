"""Evaluations, against gensim and direct counts."""

from pathlib import Path

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath

from nearword.errors import NearwordError
from tests.samples import SHOP_COLUMNS, as_file, as_npz, shop_rows, topic_lines, topic_of


def test_an_evaluation_reads_labels_as_the_training_did(trainer, source):
    rows = [f"{line},{topic_of(line)}|any,other" for line in topic_lines(200, 3, topics=2)]
    table = source(as_file(["body,queue,tags", *rows]), "tickets.csv")
    model = trainer.run(type="classifier", dataset=table, label_column="queue", label_separator="|", epochs=5)
    assert trainer.result["read"]["text_columns"] == ["body"]
    evaluate = {"type": "evaluate", "model": model, "task": "classification"}
    for data in (table, source(as_file(["text,label,note", *rows]), "renamed.csv")):
        assert trainer.run(**evaluate, dataset=data)["score"] == 1
    with pytest.raises(NearwordError, match="'other', and none of the model's"):
        trainer.run(**evaluate, dataset=table, label_column="tags")
    backwards = source(as_file(",".join(row.split(",")[1::-1]) for row in rows), "no-header.csv")
    by_number = {"text_column": "2", "label_column": "1", "label_separator": "|"}
    evaluate["model"] = trainer.run(type="classifier", dataset=backwards, epochs=5, **by_number)
    assert trainer.run(**evaluate, dataset=data)["score"] == 1


def test_word_evaluations_agree_with_gensim_on_cased_vectors(trainer):
    pairs, questions = (Path(datapath(name)).read_bytes() for name in ("wordsim353.tsv", "questions-words.txt"))
    questions = b"\n".join(
        line for at, line in enumerate(questions.split(b"\n")) if at % 20 == 0 or line.startswith(b":")
    )
    random = np.random.default_rng(0)
    words = sorted({*pairs.decode().split(), *questions.decode().split()})[::-1]
    words = [
        word
        for word in random.permutation([*words, *(word.upper() for word in words[:200] if word.upper() not in words)])
        if random.random() < 0.95
    ]
    theirs = KeyedVectors(3)
    theirs.add_vectors(words, random.normal(size=(len(words), 3)))
    for question in [line.split() for line in questions.decode().splitlines() if line[0] != ":"][::3]:
        if all(word in theirs for word in question):  # plant some right answers
            a, b, c = (theirs.get_vector(word, norm=True) for word in question[:3])
            theirs[question[3]] = b - a + c
            theirs.fill_norms(force=True)
    model = trainer.run(type="import", dataset=as_npz(words, theirs.vectors))
    _, spearman, missing = theirs.evaluate_word_pairs(datapath("wordsim353.tsv"))
    ours = trainer.run(type="evaluate", model=model, task="similarity", dataset=pairs)
    assert (ours["score"], ours["coverage"]) == pytest.approx((spearman.statistic, 1 - missing / 100), abs=1e-4)
    dataset = trainer.stored(questions)
    accuracy, sections = theirs.evaluate_word_analogies(trainer.sources[dataset].path)
    ours = trainer.run(type="evaluate", model=model, task="analogy", dataset=dataset)
    assert ours["score"] == pytest.approx(accuracy) and accuracy > 0.02
    assert [(s["section"], s["covered"]) for s in ours["sections"]] == [
        (s["section"], len(s["correct"]) + len(s["incorrect"])) for s in sections[:-1]
    ]
    asked = [random.choice([word for word in words if word.isalpha()], 3, replace=False).tolist() for _ in range(200)]
    answers = [theirs.most_similar_cosmul([b, c], [a], topn=1)[0][0] for a, b, c in asked]
    own = as_file("\t".join([*three, answer]) for three, answer in zip(asked, answers, strict=True))
    ours = trainer.run(type="evaluate", model=model, task="analogy", dataset=own, case_sensitive=True)
    assert ours["3cosmul"] > 0.98 > ours["3cosadd"]


def test_next_item_agrees_with_a_direct_count_and_never_scores_training_rows(trainer, source):
    rows = shop_rows()
    table = source(
        "session,item,time\n" + "".join("{session},{item},{time}\n".format(**row) for row in rows), "shop.csv"
    )
    spec = {"type": "skipgram", "dataset": table, "dim": 16, **SHOP_COLUMNS}
    model = trainer.run(**spec, holdout_last=2)
    report = trainer.run(type="evaluate", model=model, task="next_item", dataset=table, k=3)
    space = model.space()
    hits = 0
    popular_hits = 0
    gains = []
    units = space.vectors / space.norms[:, None]
    for start in range(0, len(rows), 8):
        items = space.rows([row["item"] for row in rows[start : start + 8]]).tolist()
        ranked = [row for row in np.argsort(-units @ units[items[1:6]].mean(axis=0)) if row not in items[:6]][:3]
        hits += sum(item in ranked for item in items[6:])
        popular_hits += sum(item in [row for row in range(9) if row not in items[:6]][:3] for item in items[6:])
        gains.append(
            sum(1 / np.log2(at + 2) for at, row in enumerate(ranked) if row in items[6:]) / (1 + 1 / np.log2(3))
        )
    assert space.vocabulary.counts.sum() == 6 * 300 and report["predictions"] == 600
    assert (report["hit_rate"], report["most_popular"]["hit_rate"], report["ndcg"]) == pytest.approx(
        (hits / 600, popular_hits / 600, np.mean(gains))
    )
    assert report["most_popular"]["hit_rate_interval"][1] < report["hit_rate_interval"][0] < report["score"]
    with pytest.raises(NearwordError, match="holdout_last"):
        trainer.run(type="evaluate", model=trainer.run(**spec), task="next_item", dataset=table)


def test_a_similarity_evaluation_gives_a_subword_models_guesses_their_own_figure(trainer):
    model = trainer.run(type="skipgram", dataset=as_file(topic_lines(500)), subwords=True, dim=16, epochs=10)
    known = b"t0w0 t0w1 9\nt0w0 t1w1 1\n"
    evaluate = {"type": "evaluate", "model": model, "task": "similarity"}
    report = trainer.run(**evaluate, dataset=known + b"t2w77 t2w1 0\nt2w77 t3w1 10\n")
    assert (report["score"], report["coverage"]) == (trainer.run(**evaluate, dataset=known)["score"], 0.5)
    assert report["with_subwords"]["coverage"] == 1 and report["with_subwords"]["score"] < 0.5 < report["score"]
