"""Classifiers, two-language models and evaluations, as whole jobs."""

from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group
from sklearn import metrics

from app.embeddings.classification import predict
from app.errors import NearwordError
from tests.samples import SHOP_COLUMNS, as_file, as_npz, shop_rows, topic_lines, topic_of, translated


def labelled(lines, translate=str):
    return as_file(f"__label__{topic_of(line)} {translate(line)}" for line in lines)


def test_a_classifier_picks_its_epochs_and_its_report_agrees_with_scikit_learn(workshop):
    random, lines = np.random.default_rng(0), topic_lines(lines=1500, length=4)
    noisy = [f"t{random.integers(8)}" if random.random() < 0.2 else topic_of(line) for line in lines]
    rows = [f"__label__{label} {line}" for label, line in zip(noisy, lines, strict=True)]
    model = workshop.run(type="classifier", dataset=as_file(rows[:1000]))
    assert workshop.outcome.result["validation"]["texts"] > 50 and not model.traits.multi_label
    report = workshop.run(type="evaluate", model=model, task="classification", dataset=as_file(rows[990:]))
    truth, given = (noisy[990:], [model.traits.labels[label] for label in predict(model, lines[990:], 1).labels[:, 0]])
    assert report["accuracy"] == report["score"] == metrics.accuracy_score(truth, given) > 0.7
    assert report["macro_f1"] == pytest.approx(metrics.f1_score(truth, given, average="macro"))
    names = report["confusion"]["labels"]
    assert report["confusion"]["matrix"] == metrics.confusion_matrix(truth, given, labels=names).tolist()
    assert [row["recall"] for row in report["labels"]] == pytest.approx(
        metrics.recall_score(truth, given, labels=names, average=None)
    )
    assert report["majority_baseline"] == truth.count(max(noisy[:1000], key=noisy[:1000].count)) / len(truth)
    assert report["also_in_training"] == sum(line in lines[:1000] for line in lines[990:]) >= 10
    assert report["thresholds"][0] == {"threshold": 0, "coverage": 1, "precision": report["score"]}


def test_copies_of_a_text_stay_on_one_side_of_the_split(workshop):
    """The labels are chance, so only a copy in the training part could lift the validation score."""
    random = np.random.default_rng(0)
    rows = [f"__label__{random.integers(2)} only{number} Once{number}" for number in range(600)]
    workshop.run(type="classifier", dataset=as_file(rows * 2 + [row.lower() + "!" for row in rows]))
    assert workshop.outcome.result["validation"]["score"] < 0.7


def test_several_labels_are_predicted_together(workshop, source):
    pairs = zip(topic_lines(600, 3), topic_lines(600, 3, seed=1), strict=True)
    table = "text,tags\n" + "".join(f"{a} {b},{topic_of(a)}|{topic_of(b)}\n" for a, b in pairs)
    model = workshop.run(type="classifier", dataset=source(table, "tags.csv"), label_separator="|")
    labels, chances, *_ = predict(model, ["t1w0 t1w1 t1w2 t6w0 t6w1 t6w2"], 3)
    assert {model.traits.labels[label] for label in labels[0, :2]} == {"t1", "t6"}
    assert chances[0, 1] > 0.5 > chances[0, 2]


def test_an_evaluation_reads_labels_as_the_training_did(workshop, source):
    rows = [f"{line},{topic_of(line)}|any,other" for line in topic_lines(200, 3, topics=2)]
    table = source(as_file(["body,queue,tags", *rows]), "tickets.csv")
    model = workshop.run(type="classifier", dataset=table, label_column="queue", label_separator="|", epochs=5)
    assert workshop.outcome.result["read"]["text_columns"] == ["body"]
    evaluate = {"type": "evaluate", "model": model, "task": "classification"}
    for data in (table, source(as_file(["text,label,note", *rows]), "renamed.csv")):
        assert workshop.run(**evaluate, dataset=data)["score"] == 1
    with pytest.raises(NearwordError, match="'other', and none of the model's"):
        workshop.run(**evaluate, dataset=table, label_column="tags")
    backwards = source(as_file(",".join(row.split(",")[1::-1]) for row in rows), "no-header.csv")
    by_number = {"text_column": "2", "label_column": "1", "label_separator": "|"}
    evaluate["model"] = workshop.run(type="classifier", dataset=backwards, epochs=5, **by_number)
    assert workshop.run(**evaluate, dataset=data)["score"] == 1


