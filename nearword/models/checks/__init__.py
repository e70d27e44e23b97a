"""Checking a model that came from elsewhere, so that no query on it can crash, hang or read outside its files.

Each check raises ValueError with what is wrong.
"""

import hashlib
import json
import re
from dataclasses import astuple

import numpy as np
from pydantic import ConfigDict, Field

from nearword import limits
from nearword.models.checks.arrays import (
    ANY,
    FLOATS,
    HASHES,
    INTEGERS,
    check_array,
    check_index,
    check_matrix,
    check_words,
    parse_json,
    require,
    within,
)
from nearword.models.checks.classifier import check_classifier
from nearword.models.checks.documents import DOCUMENT_FILES, check_documents, check_encoder
from nearword.models.checks.items import ITEM_FILES, RECOMMENDER_HEADS, check_items, check_recommender
from nearword.models.checks.pieces import check_piece_table, check_piece_tokenizer
from nearword.models.files import Files
from nearword.models.manifest import MANIFEST_NAME, Stored
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.text.terms import stemmer_names
from nearword.text.tokenizer import Tokenizer
from nearword.validation import Language

# A tokenizer's rules are regular expressions, and a crafted one could run for ever. These are the `rules_digest` of
# all that a release has made. When nearword/text/rules.py changes, add the new ones and keep the old.
KNOWN_RULES = {
    "136713490814d907642a2c27860d0738",  # whitespace
    "a910fd45bf731c502e973fa26b0c043b",  # item ids
    "8a5ac51ef379b7711f18ed155ff7b9d7",  # words
    "65a95c1438517c848458afaf1e2271b1",  # words, with a dotless i
    "3d1c50f06e5f7d64338b41a28d47da92",  # cased
    "8fab82bcf323a8bf6b8019c541d4681d",  # search
    "8fde52884bf0f445b84ba1bccbaf88a9",  # words, of format 1
    "0fd94703afb8e2aba2c2174e027e14b9",  # cased, of format 1
}

_FILE_NAME = re.compile(
    r"manifest\.json|spaces/[01]/(words\.bin|lists\.bin|phrases\.json)"
    r"|(heads|spaces/[01]|spaces/[01]/extras)/[a-z_]{1,40}(\.[a-z]{1,20})?\.npy"
    rf"|documents/({DOCUMENT_FILES})|spaces/0/{ITEM_FILES}"
)
_FIRST_ARCHIVED_FORMAT = 3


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


def checked_model(files: Files, ref: str) -> MappedModel:
    """Open a model, and check that its parts fit together."""
    for name in files:
        require(_FILE_NAME.fullmatch(name), f"it holds {name}, which no model has")
    require(parse_json(files[MANIFEST_NAME])["format_version"] >= _FIRST_ARCHIVED_FORMAT, "its format has no archives")
    model = MappedModel(files, ref)
    settings = _SettingsInUse.model_validate(model.manifest.spec)
    languages = {space.info.language for space in model.spaces}
    require(len(model.spaces) == 1 or len(languages - {None}) == 2, "its two languages need two names")
    _check_names(model)
    for space in model.spaces:
        _check_vocabulary(space)
        _check_vectors(space, model)
        check_index(space, model.manifest.dim)
        check_items(space)
    check_recommender(model)
    check_piece_table(model.heads, model.manifest.dim if model.documents else None)
    check_encoder(model)
    if model.documents:
        check_documents(model.documents, model.manifest.dim)
    _check_output_layer(model, settings)
    check_classifier(model)
    _check_window_scorer(model, settings.window)
    return model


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
        heads |= {"ngram_hashes", "ngram_vectors", "label_weights", "label_bias", "trained_texts", "common_pairs"}
        heads |= {"fit_hashes", "fit_weights"} if config.familiarity else set()
        extras.add("importance")
    if config.recommender:
        heads |= set(RECOMMENDER_HEADS)
    if len(model.spaces) > 1:
        extras.add("hubness")
    if model.documents:
        heads.add("trained_queries")
    if model.documents or config.labels:
        heads |= {"piece_tokenizer", "piece_vectors"}
    stray = model.heads.keys() - heads
    for space in model.spaces:
        own = {"subword_buckets", "subword_vectors"} if space.info.subwords else set()
        stray |= space.extras.keys() - extras - own - ({"piece_tokenizer"} if space.info.piece_pooling else set())
    require(not stray, f"it holds {', '.join(sorted(stray))}, which no such model has")


