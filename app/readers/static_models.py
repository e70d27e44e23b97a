"""A model2vec or sentence-transformers static model's folder, in an upload."""

import shutil
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from app.readers.containers import files
from app.readers.source import Report, Source
from nearword.arrays import Floats
from nearword.errors import BadInput, quoted
from nearword.models.checks.arrays import parse_json
from nearword.models.checks.pieces import check_piece_tokenizer
from nearword.text.pieces import PiecePooling

_TENSORS = "model.safetensors"
_TOKENIZER = "tokenizer.json"
_NAMES = (_TENSORS, _TOKENIZER, "config.json", "modules.json")
_MOST_FILES = 200  # that are looked through
_MOST_JSON_BYTES = 100 << 20
_MODEL2VEC_MAX_PIECES = 512  # unless its config.json says otherwise
_USUAL_MODULES = ("StaticEmbedding", "Normalize")


@dataclass
class StaticModel:
    tokens: list[str]  # by id
    vectors: Floats
    tokenizer: bytes
    pooling: PiecePooling


def find_static_model(source: Source, scratch: Path) -> StaticModel | None:
    """Read the model, if the upload has safetensors."""
    paths = _unpack(source, scratch)
    tensors = [name for name in paths if name.suffix == ".safetensors"]
    if not tensors:
        return None
    try:
        return _read(paths, min(tensors, key=lambda name: (name.name != _TENSORS, len(name.parts))))
    except (SafetensorError, ValueError, TypeError, LookupError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise BadInput(
            f"{quoted(source.name)} cannot be read as a static model: {ascii(cause[:300])[1:-1]}. Upload the whole "
            "folder of a model2vec or sentence-transformers static model, with model.safetensors and tokenizer.json.",
            "bad_static_model",
        ) from None


def _unpack(source: Source, scratch: Path) -> dict[PurePosixPath, Path]:
    """Copy out the files that such a model has, under names of our own."""
    paths = {}
    for number, file in zip(range(_MOST_FILES), files(source, Report()), strict=False):
        name = PurePosixPath(file.name)
        if name.name in _NAMES or name.suffix == ".safetensors":
            paths[name] = scratch / f"static-{number}"
            with paths[name].open("wb") as copy:
                shutil.copyfileobj(file.stream, copy)
        if not file.in_archive:
            break
    return paths


def _read(paths: dict[PurePosixPath, Path], tensors_name: PurePosixPath) -> StaticModel:
    def read(name: str) -> bytes | None:
        """Read a file beside the tensors, or in the folder above, where sentence-transformers may keep it."""
        for folder in tensors_name.parents[:2]:
            if path := paths.get(folder / name):
                if path.stat().st_size > _MOST_JSON_BYTES:
                    raise ValueError(f"{name} is too large")
                return path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        return None

    with safe_open(paths[tensors_name], "numpy") as file:
        is_model2vec = "embeddings" in (names := file.keys())
        if not (is_model2vec or "embedding.weight" in names):
            raise ValueError("it has no table of token vectors. A transformer cannot be imported")
        vectors = file.get_tensor("embeddings" if is_model2vec else "embedding.weight").astype(np.float32)
        mapping = file.get_tensor("mapping") if "mapping" in names else None
        weights = file.get_tensor("weights") if "weights" in names else None
    if not (tokenizer := read(_TOKENIZER)):
        raise KeyError(_TOKENIZER)
    definition = parse_json(tokenizer)
    size = check_piece_tokenizer(np.frombuffer(tokenizer, np.uint8))
    if vectors.ndim != 2 or size > len(vectors if mapping is None else mapping):
        raise ValueError("its tokenizer has more tokens than it has vectors")
    vectors = vectors[:size] if mapping is None else vectors[mapping[:size].reshape(size)]
    if weights is not None:
        vectors *= weights[:size].reshape(size, 1)
    modules = [module["type"].rpartition(".")[2] for module in parse_json(read("modules.json") or b"[]")]
    if others := [module for module in modules if module not in _USUAL_MODULES]:
        raise ValueError(f"its vectors also go through a {others[0]} module")
    if is_model2vec:
        config = parse_json(read("config.json") or b"{}")
        pooling = PiecePooling(_limit(config.get("max_length", _MODEL2VEC_MAX_PIECES)), bool(config.get("normalize")))
    else:
        pooling = PiecePooling(_limit((definition.get("truncation") or {}).get("max_length")), "Normalize" in modules)
    return StaticModel(_tokens(definition, size), vectors, tokenizer, pooling)


def _limit(stated: Any) -> int | None:
    if stated is not None and not 0 < int(stated) < 2**31:
        raise ValueError(f"its max_length is {stated}")
    return stated and int(stated)


def _tokens(definition: dict[str, Any], size: int) -> list[str]:
    vocabulary = definition["model"]["vocab"]
    # A unigram model lists its tokens with their scores.
    pairs = vocabulary.items() if isinstance(vocabulary, dict) else ((own[0], id) for id, own in enumerate(vocabulary))
    by_id = {id: token for token, id in pairs} | {
        own["id"]: own["content"] for own in definition.get("added_tokens") or ()
    }
    return [by_id.get(id, "") for id in range(size)]
