"""Checking a model that came from elsewhere, so that no query on it can crash, hang or read outside its files.

Each check raises ValueError with what is wrong.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import orjson
from pydantic import ConfigDict, Field

from nearword import limits
from nearword.arrays import Array
from nearword.models.files import Files
from nearword.models.manifest import MANIFEST_NAME, MOST_FLOATS_ENCODED_ON_OPENING, Stored, fits_flat_index
from nearword.models.model import MappedModel
from nearword.models.nearest.list_layout import CODES_PER_PART, ROW_BYTES, ListLayout
from nearword.models.space import Space
from nearword.models.vocabulary import find_marks
from nearword.text.tokenizer import Tokenizer
from nearword.validation import Language
from nearword.vector_store import CODES_PER_PART as QUANTIZED_CODES
from nearword.vector_store import QuantizedMatrix

# A tokenizer's rules are regular expressions, and a crafted one could run for ever. These are the `rules_digest` of
# all that a release has made. When nearword/text/rules.py changes, add the new ones and keep the old.
KNOWN_RULES = {
    "136713490814d907642a2c27860d0738",  # whitespace
    "a910fd45bf731c502e973fa26b0c043b",  # item ids
    "8a5ac51ef379b7711f18ed155ff7b9d7",  # words
    "65a95c1438517c848458afaf1e2271b1",  # words, with a dotless i
    "3d1c50f06e5f7d64338b41a28d47da92",  # cased
    "8fde52884bf0f445b84ba1bccbaf88a9",  # words, of format 1
    "0fd94703afb8e2aba2c2174e027e14b9",  # cased, of format 1
}

_FILE_NAME = re.compile(
    r"manifest\.json|spaces/[01]/(words\.bin|lists\.bin|phrases\.json)"
    r"|(heads|spaces/[01]|spaces/[01]/extras)/[a-z_]{1,40}(\.[a-z]{1,20})?\.npy"
)
_FIRST_ARCHIVED_FORMAT = 3
_LARGEST_NUMBER = 2e19  # its square still fits a float32
_ANY = -1  # in a shape
_FLOATS = ("<f4",)
_SHORT_FLOATS = ("<f2", "<f4")
_INTEGERS = ("<i4", "<i8")
_HASHES = ("<u4", "<u8")


class _SettingsInUse(Stored):
    """The fields of a model's spec that queries read."""

    model_config = ConfigDict(strict=True)
    type: str
    language: Language | None = None
    window: int = Field(0, ge=0)
    min_count: int = 1
    ns_exponent: float | None = Field(None, ge=-2, le=2)


def rules_digest(tokenizer: Tokenizer) -> str:
    rules = [list(map(astuple, tokenizer.steps)), tokenizer.unspaced, tokenizer.pattern, tokenizer.ascii_pattern]
    return hashlib.sha256(json.dumps(rules).encode()).hexdigest()[:32]


def parse_json(data: bytes | memoryview) -> Any:
    """Parse JSON that can also be written again: no NaN, no halves of characters and no endless nesting."""
    value = orjson.loads(data)
    orjson.dumps([[[[value]]]])  # as deep as an answer may put it
    return value


def checked_model(files: Files, ref: str) -> MappedModel:
    """Open a model, and check that its parts fit together."""
    for name in files:
        _require(_FILE_NAME.fullmatch(name), f"it holds {name}, which no model has")
    _require(parse_json(files[MANIFEST_NAME])["format_version"] >= _FIRST_ARCHIVED_FORMAT, "its format has no archives")
    model = MappedModel(files, ref)
    settings = _SettingsInUse.model_validate(model.manifest.spec)
    languages = {space.info.language for space in model.spaces}
    _require(len(model.spaces) == 1 or len(languages - {None}) == 2, "its two languages need two names")
    _check_names(model)
    for space in model.spaces:
        _check_vocabulary(space)
        _check_vectors(space, model)
        _check_index(space, model.manifest.dim)
    _check_output_layer(model, settings)
    _check_classifier(model)
    _check_window_scorer(model, settings.window)
    return model


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _check_names(model: MappedModel) -> None:
    """Refuse arrays that this kind of model has no use for, since nothing checks their shapes."""
    config = model.head_config
    heads = {"rotation"}
    extras = {"trained_rows"}
    if config.loss:
        heads |= {"context_vectors", "tree_links"}
    if "hidden_weights" in model.heads:
        heads |= {"hidden_weights", "hidden_bias", "output_weights"}
    if config.labels:
        heads |= {"ngram_hashes", "ngram_vectors", "label_weights", "label_bias", "trained_texts"}
        extras.add("importance")
    if len(model.spaces) > 1:
        extras.add("hubness")
    stray = model.heads.keys() - heads
    for space in model.spaces:
        stray |= (
            space.extras.keys() - extras - ({"subword_buckets", "subword_vectors"} if space.info.subwords else set())
        )
    _require(not stray, f"it holds {', '.join(sorted(stray))}, which no such model has")


