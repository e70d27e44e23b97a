"""Static models' folders, as model2vec itself writes them."""

import io
import tarfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from model2vec import StaticModel
from safetensors.numpy import load_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers


def save_wordllama(folder, dim=256, normalize=True):
    """The table that the wordllama package ships (MIT)."""
    package = Path(find_spec("wordllama").origin).parent
    vectors = load_file(package / "weights" / "l2_supercat_256.safetensors")["embedding.weight"]
    tokenizer = Tokenizer.from_file(str(package / "tokenizers" / "l2_supercat_tokenizer_config.json"))
    StaticModel(vectors[:, :dim].astype(np.float32), tokenizer, normalize=normalize).save_pretrained(folder)
    return folder


def save_small_table(folder, rows=None, dtype=np.float32, **options):
    """Random vectors for a WordPiece tokenizer that knows a few words, and can spell any others of a to z."""
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    tokens = ["[UNK]", "river", "bank", "money", "##ing", ".", *letters, *(f"##{letter}" for letter in letters)]
    tokenizer = Tokenizer(models.WordPiece({token: id for id, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    random = np.random.default_rng(0)
    if rows:  # fewer than the tokens, which then share them
        options |= {"token_mapping": random.integers(rows, size=len(tokens)), "weights": random.random(len(tokens))}
    vectors = (20 * random.normal(size=(rows or len(tokens), 8))).astype(dtype)
    StaticModel(vectors, tokenizer, **options).save_pretrained(folder)
    return folder


def as_tar(folder):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.add(folder, folder.name)
    return file.getvalue()
