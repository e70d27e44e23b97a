"""What a classifier says about its own answers, checked against what comes true."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from nearword.answers import merged
from nearword.errors import NearwordError
from nearword.models.classification import Predictor
from nearword.models.queries import labels
from nearword.models.queries.requests import FeaturesRequest, PredictRequest
from tests.pretrained import as_tar, save_small_table, save_wordllama
from tests.samples import as_file, labelled, topic_lines, topic_of, with_labels
from tests.trainers import Trainer
from workers.training.intervals import share_with_interval

ANIMALS = "dog cat horse cow sheep goat rabbit mouse pig duck wolf fox bear lion tiger monkey".split()  # noqa: SIM905
FOODS = "bread cheese rice soup pizza pasta cake butter salad sandwich chocolate milk sugar".split()  # noqa: SIM905


def ask(model, texts, **options):
    return merged(labels.predict(model, PredictRequest(texts=texts, **options)))


def graded_examples(count, seed):
    """A cue's number says how often it tells the truth: from half the time to always."""
    random = np.random.default_rng(seed)
    grades = random.integers(6, size=count)
    truth = random.integers(2, size=count)
    cues = np.where(random.random(count) < 0.5 + grades / 10, truth, 1 - truth)
    noise = random.integers(50, size=(count, 3))
    texts = [f"{'ab'[cue]}{grade} n{a} n{b} n{c}" for cue, grade, (a, b, c) in zip(cues, grades, noise, strict=True)]
    return texts, truth.astype(str)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return Trainer(tmp_path_factory.mktemp("trust") / "models")


@pytest.fixture(scope="module")
def graded(shared):
    return shared.run(
        type="classifier", dataset=with_labels(*graded_examples(4000, 0)), dim=8, word_ngrams=1, threads=1
    )


@pytest.fixture(scope="module")
def small_table(shared, tmp_path_factory):
    return shared.run(type="import", dataset=as_tar(save_small_table(tmp_path_factory.mktemp("table"))))


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("kind", ["words", "trigrams", "pretrained", "compressed"])
def test_a_labels_weights_and_its_bias_add_up_to_its_score(shared, small_table, kind, several):
    lines = topic_lines(150, 5, topics=3, words=6)
    rows = [f"__label__{topic_of(line)} {'__label__x ' * (several and 'w0' in line)}{line}" for line in lines]
    settings = {"words": {"word_ngrams": 1}, "trigrams": {"word_ngrams": 3}}.get(kind, {"init_from": small_table})
    model = shared.run(type="classifier", dataset=as_file(rows), dim=8, epochs=4, **settings)
    if kind == "compressed":
        model = shared.run(type="compress", source=model)
    texts = ["t1w1", "T1W1 t1w1, t1w2 river t0w0 t1w1 t1w2 t2w5", "t2w0 t2w1"]
    predictor = Predictor(model)
    scores = predictor.scores(predictor.pool(predictor.read(texts)))
    scores -= (not several) * scores.mean(axis=1, keepdims=True)
    for text, result, expected in zip(texts, ask(model, texts, k=9, explain=True)["results"], scores, strict=True):
        assert len(result["labels"]) == 3 + several
        for label in result["labels"]:
            weights = [own["weight"] for own in label["evidence"]]
            assert label["bias"] + sum(weights) == pytest.approx(label["score"], abs=1e-4)
            assert label["score"] == pytest.approx(expected[predictor.labels.index(label["label"])], abs=1e-4)
            assert weights == sorted(weights, key=abs, reverse=True)
            assert all(own["text"] in text.lower().replace(",", "") for own in label["evidence"])


