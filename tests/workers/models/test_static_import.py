"""Imported static models embed as model2vec does."""

import json

import numpy as np
import pytest
from model2vec import StaticModel
from safetensors.numpy import load_file, save_file

from nearword import InvalidRequest
from nearword.models.text_vectors import embed
from tests.pretrained import as_tar, save_small_table, save_wordllama

TEXTS = [
    "The river bank.",
    "Banking MONEY, 42 times",
    "river 東京 bank",
    "naïve\ttext\nwith  spaces",
    "bank river " * 900,
]


def assert_embeds_alike(model, peer, texts=TEXTS, **options):
    expected = peer.encode(texts, **options)
    np.testing.assert_allclose(embed(model, model.space(), texts).vectors, expected, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"normalize": True}, {"max_length": 3}, {"dtype": np.float16}, {"dtype": np.int8}, {"rows": 5}]
)
def test_a_model2vec_folder(trainer, tmp_path, options):
    folder = save_small_table(tmp_path / "table", **options)
    assert_embeds_alike(trainer.run(type="import", dataset=as_tar(folder)), StaticModel.from_pretrained(folder))


def test_a_real_table_also_answers_for_words(trainer, tmp_path):
    folder = save_wordllama(tmp_path / "table")
    model = trainer.run(type="import", dataset=as_tar(folder))
    peer = StaticModel.from_pretrained(folder)
    assert_embeds_alike(model, peer)
    assert embed(model, model.space(), TEXTS[:4]).count_tokens() == sum(map(len, peer.tokenize(TEXTS[:4])))
    words = ["king", "King", "kohlrabi"]  # the first is also the end of "walking", with another vector
    np.testing.assert_allclose(model.space().lookup(words).vectors, peer.encode(words, normalize=False), atol=1e-6)


@pytest.mark.parametrize("normalize", [False, True])
def test_a_compressed_table_pools_as_model2vec_would(trainer, tmp_path, normalize):
    table = trainer.run(type="import", dataset=as_tar(save_wordllama(tmp_path / "table", 16, normalize)))
    small = trainer.run(type="compress", source=table)
    assert small.space().piece_encoder is None
    tokenizer = StaticModel.from_pretrained(tmp_path / "table").tokenizer
    assert_embeds_alike(small, StaticModel(small.space().vectors[:], tokenizer, normalize=normalize))


def test_a_sentence_transformers_folder(trainer, tmp_path):
    folder = save_small_table(tmp_path / "model" / "0_StaticEmbedding", max_length=None)
    peer = StaticModel.from_pretrained(folder)
    save_file({"embedding.weight": load_file(folder / "model.safetensors")["embeddings"]}, folder / "model.safetensors")
    for name in ("config.json", "modules.json"):
        (folder / name).unlink()
    modules = [{"type": f"sentence_transformers.models.{name}"} for name in ("StaticEmbedding", "Normalize")]
    (folder.parent / "modules.json").write_text(json.dumps(modules))
    model = trainer.run(type="import", dataset=as_tar(folder.parent))
    assert_embeds_alike(model, peer, normalize=True)
    embedded = embed(model, model.space(), ["river 東京", "東京"])
    assert embedded.unknown == [["東京"], ["東京"]] and embedded.coverage.tolist() == [0.5, 0]
    embedded = embed(model, model.space(), ["café river", "bank straße river money"])
    assert embedded.unknown == [[], ["straße"]] and embedded.coverage.tolist() == [1, 0.75]


def with_tokenizer(**changes):
    def change(folder):
        path = folder / "tokenizer.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return change


def with_tensors(**tensors):
    return lambda folder: save_file(tensors, folder / "model.safetensors")


DOUBLING = {"type": "Replace", "pattern": {"String": "a"}, "content": "aa"}
FAULTS = {
    "lacks 'tokenizer.json'": lambda folder: (folder / "tokenizer.json").unlink(),
    "A transformer cannot": with_tensors(**{"encoder.layer.0.weight": np.ones((2, 2))}),
    "more tokens than": with_tensors(embeddings=np.ones((3, 2))),
    "NaN": with_tensors(embeddings=np.full((78, 2), np.nan)),
    "out of bounds": with_tensors(embeddings=np.ones((3, 2)), mapping=np.full(78, 7)),
    "cannot be read": lambda folder: (folder / "model.safetensors").write_bytes(b"\xff" * 100),
    "through a Dense": lambda folder: (folder / "modules.json").write_text('[{"type": "models.Dense"}]'),
    "lengthens": with_tokenizer(normalizer={"type": "Sequence", "normalizers": [DOUBLING] * 60}),
    "does not work": with_tokenizer(normalizer={"type": "Precompiled", "precompiled_charsmap": "AAAA"}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_folder_that_is_no_whole_static_model_is_refused_with_the_cause(trainer, tmp_path, cause):
    FAULTS[cause](folder := save_small_table(tmp_path / "table"))
    with pytest.raises(InvalidRequest, match=cause):
        trainer.run(type="import", dataset=as_tar(folder))
