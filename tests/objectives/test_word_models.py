"""Whole training jobs, on corpora with planted structure."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from gensim.models.fasttext import ft_ngram_hashes
from gensim.test.utils import datapath
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare

from app.embeddings.texts import window_scores
from app.embeddings.word_queries import context_probabilities
from app.errors import NearwordError
from app.inference.contexts import softmax
from app.text.subwords import Ngrams
from tests.samples import as_file, purity, topic_lines, topic_of
from workers.kernels.output_layers import SPARE_DRAWS, NegativeSampling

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
def test_planted_clusters_are_recovered_with_the_defaults(workshop, spec):
    # Chance is 0.12. A hinge loss stops pushing early, so Collobert & Weston gets 0.7 to 1, by its seed.
    assert purity(*contents(workshop.run(dataset=corpus_for(spec), **spec))) > (0.6 if spec["type"] == "cw" else 0.95)
    if history := workshop.outcome.history:
        assert len(history) == workshop.outcome.spec["epochs"]
        assert history[-1]["loss"] < history[0]["loss"]


@pytest.mark.parametrize("spec", VARIANTS[:6], ids=str)
@pytest.mark.parametrize("threads", [1, 8])
def test_fifty_words_with_a_window_of_fifty_stay_finite_and_learn(workshop, spec, threads):
    corpus = as_file(topic_lines(lines=40 if spec["loss"] == "softmax" else 200, length=120, topics=5, words=10))
    assert (
        purity(*contents(workshop.run(dataset=corpus, window=50, sample=0, epochs=3, threads=threads, **spec))) > 0.95
    )


@pytest.mark.parametrize("kind", ["skipgram", "cbow"])
def test_one_token_over_and_over_does_not_derail_training(workshop, kind):
    corpus = as_file([*topic_lines(), *["t0w0 " * 5000] * 3])
    assert purity(*contents(workshop.run(type=kind, dataset=corpus, sample=0, epochs=5))) > 0.9


@pytest.mark.parametrize("spec", [VARIANTS[0], VARIANTS[4], VARIANTS[2], *VARIANTS[7:]], ids=str)
def test_one_thread_repeats_its_bits_even_when_resumed(workshop, spec, monkeypatch):
    spec = spec | {"dataset": corpus_for(spec), "epochs": 2, "threads": 1, "dim": 12}
    whole = workshop.run(**spec).space().vectors
    assert not np.array_equal(whole, workshop.run(**spec, seed=2).space().vectors)
    turns, keys = iter(range(10**6)), []
    monkeypatch.setattr("workers.checkpoints.Checkpoints.is_due", lambda _: next(turns) % 45 in (43, 44))
    workshop.run(**spec, send=lambda checkpoint_key=None, **_: checkpoint_key and keys.append(checkpoint_key))
    losses = [epoch["loss"] for epoch in workshop.outcome.history]
    assert_array_equal(workshop.run(**spec, checkpoint_key=keys[0]).space().vectors, whole)
    assert workshop.outcome.result["resumed_at_epoch"]
    assert [epoch["loss"] for epoch in workshop.outcome.history] == losses


@pytest.mark.parametrize("spec", VARIANTS[:6], ids=str)
def test_a_diverged_run_stores_nothing(workshop, spec):
    if spec["loss"] == "softmax":  # its steps are damped, so it takes more than a high rate
        spec = spec | {"window": 1, "dim": 2}
    try:
        model = workshop.run(dataset=CORPUS, learning_rate=100, epochs=2, **spec)
    except NearwordError as error:
        assert error.code == "diverged" and "learning_rate" in str(error)
        assert not list(workshop.settings.data_dir.glob("store/models/*"))
    else:
        assert spec["loss"] == "softmax" and np.isfinite(model.space().norms).all()


def test_the_reported_softmax_loss_is_j(workshop):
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
    trained = workshop.run(**spec, epochs=20)
    model = workshop.run(**spec, init_from=trained, epochs=1, learning_rate=1e-12)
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
    [epoch] = workshop.outcome.history
    assert j < np.log(15) - 0.5
    assert (epoch["loss"], epoch["perplexity"]) == pytest.approx((j, np.exp(j)), rel=1e-5)


@pytest.mark.parametrize("loss", LOSSES)
def test_predicted_contexts_are_probabilities_of_the_right_words(workshop, loss):
    model = workshop.run(type="skipgram", dataset=corpus_for({"loss": loss}), loss=loss)
    chances, _ = context_probabilities(model, "t2w0")
    assert chances.sum() == pytest.approx(1)
    assert chances[[topic_of(word) == "t2" for word in contents(model)[0]]].sum() > 0.9


def test_negatives_are_drawn_in_proportion():
    counts = np.array([1000, 300, 300, 40, 0, 7, 1])
    drawn = np.bincount(NegativeSampling(counts, 5, 0.75).draw(100_000, seed=1), minlength=7)
    weights = counts[counts > 0] ** 0.75
    assert drawn[4] == 0
    assert chisquare(drawn[counts > 0], weights / weights.sum() * drawn.sum()).pvalue > 0.001


@pytest.mark.parametrize("positions", [1, 77, 5000])
def test_a_large_vocabularys_draws_come_back_but_never_within_a_window(positions):
    matrix = np.zeros((100_000, 1), np.float32)
    drawn = NegativeSampling(np.ones(len(matrix)), 3, 0.75, 10).outputs(matrix, matrix[:0], positions, 0).negatives
    draws = list(map(tuple, drawn.reshape(-1, 3).tolist()))
    assert len(draws) >= positions + SPARE_DRAWS and set(Counter(draws).values()) == {8}
    assert all(len(set(draws[at : at + 10])) == 10 for at in range(len(draws) - 9))


def test_raw_counts_of_the_lecture_example(workshop):
    lines = [
        "and the cute kitten purred and then",
        "the cute furry cat purred and miaowed",
        "that the small kitten miaowed and she",
        "the loud furry dog ran and bit",
    ]
    basis = ["bit", "cute", "furry", "loud", "miaowed", "purred", "ran", "small"]
    model = workshop.run(
        type="count", dataset=as_file(lines), window=3, min_count=1, basis=basis, weighting="raw", dim=None
    )
    assert model.traits.basis == basis
    assert model.space().lookup(["kitten", "cat", "dog"]).vectors.tolist() == [
        [0, 1, 0, 0, 1, 1, 0, 1], [0, 1, 1, 0, 1, 1, 0, 0], [1, 0, 1, 1, 0, 0, 1, 0],
    ]  # fmt: skip


def test_counts_ppmi_and_svd_agree_with_dense_arithmetic(workshop, monkeypatch):
    monkeypatch.setattr("workers.corpus.cooccurrence._SEGMENT_TOKENS", 100)
    monkeypatch.setattr("workers.corpus.cooccurrence._ENTRIES_PER_CALL", 50)
    lines = topic_lines(lines=300, topics=4, words=8)
    spec = {"type": "count", "dataset": as_file(lines), "window": 3, "basis": 20}
    words, raw = contents(workshop.run(**spec, weighting="raw", dim=None))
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
    assert_allclose(workshop.run(**spec, dim=None).space().vectors, ppmi, atol=1e-5)
    u, s, _ = np.linalg.svd(ppmi)
    left, reduced = u[:, :4] * s[:4] ** 0.5, workshop.run(**spec, dim=4).space().vectors
    assert_allclose(reduced @ reduced.T, left @ left.T, atol=1e-4)


def test_work_that_cannot_fit_or_finish_is_refused_before_it_starts(workshop):
    many = as_file([" ".join(f"w{number}" for number in range(1_500_000))])
    for spec, remedy in [
        ({"type": "count", "dim": None, "basis": 10**6}, "basis"),
        ({"type": "skipgram", "loss": "softmax", "dim": 16, "epochs": 10_000}, "negative"),
    ]:
        with pytest.raises(NearwordError, match=remedy):
            workshop.run(dataset=many, min_count=1, **spec)


def test_a_model_too_large_for_memory_is_refused(workshop, monkeypatch):
    monkeypatch.setattr("workers.machine.available_memory", lambda: 10**6)
    with pytest.raises(NearwordError, match=r"memory.*lower `dim`"):
        workshop.run(type="skipgram", dataset=CORPUS, dim=4096)


def test_a_window_scorer_prefers_real_windows(workshop):
    model = workshop.run(type="cw", dataset=CORPUS, dim=16, epochs=8)
    _, scores, *_ = window_scores(model, ["t1w0 t1w1 t1w2 t1w3 t1w4", "t1w0 t1w1 t5w2 t1w3 t1w4"])
    assert scores[2] > scores[7] + 0.5


@pytest.mark.parametrize(("shortest", "longest"), [(3, 6), (1, 2), (5, 5)])
def test_ngrams_hash_as_fasttexts_do(shortest, longest):
    words = ["a", "where", "naïve", "日本語", "😀x", "привет"]
    buckets, offsets = Ngrams(shortest, longest, 1000).of([word.encode() for word in words])
    for at, word in enumerate(words):
        assert sorted(buckets[offsets[at] : offsets[at + 1]]) == sorted(ft_ngram_hashes(word, shortest, longest, 1000))


def test_subwords_place_an_unseen_word_with_its_likes(workshop):
    space = workshop.run(type="skipgram", dataset=CORPUS, subwords=True).space()
    vectors, rows, found, _ = space.lookup(["T3W77", "§§§", "ξξξξ"])
    assert rows.tolist() == [-1] * 3 and found.tolist() == [True, False, False]
    assert topic_of(space.vocabulary.words([np.argmax(space.vectors @ vectors[0] / space.norms)])[0]) == "t3"


@pytest.mark.parametrize("spec", [VARIANTS[0], VARIANTS[4], VARIANTS[2], VARIANTS[6], VARIANTS[8]], ids=str)
def test_continued_training_keeps_old_words_and_places_new_ones(workshop, spec):
    parent = workshop.run(dataset=corpus_for(spec), dim=16, **spec)
    more = as_file(line.replace("w1 ", "wnew ") for line in topic_lines(1000, topics=2, seed=1))
    freeze = not spec.get("subwords")
    model = workshop.run(dataset=more, init_from=parent, freeze=freeze, **spec)
    (old_words, old), (words, vectors) = contents(parent), contents(model)
    assert set(words) == {*old_words, "t0wnew", "t1wnew"} and model.manifest.parent == parent.ref
    assert np.array_equal(model.space().lookup(old_words).vectors, old) == freeze
    new = model.space().row("t1wnew")
    nearest = np.argsort(vectors @ vectors[new] / model.space().norms)[-11:-1]
    assert sum(topic_of(words[row]) == "t1" for row in nearest) >= (3 if spec["type"] == "cw" else 9)
    assert purity(words, vectors) > purity(old_words, old) - 0.05


@pytest.mark.parametrize("freeze", [True, False])
def test_a_parents_subwords_are_kept(workshop, freeze):
    parent = workshop.run(type="skipgram", dataset=CORPUS, dim=16, subwords=True)
    space = workshop.run(type="cbow", dataset=CORPUS, init_from=parent, freeze=freeze, epochs=1).space()
    nearest = (space.vectors @ space.directions(["t3w11x"]).vectors[0] / space.norms).argmax()
    assert topic_of(space.vocabulary.words([nearest])[0]) == "t3"


@pytest.mark.parametrize("change", [{"dim": 9}, {"tokenizer": "whitespace"}])
def test_a_parent_that_does_not_match_is_refused(workshop, change):
    parent = workshop.run(type="cbow", dataset=CORPUS, dim=8, epochs=1)
    with pytest.raises(NearwordError, match=f"Leave out `{next(iter(change))}`"):
        workshop.run(type="cbow", dataset=CORPUS, init_from=parent, **change)


@pytest.mark.parametrize("seed", range(5))
def test_a_corpus_of_a_few_words_is_not_subsampled_away(workshop, seed):
    workshop.run(type="skipgram", dataset=b"one two three\nfour one\n", min_count=1, epochs=1, seed=seed)
    assert workshop.outcome.spec["sample"] == 0 and workshop.outcome.history[0]["loss"] > 0


@pytest.mark.parametrize(
    "spec", [{"type": "skipgram"}, {"type": "cbow"}, {"type": "skipgram", "subwords": True}], ids=str
)
@pytest.mark.parametrize("threads", [3, 32])
def test_many_threads_stay_stable(workshop, spec, threads):
    assert purity(*contents(workshop.run(dataset=CORPUS, threads=threads, **spec))) > 0.95


def test_subword_vectors_come_apart_on_a_small_corpus_as_plain_ones_do(workshop):
    text = Path(datapath("lee_background.cor")).read_bytes()

    def mean_cosine(**spec):
        space = workshop.run(type="skipgram", dataset=text, threads=1, **spec).space()
        return np.square((space.vectors / space.norms[:, None]).mean(axis=0)).sum()

    assert mean_cosine(subwords=True) < mean_cosine() + 0.02


def test_a_similarity_evaluation_gives_a_subword_models_guesses_their_own_figure(workshop):
    model = workshop.run(type="skipgram", dataset=as_file(topic_lines(500)), subwords=True, dim=16, epochs=10)
    known = b"t0w0 t0w1 9\nt0w0 t1w1 1\n"
    evaluate = {"type": "evaluate", "model": model, "task": "similarity"}
    report = workshop.run(**evaluate, dataset=known + b"t2w77 t2w1 0\nt2w77 t3w1 10\n")
    assert (report["score"], report["coverage"]) == (workshop.run(**evaluate, dataset=known)["score"], 0.5)
    assert report["with_subwords"]["coverage"] == 1 and report["with_subwords"]["score"] < 0.5 < report["score"]
