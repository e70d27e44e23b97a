"""Probabilities are compared with how often they come true, on data whose noise is known."""

import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from nearword.bags import Bags
from nearword.models.classification import Predictor
from nearword.models.inference.calibration import Calibration
from tests.samples import as_file, with_labels
from workers.evaluation.classification import calibration_error
from workers.models.classifier.held_out import fold_numbers


def noisy_examples(count, seed, labels=3, reliability=0.7):
    """One word tells the label, but not always. The others are noise that a model can learn by heart."""
    random = np.random.default_rng(seed)
    cues = random.integers(labels, size=count)
    truth = np.where(random.random(count) < reliability, cues, random.integers(labels, size=count))
    noise = random.integers(2000, size=(count, 6))
    return [f"cue{cue} {' '.join(f'w{word}' for word in words)}" for cue, words in zip(cues, noise, strict=True)], truth


def first_labels(model, texts):
    found = Predictor(model).predict(texts, 1)
    return np.array(model.head_config.labels)[found.labels[:, 0]], found.probabilities[:, 0]


@pytest.mark.parametrize("with_validation_dataset", [False, True])
def test_a_labels_probability_is_how_often_it_is_right(trainer, with_validation_dataset):
    more = {"validation_dataset": with_labels(*noisy_examples(2000, 2))} if with_validation_dataset else {}
    model = trainer.run(
        type="classifier",
        dataset=with_labels(*noisy_examples(2500, 0)),
        dim=16,
        threads=1,
        **more,
    )
    assert any(stage.startswith("calibrating") for stage in trainer.stages) != with_validation_dataset
    texts, truth = noisy_examples(5000, 1)
    names, chances = first_labels(model, texts)
    right = names == truth.astype(str)
    assert right.mean() > 0.6 and abs(chances.mean() - right.mean()) < 0.03
    report = trainer.run(type="evaluate", model=model, task="classification", dataset=with_labels(texts, truth))
    assert report["calibration_error"] == pytest.approx(calibration_error(chances, right))
    assert report["calibration_error"] < 0.05


def test_a_model_of_chance_labels_says_that_it_knows_nothing(trainer):
    model = trainer.run(type="classifier", dataset=with_labels(*noisy_examples(200, 0, 2, reliability=0)), threads=1)
    assert first_labels(model, noisy_examples(500, 1, 2)[0])[1].mean() < 0.56


def test_near_copies_of_a_text_do_not_vouch_for_each_other(trainer):
    random = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in words) for words in random.integers(500, size=(1150, 14))]
    copies = [f"{opening}{text}" for text in texts[:150] for opening in ("", "RT @bob: ", "Re: ")]
    model = trainer.run(
        type="classifier", dataset=with_labels(copies, random.integers(2, size=150).repeat(3)), threads=1
    )
    assert first_labels(model, texts[150:])[1].mean() < 0.65


def test_each_of_several_labels_is_calibrated_and_rows_with_none_count(trainer, source):
    def flags(count, seed):
        texts, truth = noisy_examples(count, seed)
        return texts, np.column_stack([truth == 0, (truth == 0) | (truth == 1)])

    def as_table(texts, marks):
        rows = (f"{text},{a:d},{b:d}" for text, (a, b) in zip(texts, marks.tolist(), strict=True))
        return source(as_file(["text,a,b", *rows]), "flags.csv")

    model = trainer.run(
        type="classifier", dataset=as_table(*flags(2500, 0)), label_column=["a", "b"], dim=16, threads=1
    )
    texts, marks = flags(5000, 1)
    found = Predictor(model).predict(texts, 2)
    assert model.head_config.labels == ["b", "a"]
    came_true = np.take_along_axis(marks[:, ::-1], found.labels, axis=1)
    model.head_config.calibration = Calibration()
    uncalibrated = calibration_error(Predictor(model).predict(texts, 2).probabilities.ravel(), came_true.ravel())
    assert calibration_error(found.probabilities.ravel(), came_true.ravel()) < min(0.06, uncalibrated / 2)
    report = trainer.run(type="evaluate", model=model, task="classification", dataset=as_table(texts, marks))
    assert report["texts"] == 5000 and report["score"] > report["majority_baseline"]


def test_the_calibration_error_agrees_with_scikit_learns_curve():
    random = np.random.default_rng(0)
    chances = random.random(1000)
    right = random.random(1000) < chances**2
    true, said = calibration_curve(right, chances, n_bins=10, strategy="uniform")
    expected = np.average(np.abs(true - said), weights=np.histogram(chances, 10, (0, 1))[0])
    assert calibration_error(chances, right) == pytest.approx(expected)


def test_folds_share_out_each_label_and_keep_copies_together():
    labels = np.tile(np.arange(20) % 2, 2)
    folds = fold_numbers(np.tile(np.arange(20), 2), Bags(labels, np.arange(41)), folds=5, seed=1)
    assert (folds[:20] == folds[20:]).all() and np.bincount(2 * folds + labels).tolist() == [4] * 10