def _check_vocabulary(space: Space) -> None:
    size = space.info.vocabulary_size
    known = rules_digest(space.info.tokenizer) in KNOWN_RULES
    require(known, "its tokenizer is not one that this release knows, so a newer one may be needed")
    check_words(space.files, size)
    require(space.vocabulary.counts.sum() == space.info.total_count, "its counts do not add up")
    if terms := space.info.terms:
        require(terms.stemmer in (None, *stemmer_names()), "its stemmer is not one that this release knows")
    phrases = parse_json(space.files["phrases.json"])
    require(all(list(map(type, pair)) == [str, str] for pair in phrases), "its phrases are not pairs of words")


def _check_vectors(space: Space, model: MappedModel) -> None:
    size = space.info.vocabulary_size
    check_matrix({"vectors": space.vectors}, "vectors", size, model.manifest.dim)
    check_array("norms", space.norms, FLOATS, size)
    if len(model.spaces) > 1:
        check_array("hubness", space.extras["hubness"], FLOATS, size)
    if space.holds_items or "trained_rows" in space.extras:
        check_array("trained_rows", space.extras["trained_rows"], HASHES, ANY)
    if pooling := space.info.piece_pooling:
        require(check_piece_tokenizer(space.extras["piece_tokenizer"]) <= size, "its tokenizer has too many tokens")
        require(pooling.max_pieces is None or 0 < pooling.max_pieces < 2**31, "its max_pieces is out of bounds")
    if ngrams := space.info.subwords:
        are_sane = -(2**31) <= ngrams.shortest <= ngrams.longest <= limits.LONGEST_SUBWORD
        require(
            are_sane and 0 < ngrams.buckets < 2**31 and 0 < ngrams.guess_weight <= 1, "its subwords are out of bounds"
        )
        check_array("subword_buckets", space.extras["subword_buckets"], INTEGERS, ANY)
        require(within(space.extras["subword_buckets"], ngrams.buckets), "its subwords are out of bounds")
        check_matrix(space.extras, "subword_vectors", len(space.extras["subword_buckets"]), model.manifest.dim)


def _check_output_layer(model: MappedModel, settings: _SettingsInUse) -> None:
    size = model.spaces[0].info.vocabulary_size
    loss = model.head_config.loss
    if loss:
        check_array("context_vectors", model.heads["context_vectors"], FLOATS, size, model.manifest.dim)
    if loss == "negative":
        require(settings.ns_exponent is not None, "its spec lacks ns_exponent")
    if loss == "hierarchical":
        links = model.heads["tree_links"]
        check_array("tree_links", links, INTEGERS, 2 * size - 1)
        # A node's parent comes before it, so that every path ends at the root.
        nodes_before = np.concatenate([np.full(size, size - 1), np.arange(size - 1)])
        require(((links >= -1) & (links >> 1 < nodes_before)).all(), "its tree has a loop")


def _check_window_scorer(model: MappedModel, window: int) -> None:
    if "hidden_weights" not in model.heads:
        return
    require(0 < window <= limits.K, "its spec lacks a window")
    check_array("hidden_weights", model.heads["hidden_weights"], FLOATS, (2 * window + 1) * model.manifest.dim, ANY)
    for name in ("hidden_bias", "output_weights"):
        check_array(name, model.heads[name], FLOATS, model.heads["hidden_weights"].shape[1])
