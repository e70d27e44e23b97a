"""Checks of a model of items: their fields and titles, and a recommender's arrays."""

from nearword import limits
from nearword.models.checks.arrays import (
    ANY,
    FLOATS,
    LONG_HASHES,
    check_array,
    check_matrix,
    check_words,
    require,
    within,
)
from nearword.models.checks.documents import check_records
from nearword.models.model import MappedModel
from nearword.models.space import Space

ITEM_FILES = r"records/(cells\.bin|(ids|titles)/words\.bin|(ids/|titles/)?[a-z_]{1,40}\.npy)"
RECOMMENDER_HEADS = ("history_vectors", "pair_rows", "pair_weights", "feature_hashes", "feature_vectors")
_MOST_PAIRS_PER_HISTORY = 100_000


def check_items(space: Space) -> None:
    if not (info := space.info.items):
        return
    require(space.holds_items and info.count == space.info.vocabulary_size, "its fields do not fit its items")
    check_records(space.files.under("records"), info)
    if info.title_column:
        require(info.title_column in info.fields, "its titles are no field")
        check_words(space.files.under("records/titles"), info.count)


def check_recommender(model: MappedModel) -> None:
    if not (info := model.head_config.recommender):
        return
    heads = model.heads
    size = model.spaces[0].info.vocabulary_size
    require(len(model.spaces) == 1 and model.spaces[0].holds_items, "its recommender has no items")
    require(model.manifest.dim <= limits.DIM, "it has too many dimensions")
    check_matrix(heads, "history_vectors", size, model.manifest.dim)
    check_array("pair_rows", heads["pair_rows"], ("<i4",), size, ANY)
    require(within(heads["pair_rows"].ravel(), size), "pair_rows names items that it lacks")
    require(heads["pair_rows"].shape[1] * info.longest_history <= _MOST_PAIRS_PER_HISTORY, "it has too many pairs")
    check_array("pair_weights", heads["pair_weights"], FLOATS, *heads["pair_rows"].shape)
    check_array("feature_hashes", heads["feature_hashes"], LONG_HASHES, ANY)
    check_matrix(heads, "feature_vectors", len(heads["feature_hashes"]), model.manifest.dim)
