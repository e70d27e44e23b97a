"""Compressed models, against their sources and against direct counts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nearword import InvalidRequest
from nearword.formats import archive
from nearword.models.classification import Predictor
from nearword.models.queries.words import cosines
from nearword.vector_store import QuantizedMatrix
from tests.samples import (
    SHOP_COLUMNS,
    as_file,
    as_npz,
    clustered_vectors,
    labelled,
    purity,
    shop_rows,
    topic_lines,
    topic_of,
    translated,
)
from workers.models.compress.quantization import quantize

WIDE = {"topics": 8, "words": 200}  # enough words to be quantised
LINES = topic_lines(4000, **WIDE)


def archive_bytes(model):
    return sum(map(len, archive.write(model, archive.Version(model="m@1", job="job_1", created_at="2027"))))


@pytest.mark.parametrize("length", [1e-6, 1, 1e9])
def test_codes_give_the_rows_back_whatever_their_length(length):
    vectors = length * clustered_vectors(3000, 33)
    vectors[7] = 0
    small = quantize(vectors, np.arange(3000), 0.002, seed=1)
    decoded = small[:]
    assert not decoded[7].any() and np.nanmean(cosines(decoded, vectors)) > 0.995 and small.codes.shape[1] < 22
    assert np.vdot(decoded / length, vectors / length) == pytest.approx(np.square(vectors / length).sum(), rel=1e-3)
    for rows in (5, [5], np.array([[1, 2], [3, -1]]), slice(4, 4)):
        assert_allclose(small[rows], decoded[rows], atol=1e-5 * length)


@pytest.mark.parametrize("count", [100, 3000])
def test_short_rows_beside_very_long_ones_are_not_lost(count):
    vectors = clustered_vectors(count, 33)
    vectors[3:] *= 1e-9
    assert cosines(quantize(vectors, np.arange(count), 0.002, seed=1)[:].astype(np.float32), vectors).min() > 0.98


def test_few_wide_rows_are_halved_since_codes_would_take_more():
    vectors = np.random.default_rng(0).normal(size=(400, 300)).astype(np.float32)
    assert quantize(vectors, np.arange(400), 0.002, seed=1).nbytes == vectors.nbytes / 2


def test_a_matrix_of_low_rank_takes_few_bytes():
    random = np.random.default_rng(0)
    vectors = (random.normal(size=(2000, 3)) @ random.normal(size=(3, 300))).astype(np.float32)
    small = quantize(vectors, np.arange(2000), 0.002, seed=1)
    assert small.codes.shape[1] <= 2 and cosines(small[:], vectors).mean() > 0.995


def test_the_report_agrees_with_a_direct_count(trainer):
    words = [f"w{number}" for number in range(6000)]
    source = trainer.run(type="import", dataset=as_npz(words, clustered_vectors(6000, 100)))
    small = trainer.run(type="compress", source=source)
    result = trainer.result
    assert (result["bytes"], result["source_bytes"]) == (small.bytes, source.bytes) and small.bytes < source.bytes / 3
    assert small.manifest.parent == source.ref and small.manifest.spec == source.manifest.spec
    space = small.space()
    assert isinstance(space.vectors, QuantizedMatrix) and not space.info.index.has_stored_lists

    def nearest(vectors):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.argsort(-units[:1000] @ units.T, axis=1)[:, 1:11]

    def overlap(first, second):
        return np.mean([len(set(ours) & set(theirs)) for ours, theirs in zip(first, second, strict=True)]) / 10

    exact = nearest(space.vectors[:])
    assert overlap(exact, space.searcher.search_rows(np.arange(1000), 10).rows) > 0.99
    assert result["drift"]["neighbor_overlap"] == pytest.approx(
        overlap(exact, nearest(source.space().vectors)), abs=0.02
    )
    assert result["drift"]["vector_cosine"] == pytest.approx(
        cosines(space.vectors[:], source.space().vectors).mean(), abs=1e-3
    )


def test_a_classifier_keeps_its_labels_and_how_sure_it_is(trainer):
    random = np.random.default_rng(0)

    def mixed(count, seed):
        pairs = zip(topic_lines(count, 5, seed=seed, **WIDE), topic_lines(count, 4, seed=seed + 1, **WIDE), strict=True)
        return [f"{first} {' '.join(random.permutation(second.split()))}" for first, second in pairs]

    source = trainer.run(type="classifier", dataset=labelled(mixed(4000, 0)), epochs=10)
    texts = mixed(1000, 2)
    small = trainer.run(type="compress", source=source, dataset=as_file(texts), max_bytes=300_000)
    before, after = (Predictor(model).predict(texts, 1) for model in (source, small))
    assert archive_bytes(small) <= 300_000 < source.bytes / 50 and len(small.heads["ngram_hashes"]) < 30_000
    assert trainer.result["drift"]["label_agreement"] == pytest.approx((before.labels == after.labels).mean())
    assert (
        trainer.result["drift"]["label_agreement"] > 0.9 and trainer.result["drift"]["labels_compared_on"] == "dataset"
    )
    assert after.probabilities.mean() == pytest.approx(before.probabilities.mean(), abs=0.005)
    scores = [
        trainer.run(type="evaluate", model=m, task="classification", dataset=labelled(texts)) for m in (source, small)
    ]
    assert scores[1]["score"] > scores[0]["score"] - 0.01 and scores[1]["also_in_training"] == 0
    tiny = trainer.run(type="compress", source=small, max_bytes=100_000)
    assert "forgets its training texts" in trainer.result["notes"][0]
    assert (
        trainer.run(type="evaluate", model=tiny, task="classification", dataset=labelled(texts))["also_in_training"]
        is None
    )
    with pytest.raises(InvalidRequest, match="compressed already"):
        trainer.run(type="compress", source=tiny)


def test_subwords_still_place_an_unseen_word_and_the_result_can_be_built_on(trainer):
    source = trainer.run(type="skipgram", dataset=as_file(LINES), subwords=True, dim=32, epochs=10)
    small = trainer.run(type="compress", source=source)
    assert small.bytes < source.bytes / 4 and "contexts" in trainer.result["notes"][0]
    assert cosines(*(model.space().lookup(["t3w1777"]).vectors for model in (source, small))) > 0.9
    children = [
        trainer.run(type="cbow", dataset=as_file(LINES), init_from=small, epochs=1),
        trainer.run(type="classifier", dataset=labelled(LINES[:200]), init_from=small, freeze=True, epochs=2),
        trainer.run(type="align", models={"a": small, "b": source}),
        trainer.run(type="compress", source=small, max_bytes=small.bytes),
    ]
    for space in (child.spaces[0] for child in children):
        nearest = (space.vectors[:] @ space.directions(["t3w1777"]).vectors[0] / space.norms).argmax()
        assert topic_of(space.vocabulary.words([nearest])[0]) == "t3"


def test_max_bytes_prunes_the_rarest_words_and_their_phrases(trainer):
    source = trainer.run(type="skipgram", dataset=as_file([*LINES, *["New York"] * 5]), phrases=True, epochs=10)
    assert source.space().pipeline.tokenize("New York") == ["new_york"]
    small = trainer.run(type="compress", source=source, max_bytes=70_000)
    vocabulary = small.space().vocabulary
    words = vocabulary.words(range(len(vocabulary)))
    assert 65_000 < archive_bytes(small) <= 70_000 and words == source.space().vocabulary.words(range(len(words)))
    assert purity(words, small.space().vectors[:]) > 0.95 and "keeps only" in trainer.result["notes"][-1]
    assert small.space().pipeline.tokenize("New York") == ["new", "york"]
    with pytest.raises(InvalidRequest, match="Raise `max_bytes`"):
        trainer.run(type="compress", source=source, max_bytes=100)


@pytest.mark.parametrize("kind", ["count", "cw", "bilingual", "items"])
def test_every_other_type_shrinks_and_barely_moves(trainer, source, kind):
    lines = topic_lines(300)
    table = as_file(["session,item,time", *("{session},{item},{time}".format(**row) for row in shop_rows())])
    specs = {
        "count": {"type": "count", "dataset": as_file(lines), "dim": None},
        "cw": {"type": "cw", "dataset": as_file(lines), "epochs": 1},
        "bilingual": {
            "type": "bilingual",
            "datasets": {"a": as_file(lines), "b": as_file(map(translated, lines))},
            "epochs": 2,
        },
        "items": {"type": "skipgram", "dataset": source(table, "shop.csv"), **SHOP_COLUMNS},
    }
    whole = trainer.run(**specs[kind])
    small = trainer.run(type="compress", source=whole)
    assert small.bytes < 0.7 * whole.bytes and trainer.result["drift"]["vector_cosine"] > 0.999
    assert small.head_config.basis == whole.head_config.basis