def test_evidence_and_features_name_the_words_and_the_phrase_that_decide(trainer):
    random = np.random.default_rng(0)
    cues = {"fine": "up", "not bad": "up", "so good": "up", "poor": "down", "so bad": "down", "not good": "down"}
    drawn = zip(random.choice(list(cues), 600), random.integers(30, size=(600, 2)), strict=True)
    model = trainer.run(type="classifier", dataset=as_file(f"__label__{cues[c]} n{a} {c} n{b}" for c, (a, b) in drawn))
    [label] = ask(model, ["n1 not good n2"], explain=True)["results"][0]["labels"]
    weights = {own["text"]: own["weight"] for own in label["evidence"]}
    assert label["label"] == "down" and max(weights, key=weights.get) == "not good"
    found = merged(labels.strongest_features(model, FeaturesRequest(k=3)))["labels"]
    assert {own["text"]: of["label"] for of in found for own in of["features"]} == cues
    with pytest.raises(NearwordError, match="no label 'Up'"):
        merged(labels.strongest_features(model, FeaturesRequest(label="Up")))


@pytest.mark.parametrize("precision", [0.8, 0.9, 0.95])
def test_labels_that_were_asked_for_at_a_precision_have_it(graded, precision):
    texts, truth = graded_examples(6000, 1)
    answer = ask(graded, texts, precision=precision)
    given = [(own["labels"], true) for own, true in zip(answer["results"], truth, strict=True) if own["labels"]]
    assert precision - 0.01 < np.mean([label["label"] == true for [label], true in given]) < precision + 0.05
    assert min(label["probability"] for [label], _ in given) >= answer["threshold"] - 1e-6
    step = next(step for step in graded.head_config.precisions if step.precision >= precision)
    assert len(given) / len(texts) == pytest.approx(step.coverage, abs=0.05)


def test_a_precision_that_too_few_texts_vouch_for_gives_no_labels(trainer):
    model = trainer.run(type="classifier", dataset=labelled(topic_lines(12, 6, topics=2, words=3)))
    assert model.manifest.validation.score == 1
    answer = ask(model, ["t0w0 t0w1"], precision=0.95)
    assert answer["threshold"] is None and answer["results"][0]["labels"] == []
    model.head_config.precisions = None  # as an earlier release stored it
    with pytest.raises(NearwordError, match="train it again"):
        ask(model, ["t0w0"], precision=0.95)


def test_the_held_out_figures_are_those_of_new_texts_and_training_texts_do_not_flatter(shared, graded):
    validation = graded.manifest.validation
    fresh = shared.run(
        type="evaluate", model=graded, task="classification", dataset=with_labels(*graded_examples(6000, 1))
    )
    assert validation.score_interval[0] < fresh["score"] < validation.score_interval[1]
    assert validation.majority_baseline == pytest.approx(0.5, abs=0.03)
    ours = {own.label: (own.precision, own.recall) for own in validation.labels}
    for own in fresh["labels"]:
        assert ours[own["label"]] == pytest.approx((own["precision"], own["recall"]), abs=0.05)

    lines = [*topic_lines(298, words=200), "<br>", f"t0w0 {'x' * 300}"]
    by_chance = with_labels(lines, np.random.default_rng(1).integers(2, size=300))
    model = shared.run(type="classifier", dataset=by_chance)
    assert "not clearly better" in shared.result["notes"][0]
    report = shared.run(type="evaluate", model=model, task="classification", dataset=by_chance)
    assert report["score"] == model.manifest.validation.score < 0.6 and report["score_on_all_texts"] > 0.95
    small = shared.run(type="compress", source=model, max_bytes=60_000)
    with pytest.raises(NearwordError, match="does not know its precision"):
        ask(small, ["t0w0"], precision=0.9)
    assert shared.run(type="evaluate", model=small, task="classification", dataset=by_chance)["score"] is None


def test_the_interval_is_wilsons():
    for hits, count in [(0, 5), (7, 9), (500, 500)]:
        assert_allclose(
            share_with_interval(hits, count)[1], binomtest(hits, count).proportion_ci(method="wilson"), atol=1e-4
        )


