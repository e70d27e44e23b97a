"""Whole trainings, on corpora with planted structure."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from gensim.test.utils import datapath
from numpy.testing import assert_allclose

from nearword.errors import NearwordError
from nearword.models.inference.contexts import softmax
from nearword.models.queries.words import context_probabilities
from nearword.models.text_vectors import window_scores
from tests.samples import as_file, purity, topic_lines, topic_of

CORPUS = as_file(topic_lines())
LOSSES = ["negative", "hierarchical", "softmax"]
VARIANTS = [{"type": kind, "loss": loss} for kind in ("skipgram", "cbow") for loss in LOSSES]
VARIANTS += [{"type": "skipgram", "subwords": True}, {"type": "cbow", "subwords": True}, {"type": "cw"}]


def corpus_for(spec):
    """Over so few words the full softmax takes tiny batches, and ten times as long."""
    return as_file(topic_lines(600)) if spec.get("loss") == "softmax" else CORPUS


def contents(model):
    space = model.space()
    return space.vocabulary.words(range(len(space.vocabulary))), space.vectors


@pytest.mark.parametrize("spec", [*VARIANTS, {"type": "count"}], ids=str)
def test_planted_clusters_are_recovered_with_the_defaults(trainer, spec):
    # Chance is 0.12. A hinge loss stops pushing early, so Collobert & Weston gets 0.7 to 1, by its seed.
    assert purity(*contents(trainer.run(dataset=corpus_for(spec), **spec))) > (0.6 if spec["type"] == "cw" else 0.95)
    if history := trainer.history:
        assert len(history) == trainer.spec["epochs"]
        assert history[-1]["loss"] < history[0]["loss"]


@pytest.mark.parametrize("spec", VARIANTS[:6], ids=str)
@pytest.mark.parametrize("threads", [1, 8])
def test_fifty_words_with_a_window_of_fifty_stay_finite_and_learn(trainer, spec, threads):
    corpus = as_file(topic_lines(lines=40 if spec["loss"] == "softmax" else 200, length=120, topics=5, words=10))
    assert purity(*contents(trainer.run(dataset=corpus, window=50, sample=0, epochs=3, threads=threads, **spec))) > 0.95


@pytest.mark.parametrize("kind", ["skipgram", "cbow"])
def test_one_token_over_and_over_does_not_derail_training(trainer, kind):
    corpus = as_file([*topic_lines(), *["t0w0 " * 5000] * 3])
    assert purity(*contents(trainer.run(type=kind, dataset=corpus, sample=0, epochs=5))) > 0.9


def test_the_reported_softmax_loss_is_j(trainer):
    """The line is longer than a chunk, so this also shows that no window is cut at a chunk's edge."""
    lines = [*topic_lines(lines=40, topics=3, words=5), " ".join(topic_lines(lines=60, topics=3, words=5, seed=1))]
    spec = {
        "type": "skipgram",
        "loss": "softmax",
        "dataset": as_file(lines),
        "window": 2,
        "dynamic_window": False,
        "sample": 0,
        "dim": 4,
    }
    trained = trainer.run(**spec, epochs=20)
    model = trainer.run(**spec, init_from=trained, epochs=1, learning_rate=1e-12)
    words, v = contents(model)
    chances = softmax(v.astype(float) @ model.heads["context_vectors"].T)
    rows = [[words.index(word) for word in line.split()] for line in lines]
    j = -np.mean(
        [
            np.log(chances[c, o])
            for line in rows
            for t, c in enumerate(line)
            for s, o in enumerate(line)
            if 0 < abs(s - t) <= 2
        ]
    )
    [epoch] = trainer.history
    assert j < np.log(15) - 0.5
    assert (epoch["loss"], epoch["perplexity"]) == pytest.approx((j, np.exp(j)), rel=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_predicted_contexts_are_probabilities_of_the_right_words(trainer, loss):
    model = trainer.run(type="skipgram", dataset=corpus_for({"loss": loss}), loss=loss)
    chances, _ = context_probabilities(model, "t2w0")
    assert chances.sum() == pytest.approx(1)
    assert chances[[topic_of(word) == "t2" for word in contents(model)[0]]].sum() > 0.9


def test_raw_counts_of_the_lecture_example(trainer):
    lines = [
        "and the cute kitten purred and then",
        "the cute furry cat purred and miaowed",
        "that the small kitten miaowed and she",
        "the loud furry dog ran and bit",
    ]
    basis = ["bit", "cute", "furry", "loud", "miaowed", "purred", "ran", "small"]
    model = trainer.run(
        type="count", dataset=as_file(lines), window=3, min_count=1, basis=basis, weighting="raw", dim=None
    )
    assert model.head_config.basis == basis
    assert model.space().lookup(["kitten", "cat", "dog"]).vectors.tolist() == [
        [0, 1, 0, 0, 1, 1, 0, 1], [0, 1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 0, 1, 0],
    ]  # fmt: skip


def test_counts_ppmi_and_svd_agree_with_dense_arithmetic(trainer, monkeypatch):
    monkeypatch.setattr("workers.training.corpus.cooccurrence._SEGMENT_TOKENS", 100)
    monkeypatch.setattr("workers.training.corpus.cooccurrence._ENTRIES_PER_CALL", 50)
    lines = topic_lines(lines=300, topics=4, words=8)
    spec = {"type": "count", "dataset": as_file(lines), "window": 3, "basis": 20}
    words, raw = contents(trainer.run(**spec, weighting="raw", dim=None))
    pairs = Counter(
        (a, b)
        for line in map(str.split, lines)
        for t, a in enumerate(line)
        for s, b in enumerate(line)
        if 0 < abs(s - t) <= 3
    )
    assert raw.tolist() == [[pairs[word, context] for context in words[:20]] for word in words]
    smoothed = raw.sum(axis=0) ** 0.75
    ppmi = np.log(np.maximum(1, raw / raw.sum(axis=1, keepdims=True).clip(1) / (smoothed / smoothed.sum())))
    assert_allclose(trainer.run(**spec, dim=None).space().vectors, ppmi, atol=1e-5)
    u, s, _ = np.linalg.svd(ppmi)
    left = u[:, :4] * s[:4] ** 0.5
    reduced = trainer.run(**spec, dim=4).space().vectors
    assert_allclose(reduced @ reduced.T, left @ left.T, atol=1e-4)


def test_work_that_cannot_fit_or_finish_is_refused_before_it_starts(trainer):
    many = as_file([" ".join(f"w{number}" for number in range(1_500_000))])
    for spec, remedy in [
        ({"type": "count", "dim": None, "basis": 10**6}, "basis"),
        ({"type": "skipgram", "loss": "softmax", "dim": 16, "epochs": 10_000}, "negative"),
    ]:
        with pytest.raises(NearwordError, match=remedy):
            trainer.run(dataset=many, min_count=1, **spec)


def test_a_model_too_large_for_memory_is_refused(trainer, monkeypatch):
    monkeypatch.setattr("workers.machine.available_memory", lambda: 10**6)
    with pytest.raises(NearwordError, match=r"memory.*lower `dim`"):
        trainer.run(type="skipgram", dataset=CORPUS, dim=4096)


def test_a_window_scorer_prefers_real_windows(trainer):
    model = trainer.run(type="cw", dataset=CORPUS, dim=16, epochs=8)
    _, scores, *_ = window_scores(model, ["t1w0 t1w1 t1w2 t1w3 t1w4", "t1w0 t1w1 t5w2 t1w3 t1w4"])
    assert scores[2] > scores[7] + 0.5


def test_subwords_place_an_unseen_word_with_its_likes(trainer):
    space = trainer.run(type="skipgram", dataset=CORPUS, subwords=True).space()
    vectors, rows, found, _ = space.lookup(["T3W77", "§§§", "ξξξξ"])
    assert rows.tolist() == [-1] * 3 and found.tolist() == [True, False, False]
    assert topic_of(space.vocabulary.words([np.argmax(space.vectors @ vectors[0] / space.norms)])[0]) == "t3"


@pytest.mark.parametrize("spec", [VARIANTS[0], VARIANTS[4], VARIANTS[2], VARIANTS[6], VARIANTS[8]], ids=str)
def test_continued_training_keeps_old_words_and_places_new_ones(trainer, spec):
    parent = trainer.run(dataset=corpus_for(spec), dim=16, **spec)
    more = as_file(line.replace("w1 ", "wnew ") for line in topic_lines(1000, topics=2, seed=1))
    freeze = not spec.get("subwords")
    model = trainer.run(dataset=more, init_from=parent, freeze=freeze, **spec)
    (old_words, old) = contents(parent)
    (words, vectors) = contents(model)
    assert set(words) == {*old_words, "t0wnew", "t1wnew"} and model.manifest.parent == parent.ref
    assert np.array_equal(model.space().lookup(old_words).vectors, old) == freeze
    new = model.space().row("t1wnew")
    nearest = np.argsort(vectors @ vectors[new] / model.space().norms)[-11:-1]
    assert sum(topic_of(words[row]) == "t1" for row in nearest) >= (3 if spec["type"] == "cw" else 9)
    assert purity(words, vectors) > purity(old_words, old) - 0.05


@pytest.mark.parametrize("freeze", [True, False])
def test_a_parents_subwords_are_kept(trainer, freeze):
    parent = trainer.run(type="skipgram", dataset=CORPUS, dim=16, subwords=True)
    space = trainer.run(type="cbow", dataset=CORPUS, init_from=parent, freeze=freeze, epochs=1).space()
    nearest = (space.vectors @ space.directions(["t3w11x"]).vectors[0] / space.norms).argmax()
    assert topic_of(space.vocabulary.words([nearest])[0]) == "t3"


@pytest.mark.parametrize("change", [{"dim": 9}, {"tokenizer": "whitespace"}])
def test_a_parent_that_does_not_match_is_refused(trainer, change):
    parent = trainer.run(type="cbow", dataset=CORPUS, dim=8, epochs=1)
    with pytest.raises(NearwordError, match=f"Leave out `{next(iter(change))}`"):
        trainer.run(type="cbow", dataset=CORPUS, init_from=parent, **change)


@pytest.mark.parametrize("seed", range(5))
def test_a_corpus_of_a_few_words_is_not_subsampled_away(trainer, seed):
    trainer.run(type="skipgram", dataset=b"one two three\nfour one\n", min_count=1, epochs=1, seed=seed)
    assert trainer.spec["sample"] == 0 and trainer.history[0]["loss"] > 0


@pytest.mark.parametrize(
    "spec", [{"type": "skipgram"}, {"type": "cbow"}, {"type": "skipgram", "subwords": True}], ids=str
)
@pytest.mark.parametrize("threads", [3, 32])
def test_many_threads_stay_stable(trainer, spec, threads):
    assert purity(*contents(trainer.run(dataset=CORPUS, threads=threads, **spec))) > 0.95


def test_subword_vectors_come_apart_on_a_small_corpus_as_plain_ones_do(trainer):
    text = Path(datapath("lee_background.cor")).read_bytes()

    def mean_cosine(**spec):
        space = trainer.run(type="skipgram", dataset=text, threads=1, **spec).space()
        return np.square((space.vectors / space.norms[:, None]).mean(axis=0)).sum()

    assert mean_cosine(subwords=True) < mean_cosine() + 0.02
