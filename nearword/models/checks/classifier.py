"""Checks of a classifier's heads."""

from dataclasses import astuple

from nearword.models.checks.arrays import (
    ANY,
    FLOATS,
    HASHES,
    INTEGERS,
    SHORT_FLOATS,
    check_array,
    check_matrix,
    require,
    within,
)
from nearword.models.classification import space_of
from nearword.models.model import MappedModel


def check_classifier(model: MappedModel) -> None:
    config = model.head_config
    if not config.labels:
        return
    heads = model.heads
    for name in ("ngram_hashes", "trained_texts"):
        check_array(name, heads[name], HASHES, ANY)
    ngrams = len(heads["ngram_hashes"])
    check_matrix(heads, "ngram_vectors", ngrams, model.manifest.dim)
    width = model.manifest.dim + (model.pretrained.dim if model.pretrained else 0)
    check_array("label_weights", heads["label_weights"], FLOATS, len(config.labels), width)
    check_array("label_bias", heads["label_bias"], FLOATS, len(config.labels))
    for space in model.spaces:
        check_array("importance", space.extras["importance"], FLOATS, space.info.vocabulary_size + ngrams)
    require(max(map(abs, astuple(config.calibration))) < 100, "its calibration is out of bounds")
    if "common_pairs" in heads:
        check_array("common_pairs", heads["common_pairs"], INTEGERS, ANY, 2)
        words = len(space_of(model, None).vocabulary)
        require(within(heads["common_pairs"][:], words), "common_pairs names words that it lacks")
    if scale := config.familiarity:
        require(-1000 < scale.lowest < scale.usual - 0.01 < 1000, "its familiarity is out of bounds")
        check_array("fit_hashes", heads["fit_hashes"], HASHES, ANY)
        check_array("fit_weights", heads["fit_weights"], SHORT_FLOATS, len(heads["fit_hashes"]))
        require(len(heads["fit_hashes"]), "fit_hashes is empty")