def _check_array(name: str, array: Any, dtypes: tuple[str, ...], *shape: int) -> None:
    """Check an array's type and shape, and that its numbers are finite."""
    _require(isinstance(array, np.ndarray) and array.dtype.str in dtypes, f"{name} has the wrong type")
    fits = array.ndim == len(shape) and all(want in (_ANY, size) for want, size in zip(shape, array.shape, strict=True))
    _require(fits, f"{name} has the wrong shape")
    if array.dtype.kind == "f" and array.size:
        largest = max(float(array.max()), -float(array.min()))
        _require(largest < _LARGEST_NUMBER, f"{name} has NaN, infinity or a huge number")


def _check_matrix(arrays: Mapping[str, Any], name: str, rows: int, dim: int) -> None:
    matrix = arrays[name]
    if not isinstance(matrix, QuantizedMatrix):
        _check_array(name, matrix, _FLOATS, rows, dim)
        return
    _require(dim <= limits.DIM, f"{name} has too many dimensions to be quantised")
    _check_array(name, matrix.codebooks, _SHORT_FLOATS, _ANY, QUANTIZED_CODES, _ANY)
    parts, _, width = matrix.codebooks.shape
    _require(0 < parts * width <= 2 * dim, f"{name} has the wrong shape")
    _check_array(name, matrix.codes, ("|u1",), rows, parts)
    _check_array(name, matrix.basis, _FLOATS, parts * width, dim)
    _check_array(name, matrix.scales, _SHORT_FLOATS, rows)


def _within(numbers: Array, stop: int) -> bool:
    return bool(not len(numbers) or 0 <= numbers.min() <= numbers.max() < stop)


def _check_vocabulary(space: Space) -> None:
    size = space.info.vocabulary_size
    known = rules_digest(space.info.tokenizer) in KNOWN_RULES
    _require(known, "its tokenizer is not one that this release knows, so a newer one may be needed")
    for name, length in {"counts": size, "marks": size + 1, "hash_rows": size}.items():
        _check_array(name, space.files.array(name), _INTEGERS, length)
    _check_array("hashes", space.files.array("hashes"), ("<u8",), size)
    _require(_within(space.files.array("hash_rows"), size), "hash_rows names words that it lacks")
    counts = space.vocabulary.counts
    _require(counts.min() >= 0 and counts.sum() == space.info.total_count, "its counts do not add up")
    text = space.files["words.bin"]
    _require(np.array_equal(find_marks(text), space.files.array("marks")), "its words and their marks differ")
    bytes(text).replace(b"\xff", b" ").decode()
    phrases = parse_json(space.files["phrases.json"])
    _require(all(list(map(type, pair)) == [str, str] for pair in phrases), "its phrases are not pairs of words")


def _check_vectors(space: Space, model: MappedModel) -> None:
    size = space.info.vocabulary_size
    _check_matrix({"vectors": space.vectors}, "vectors", size, model.manifest.dim)
    _check_array("norms", space.norms, _FLOATS, size)
    if len(model.spaces) > 1:
        _check_array("hubness", space.extras["hubness"], _FLOATS, size)
    if space.holds_items or "trained_rows" in space.extras:
        _check_array("trained_rows", space.extras["trained_rows"], _HASHES, _ANY)
    if ngrams := space.info.subwords:
        are_sane = -(2**31) <= ngrams.shortest <= ngrams.longest <= limits.LONGEST_SUBWORD
        _require(
            are_sane and 0 < ngrams.buckets < 2**31 and 0 < ngrams.guess_weight <= 1, "its subwords are out of bounds"
        )
        _check_array("subword_buckets", space.extras["subword_buckets"], _INTEGERS, _ANY)
        _require(_within(space.extras["subword_buckets"], ngrams.buckets), "its subwords are out of bounds")
        _check_matrix(space.extras, "subword_vectors", len(space.extras["subword_buckets"]), model.manifest.dim)