@pytest.mark.parametrize("kind", ["classifier", "bilingual"])
def test_every_checkpoint_resumes_to_the_same_bits_and_result(workshop, kind):
    lines = topic_lines(400, 4)
    sides = {"en": as_file(lines), "xx": as_file(map(translated, lines))}
    data = {"dataset": labelled(lines)} if kind == "classifier" else {"datasets": sides, "epochs": 5}
    spec, saved, record = workshop.stored({"type": kind, "threads": 1, "dim": 8, **data}), [], {}

    def send(**fields):  # a retry gets the job as it was last recorded
        record.update(fields)
        if "checkpoint_key" in fields:
            saved.append({**record["spec"], "checkpoint_key": fields["checkpoint_key"], "result": record.get("result")})

    with mock.patch("workers.checkpoints.Checkpoints.is_due", return_value=True):
        whole = workshop.run(**spec, send=send).spaces[0].vectors
    fields = {*workshop.outcome.result, "resumed_at_epoch"} - {"checkpoint_seconds"}
    for retry in (saved[1], saved[-2]):
        assert_array_equal(workshop.run(**retry).spaces[0].vectors, whole)
        assert set(workshop.outcome.result) - {"checkpoint_seconds"} == fields


@pytest.mark.parametrize("freeze", [True, False])
def test_pretrained_vectors_carry_labels_to_words_never_labelled(workshop, freeze):
    parent = workshop.run(type="skipgram", dataset=as_file(topic_lines()), dim=16)
    model = workshop.run(
        type="classifier", dataset=labelled(topic_lines(400, 3, words=10)), init_from=parent, freeze=freeze
    )
    words = parent.space().vocabulary.words(range(200))
    assert np.array_equal(model.space().lookup(words).vectors, parent.space().vectors) == freeze
    unlabelled = [f"t{topic}w20 t{topic}w21" for topic in range(8)]
    assert workshop.run(type="evaluate", model=model, task="classification", dataset=labelled(unlabelled))["score"] == 1


@pytest.mark.parametrize("length", [1e-3, 1e4])
def test_frozen_vectors_of_any_length_serve_a_classifier(workshop, length):
    words = [f"t{topic}w{word}" for topic in range(8) for word in range(25)]
    vectors = length * (np.repeat(np.eye(8), 25, axis=0) + np.random.default_rng(0).normal(0, 0.2, (200, 8)))
    parent, data = workshop.run(type="import", dataset=as_npz(words, vectors)), labelled(topic_lines(400, 3))
    model = workshop.run(type="classifier", dataset=data, init_from=parent, freeze=True)
    assert_array_equal(model.space().lookup(words).vectors, parent.space().vectors)
    assert workshop.run(type="evaluate", model=model, task="classification", dataset=data)["score"] > 0.95


@pytest.mark.parametrize("composition", ["add", "bigram"])
def test_a_bilingual_model_translates_and_classifies_in_the_other_language(workshop, composition):
    lines, test = topic_lines(1500, 5), topic_lines(200, 5, seed=1)
    model = workshop.run(
        type="bilingual",
        datasets={"en": as_file(lines), "xx": as_file(map(translated, lines))},
        composition=composition,
        dim=32,
        epochs=25,
    )
    evaluate = {"type": "evaluate", "model": model, "task": "translation"}
    words = workshop.run(**evaluate, dataset=as_file(f"{word} x{word}" for word in {*" ".join(test).split(), "zebra"}))
    assert words["unit"] == "words" and words["score"] > 0.95 and words["coverage"] < 1
    assert (
        workshop.run(**evaluate, dataset=as_file(test), target_dataset=as_file(map(translated, test)))["score"] > 0.95
    )
    classifier = workshop.run(type="classifier", dataset=labelled(lines), init_from=model, freeze=True, language="en")
    assert_array_equal(classifier.space("en").lookup(["t1w1"]).vectors, model.space("en").lookup(["t1w1"]).vectors)
    scores = [
        workshop.run(
            type="evaluate", model=classifier, task="classification", dataset=labelled(test, into), language=language
        )["score"]
        for language, into in (("en", str), ("xx", translated))
    ]
    assert min(scores) > 0.7 and scores[1] > scores[0] - 0.1
    for spec, language in (({}, None), ({}, "en"), ({"freeze": True, "word_ngrams": 2}, "xx")):
        other = workshop.run(
            type="classifier", dataset=labelled(lines), init_from=model, language="en", epochs=5, **spec
        )
        text = translated("t1w1 t1w2 t1w3") + " t1w1" if language == "xx" else "t1w1 t1w2"
        assert other.traits.labels[predict(other, [text], 1, language).labels[0, 0]] == "t1"


