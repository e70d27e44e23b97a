"""Classifiers and two-language models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ortho_group
from sklearn import metrics

from nearword.errors import NearwordError
from nearword.models.classification import Predictor
from tests.samples import as_file, as_npz, labelled, topic_lines, topic_of, translated


def test_a_classifier_picks_its_epochs_and_its_report_agrees_with_scikit_learn(trainer):
    random = np.random.default_rng(0)
    lines = topic_lines(lines=1500, length=4)
    noisy = [f"t{random.integers(8)}" if random.random() < 0.2 else topic_of(line) for line in lines]
    rows = [f"__label__{label} {line}" for label, line in zip(noisy, lines, strict=True)]
    model = trainer.run(type="classifier", dataset=as_file(rows[:1000]))
    assert trainer.result["validation"]["texts"] > 50 and not model.head_config.multi_label
    report = trainer.run(type="evaluate", model=model, task="classification", dataset=as_file(rows[990:]))
    new = [row for row in range(990, 1500) if lines[row] not in lines[:1000]]
    truth = [noisy[row] for row in new]
    firsts = np.array(model.head_config.labels)[Predictor(model).predict(lines, 1).labels[:, 0]]
    given = firsts[new]
    assert report["score_on_all_texts"] == metrics.accuracy_score(noisy[990:], firsts[990:]) != report["score"]
    assert report["texts"] == 510 and f"other {len(new)}" in report["notes"][0]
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


def test_copies_of_a_text_stay_on_one_side_of_the_split(trainer):
    """The labels are chance, so only a copy in the training part could lift the validation score."""
    random = np.random.default_rng(0)
    rows = [f"__label__{random.integers(2)} only{number} Once{number}" for number in range(600)]
    trainer.run(type="classifier", dataset=as_file(rows * 2 + [row.lower() + "!" for row in rows]))
    assert trainer.result["validation"]["score"] < 0.7


def test_several_labels_are_predicted_together(trainer, source):
    pairs = zip(topic_lines(600, 3), topic_lines(600, 3, seed=1), strict=True)
    table = "text,tags\n" + "".join(f"{a} {b},{topic_of(a)}|{topic_of(b)}\n" for a, b in pairs)
    model = trainer.run(type="classifier", dataset=source(table, "tags.csv"), label_separator="|")
    labels, chances, *_ = Predictor(model).predict(["t1w0 t1w1 t1w2 t6w0 t6w1 t6w2"], 3)
    assert {model.head_config.labels[label] for label in labels[0, :2]} == {"t1", "t6"}
    assert chances[0, 1] > 0.5 > chances[0, 2]


@pytest.mark.parametrize("freeze", [True, False])
def test_pretrained_vectors_carry_labels_to_words_never_labelled(trainer, freeze):
    parent = trainer.run(type="skipgram", dataset=as_file(topic_lines()), dim=16)
    model = trainer.run(
        type="classifier", dataset=labelled(topic_lines(400, 3, words=10)), init_from=parent, freeze=freeze
    )
    words = parent.space().vocabulary.words(range(200))
    assert np.array_equal(model.space().lookup(words).vectors, parent.space().vectors) == freeze
    unlabelled = [f"t{topic}w20 t{topic}w21" for topic in range(8)]
    assert trainer.run(type="evaluate", model=model, task="classification", dataset=labelled(unlabelled))["score"] == 1


@pytest.mark.parametrize("length", [1e-3, 1e4])
def test_frozen_vectors_of_any_length_serve_a_classifier(trainer, length):
    words = [f"t{topic}w{word}" for topic in range(8) for word in range(25)]
    vectors = length * (np.repeat(np.eye(8), 25, axis=0) + np.random.default_rng(0).normal(0, 0.2, (200, 8)))
    parent = trainer.run(type="import", dataset=as_npz(words, vectors))
    data = labelled(topic_lines(400, 3))
    model = trainer.run(type="classifier", dataset=data, init_from=parent, freeze=True)
    assert_array_equal(model.space().lookup(words).vectors, parent.space().vectors)
    assert trainer.run(type="evaluate", model=model, task="classification", dataset=data)["score"] > 0.95


@pytest.mark.parametrize("composition", ["add", "bigram"])
def test_a_bilingual_model_translates_and_classifies_in_the_other_language(trainer, composition):
    lines = topic_lines(1500, 5)
    test = topic_lines(200, 5, seed=1)
    model = trainer.run(
        type="bilingual",
        datasets={"en": as_file(lines), "xx": as_file(map(translated, lines))},
        composition=composition,
        dim=32,
        epochs=25,
    )
    evaluate = {"type": "evaluate", "model": model, "task": "translation"}
    words = trainer.run(**evaluate, dataset=as_file(f"{word} x{word}" for word in {*" ".join(test).split(), "zebra"}))
    assert words["unit"] == "words" and words["score"] > 0.95 and words["coverage"] < 1
    assert trainer.run(**evaluate, dataset=as_file(test), target_dataset=as_file(map(translated, test)))["score"] > 0.95
    classifier = trainer.run(type="classifier", dataset=labelled(lines), init_from=model, freeze=True, language="en")
    assert_array_equal(classifier.space("en").lookup(["t1w1"]).vectors, model.space("en").lookup(["t1w1"]).vectors)
    scores = [
        trainer.run(
            type="evaluate", model=classifier, task="classification", dataset=labelled(test, into), language=language
        )["score"]
        for language, into in (("en", str), ("xx", translated))
    ]
    assert min(scores) > 0.7 and scores[1] > scores[0] - 0.1
    for spec, language in (({}, None), ({}, "en"), ({"freeze": True, "word_ngrams": 2}, "xx")):
        other = trainer.run(
            type="classifier", dataset=labelled(lines), init_from=model, language="en", epochs=5, **spec
        )
        text = translated("t1w1 t1w2 t1w3") + " t1w1" if language == "xx" else "t1w1 t1w2"
        assert other.head_config.labels[Predictor(other, language).predict([text], 1).labels[0, 0]] == "t1"


def test_a_bilingual_model_reads_one_table_and_drops_half_empty_pairs(trainer, source):
    rows = [
        f"{number}\t{translated(line)}\t{line}" for number, line in enumerate(topic_lines(50, 3, topics=2, words=3))
    ]
    name = trainer.stored(source("\n".join(["id\txx\ten", "99\t\tt0w0 t0w1", *rows]), "pairs.tsv"))
    model = trainer.run(type="bilingual", datasets={"en": name, "xx": name}, epochs=1)
    assert trainer.result["read"]["dropped"] == {"pairs with an empty side": 1}
    assert model.space("xx").row("xt0w0") >= 0 > model.space("en").row("xt0w0")


@pytest.mark.parametrize("with_dictionary", [True, False])
def test_align_recovers_a_planted_rotation(trainer, with_dictionary):
    vectors = np.random.default_rng(0).normal(size=(300, 12))
    rotation = ortho_group.rvs(12, random_state=0)
    ours, theirs = ([f"{prefix}{number}" for number in range(300)] for prefix in ("a", "b" if with_dictionary else "a"))
    models = {
        "en": trainer.run(type="import", dataset=as_npz(ours, vectors)),
        "de": trainer.run(type="import", dataset=as_npz(theirs, vectors @ rotation)),
    }
    dictionary = {"dictionary": as_file(f"a{number}\tb{number}" for number in range(40))} if with_dictionary else {}
    aligned = trainer.run(type="align", models=models, **dictionary)
    assert_allclose(aligned.heads["rotation"], rotation, atol=1e-5)
    assert_allclose(aligned.space("en").vectors, aligned.space("de").vectors, atol=1e-5)
    with pytest.raises(NearwordError, match="at least 12"):
        trainer.run(type="align", models=models, dictionary=b"a1\tb1\na2\tb2\n")


def test_a_validation_dataset_picks_the_epochs_and_is_never_trained_on(trainer):
    lines = topic_lines(600, 4)
    held_out = [*topic_lines(90, 4, seed=1), *["zebra"] * 10]
    model = trainer.run(type="classifier", dataset=labelled(lines), validation_dataset=labelled(held_out), dim=8)
    validation = trainer.result["validation"]
    assert validation["texts"] == 100 and validation["score"] == 0.9  # no model could know the zebras' label
    assert len(validation["history"]) < 100
    assert trainer.result["calibration"]["texts"] == 600  # 100 are too few, so folds were used
    assert trainer.result["read"]["rows"] == 600 and len(model.heads["trained_texts"]) == len(set(lines))
    assert model.space().row("zebra") < 0 and "zebra" not in model.head_config.labels
    wrong = as_file(f"__label__t{(int(line[1]) + 1) % 8} {line}" for line in held_out[:90])
    trainer.run(type="classifier", dataset=labelled(lines), validation_dataset=wrong, dim=8)
    assert trainer.result["validation"]["score"] < 0.05