def test_texts_of_another_kind_are_unfamiliar_and_get_no_confident_label(trainer, tmp_path):
    """Real English of two kinds, which share all their small words: news, and film reviews."""
    from gensim.test.utils import datapath

    def sentences(name):
        with open(datapath(name), encoding="latin-1") as file:
            return [own for own in re.split(r"(?<=[a-z]) ?\. ", file.read().replace("\n", " ")) if len(own) > 60]

    news = sentences("lee_background.cor")
    reviews = [re.sub(r"__label__\w+", "", own) for own in sentences("pang_lee_polarity.cor")]
    news = np.random.default_rng(0).permutation(news).tolist()
    training = news[400:]
    model = trainer.run(type="classifier", dataset=with_labels(training, [" said" in own for own in training]), dim=8)
    own, other = (ask(model, texts)["results"] for texts in (news[:400], reviews))
    assert roc_auc_score([1] * 400 + [0] * len(other), [result["familiarity"] for result in own + other]) > 0.95
    assert np.mean([result["unfamiliar"] for result in own]) < 0.04
    [foreign] = ask(model, ["please reset my password, darling, i love you"], k=2)["results"]
    assert foreign["unfamiliar"] and [label["probability"] for label in foreign["labels"]] == pytest.approx(
        [0.5] * 2, abs=0.1
    )
    sure = ask(model, reviews, precision=0.5)["results"]
    assert {result["unfamiliar"] for result in sure if result["labels"]} == {False}


def test_texts_from_a_template_do_not_make_every_other_text_unfamiliar(graded):
    results = ask(graded, ["a5", "a5 n1 please", "the weather in spring a5", ""])["results"]
    assert [result["unfamiliar"] for result in results] == [False, False, True, True]
    assert results[0]["labels"][0]["probability"] > 0.9


@pytest.mark.parametrize("some_have_none", [False, True])
def test_by_default_a_text_gets_the_labels_that_apply(trainer, source, some_have_none):
    random = np.random.default_rng(0)
    marks = [row for row in random.integers(2, size=(500, 3)).tolist() if any(row) or some_have_none]
    texts = [
        " ".join([f"n{random.integers(40)}", *np.array(["red", "big", "old"])[np.flatnonzero(row)]]) for row in marks
    ]
    table = ["text,r,b,o", *(f"{text},{r},{b},{o}" for text, (r, b, o) in zip(texts, marks, strict=True))]
    model = trainer.run(type="classifier", dataset=source(as_file(table), "a.csv"), label_column=["r", "b", "o"])

    def given(text, **options):
        return {label["label"] for label in ask(model, [text], **options)["results"][0]["labels"]}

    assert given("n1 red old") == given("n1 red old", precision=0.9) == {"r", "o"} and given("n1 big") == {"b"}
    assert len(given("n1 red old", k=1)) == 1 and bool(given("n1")) != some_have_none


def test_a_pretrained_table_labels_words_that_no_text_had_and_travels_in_the_model(trainer, tmp_path):
    table = trainer.run(type="import", dataset=as_tar(save_wordllama(tmp_path / "table", dim=128)))
    named = {"animal": ANIMALS, "food": FOODS}
    data = as_file(f"__label__{label} about the {word}" for label, words in named.items() for word in words[:9])
    unseen = {f"about the {word}": label for label, words in named.items() for word in words[9:]}

    def right(model):
        results = ask(model, list(unseen))["results"]
        return sum(own["labels"][0]["label"] == label for own, label in zip(results, unseen.values(), strict=True))

    assert right(trainer.run(type="classifier", dataset=data, threads=1)) <= 7
    model = trainer.run(type="classifier", dataset=data, init_from=table, threads=1)
    assert right(model) == len(unseen) == 11
    [result] = ask(model, ["tiger"], explain=True)["results"]
    assert result["coverage"] == 1 and result["labels"][0]["evidence"][0]["text"] == "tiger"
    assert right(trainer.run(type="classifier", dataset=data, init_from=model, threads=1)) == 11


def test_a_table_that_knows_nothing_does_no_harm(trainer, tmp_path):
    table = trainer.run(type="import", dataset=as_tar(save_small_table(tmp_path / "table", rows=1)))
    texts, truth = graded_examples(1500, 0)
    scores = [
        trainer.run(type="classifier", dataset=with_labels(texts, truth), threads=1, **more).manifest.validation.score
        for more in ({}, {"init_from": table})
    ]
    assert scores[1] > scores[0] - 0.01