def test_a_bilingual_model_reads_one_table_and_drops_half_empty_pairs(workshop, source):
    rows = [
        f"{number}\t{translated(line)}\t{line}" for number, line in enumerate(topic_lines(50, 3, topics=2, words=3))
    ]
    name = workshop.stored(source("\n".join(["id\txx\ten", "99\t\tt0w0 t0w1", *rows]), "pairs.tsv"))
    model = workshop.run(type="bilingual", datasets={"en": name, "xx": name}, epochs=1)
    assert workshop.outcome.result["read"]["dropped"] == {"pairs with an empty side": 1}
    assert model.space("xx").row("xt0w0") >= 0 > model.space("en").row("xt0w0")


@pytest.mark.parametrize("with_dictionary", [True, False])
def test_align_recovers_a_planted_rotation(workshop, with_dictionary):
    vectors, rotation = (np.random.default_rng(0).normal(size=(300, 12)), ortho_group.rvs(12, random_state=0))
    ours, theirs = ([f"{prefix}{number}" for number in range(300)] for prefix in ("a", "b" if with_dictionary else "a"))
    models = {
        "en": workshop.run(type="import", dataset=as_npz(ours, vectors)),
        "de": workshop.run(type="import", dataset=as_npz(theirs, vectors @ rotation)),
    }
    dictionary = {"dictionary": as_file(f"a{number}\tb{number}" for number in range(40))} if with_dictionary else {}
    aligned = workshop.run(type="align", models=models, **dictionary)
    assert_allclose(aligned.heads["rotation"], rotation, atol=1e-5)
    assert_allclose(aligned.space("en").vectors, aligned.space("de").vectors, atol=1e-5)
    with pytest.raises(NearwordError, match="at least 12"):
        workshop.run(type="align", models=models, dictionary=b"a1\tb1\na2\tb2\n")


def test_word_evaluations_agree_with_gensim_on_cased_vectors(workshop):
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
    model = workshop.run(type="import", dataset=as_npz(words, theirs.vectors))
    _, spearman, missing = theirs.evaluate_word_pairs(datapath("wordsim353.tsv"))
    ours = workshop.run(type="evaluate", model=model, task="similarity", dataset=pairs)
    assert (ours["score"], ours["coverage"]) == pytest.approx((spearman.statistic, 1 - missing / 100), abs=1e-4)
    dataset = workshop.stored(questions)
    accuracy, sections = theirs.evaluate_word_analogies(workshop._datasets[dataset].source.path)
    ours = workshop.run(type="evaluate", model=model, task="analogy", dataset=dataset)
    assert ours["score"] == pytest.approx(accuracy) and accuracy > 0.02
    assert [(s["section"], s["covered"]) for s in ours["sections"]] == [
        (s["section"], len(s["correct"]) + len(s["incorrect"])) for s in sections[:-1]
    ]
    asked = [random.choice([word for word in words if word.isalpha()], 3, replace=False).tolist() for _ in range(200)]
    answers = [theirs.most_similar_cosmul([b, c], [a], topn=1)[0][0] for a, b, c in asked]
    own = as_file("\t".join([*three, answer]) for three, answer in zip(asked, answers, strict=True))
    ours = workshop.run(type="evaluate", model=model, task="analogy", dataset=own, case_sensitive=True)
    assert ours["3cosmul"] > 0.98 > ours["3cosadd"]


def test_next_item_agrees_with_a_direct_count_and_never_scores_training_rows(workshop, source):
    rows = shop_rows()
    table = source(
        "session,item,time\n" + "".join("{session},{item},{time}\n".format(**row) for row in rows), "shop.csv"
    )
    spec = {"type": "skipgram", "dataset": table, "dim": 16, **SHOP_COLUMNS}
    model = workshop.run(**spec, holdout_last=2)
    report = workshop.run(type="evaluate", model=model, task="next_item", dataset=table, k=3)
    space, hits, popular_hits, gains = model.space(), 0, 0, []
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
        workshop.run(type="evaluate", model=workshop.run(**spec), task="next_item", dataset=table)