def _check_index(space: Space, dim: int) -> None:
    """Check all that FAISS will rely on, since it checks nothing itself."""
    info = space.info.index
    size = space.info.vocabulary_size
    _require(info.kind == "none" or dim <= limits.DIM, "it has too many dimensions for an index")
    if info.kind == "flat":
        _require(fits_flat_index(int(np.count_nonzero(space.norms > 0)), dim), "it is too large for a flat index")
    if info.kind != "ivf-pq":
        return
    codebooks = space.files.array("index_codebooks")
    _check_array("index_codebooks", codebooks, _FLOATS, _ANY, CODES_PER_PART, _ANY)
    parts, _, width = codebooks.shape
    centres = space.files.array("index_centres")
    _check_array("index_centres", centres, _FLOATS, _ANY, parts * width)
    _require(info.bands and dim <= parts * width < 2 * dim, "its index does not fit its vectors")
    _require(0 < len(centres) ** 2 <= 5 * size, "its index does not fit its words")
    if not info.has_stored_lists:
        _require(space.vectors.size <= MOST_FLOATS_ENCODED_ON_OPENING, "its index lacks its lists")
        return
    sizes = space.files.array("list_sizes")
    _check_array("list_sizes", sizes, ("<i8",), len(centres))
    _require(_within(sizes, size + 1), "its index does not fit its words")
    layout = ListLayout.of(sizes, parts)
    lists = space.files["lists.bin"]
    _require(len(lists) == layout.total_bytes, "lists.bin has the wrong length")
    spans = zip(layout.row_starts.tolist(), sizes.tolist(), strict=True)
    rows = np.concatenate([np.frombuffer(lists[start : start + ROW_BYTES * count], "<i8") for start, count in spans])
    _require(_within(rows, size), "its index names words that it lacks")


def _check_output_layer(model: MappedModel, settings: _SettingsInUse) -> None:
    size = model.spaces[0].info.vocabulary_size
    loss = model.head_config.loss
    if loss:
        _check_array("context_vectors", model.heads["context_vectors"], _FLOATS, size, model.manifest.dim)
    if loss == "negative":
        _require(settings.ns_exponent is not None, "its spec lacks ns_exponent")
    if loss == "hierarchical":
        links = model.heads["tree_links"]
        _check_array("tree_links", links, _INTEGERS, 2 * size - 1)
        # A node's parent comes before it, so that every path ends at the root.
        nodes_before = np.concatenate([np.full(size, size - 1), np.arange(size - 1)])
        _require(((links >= -1) & (links >> 1 < nodes_before)).all(), "its tree has a loop")


def _check_classifier(model: MappedModel) -> None:
    if not (labels := model.head_config.labels):
        return
    heads = model.heads
    for name in ("ngram_hashes", "trained_texts"):
        _check_array(name, heads[name], _HASHES, _ANY)
    ngrams = len(heads["ngram_hashes"])
    _check_matrix(heads, "ngram_vectors", ngrams, model.manifest.dim)
    _check_array("label_weights", heads["label_weights"], _FLOATS, len(labels), model.manifest.dim)
    _check_array("label_bias", heads["label_bias"], _FLOATS, len(labels))
    for space in model.spaces:
        _check_array("importance", space.extras["importance"], _FLOATS, space.info.vocabulary_size + ngrams)
    _require(max(map(abs, astuple(model.head_config.calibration))) < 100, "its calibration is out of bounds")


def _check_window_scorer(model: MappedModel, window: int) -> None:
    if "hidden_weights" not in model.heads:
        return
    _require(0 < window <= limits.K, "its spec lacks a window")
    _check_array("hidden_weights", model.heads["hidden_weights"], _FLOATS, (2 * window + 1) * model.manifest.dim, _ANY)
    for name in ("hidden_bias", "output_weights"):
        _check_array(name, model.heads[name], _FLOATS, model.heads["hidden_weights"].shape[1])
