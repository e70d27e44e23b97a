"""A recommender's events and items, read from its datasets."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from app.readers.table import Table
from app.specs.task_models import RecommenderSpec
from nearword.arrays import Ints
from nearword.errors import BadInput
from nearword.models.model import MappedModel
from nearword.models.space import Space
from nearword.text.hashing import find_hashes
from nearword.text.pipeline import Pipeline
from nearword.text.rules import ITEM_IDS
from workers.models.recommender.events import Events
from workers.models.recommender.features import Features, find_features
from workers.training.callbacks import Callbacks
from workers.training.catalogue import Catalogue, load_catalogue
from workers.training.corpus.corpus import Corpus
from workers.training.corpus.lexicon import choose_words
from workers.training.corpus.loading import load_sessions
from workers.training.corpus.sessions import REPEATS
from workers.training.corpus.token_file import BREAK, TokenFile
from workers.training.inputs import Inputs

_NOTED_REPEATS = 0.1  # of the events
_FEWEST_STEPS_JUDGED = 100


@dataclass
class ItemData:
    corpus: Corpus
    events: Events
    features: Features
    feature_columns: list[str]
    parent: MappedModel | None


def load_data(spec: RecommenderSpec, parent: MappedModel | None, inputs: Inputs, callbacks: Callbacks) -> ItemData:
    """Read the events and the items. An item without events is kept if it has features."""
    space = parent.space() if parent else None
    file = load_sessions(spec, spec.dataset, ITEM_IDS, bool(spec.repeats), inputs, callbacks)
    ids = np.flatnonzero(file.counts)
    items = file.words.take(ids)
    catalogue = load_catalogue(spec, spec.item_column or "", items, space, inputs, callbacks)
    columns = _feature_columns(spec, catalogue)
    lexicon = choose_words(
        items, file.counts[ids], 1, space, recounted=_counted_before(file, space)[ids] if space else None
    )
    features = Features.none(len(lexicon.words))
    if catalogue:
        known = set(lexicon.words)
        untouched = [id for id in catalogue.ids if id not in known]
        fields = catalogue.take(lexicon.words + untouched).columns
        has_events = np.append(lexicon.total_counts > 0, np.zeros(len(untouched), bool))
        features = find_features({name: fields[name] for name in columns}, has_events)
        is_kept = features.of_items.lengths > 0
        is_kept[: len(known)] = True
        # Those that are left out have no entries, so only their offsets go.
        offsets = np.append(features.of_items.offsets[:-1][is_kept], len(features.weights))
        features = features._replace(of_items=features.of_items._replace(offsets=offsets))
        lexicon = lexicon.with_unseen([id for id, kept in zip(untouched, is_kept[len(known) :], strict=True) if kept])
        file.report.drop("items with no event, and no feature of an item that has one", np.count_nonzero(~is_kept))
    rows = np.full(len(file.counts), BREAK, np.int32)
    rows[ids] = lexicon.rows
    lexicon.rows = rows
    corpus = Corpus.of(lexicon, file, Pipeline(ITEM_IDS), space)
    corpus.records = catalogue.take(lexicon.words).draft(inputs) if catalogue else None
    events = Events(file, rows, len(lexicon.words), inputs)
    _check_events(spec, file, events, callbacks)
    callbacks.report(read=file.report.summary())
    return ItemData(corpus, events, features, columns, parent)


def _counted_before(file: TokenFile, parent: Space) -> Ints:
    """Count, by token id, the events that the parent was trained on too."""
    counts = np.zeros(len(file.counts), np.int64)
    start = 0
    for tokens in file.blocks():
        is_old = find_hashes(parent.extras["trained_rows"][:], file.fingerprints()[start : start + len(tokens)]) >= 0
        counts += np.bincount(tokens[is_old], minlength=len(counts))
        start += len(tokens)
    return counts


def _feature_columns(spec: RecommenderSpec, catalogue: Catalogue | None) -> list[str]:
    if not catalogue:
        if spec.feature_columns:
            raise BadInput("`feature_columns` are columns of `items_dataset`. Set that too, or leave them out.")
        return []
    if spec.feature_columns is None:
        return list(dict.fromkeys(catalogue.text_columns))
    table = Table("items_dataset", list(catalogue.columns), [], lambda _: iter(()))
    return list(dict.fromkeys(table.columns[table.position(name, "feature_columns")] for name in spec.feature_columns))


def _check_events(spec: RecommenderSpec, file: TokenFile, events: Events, callbacks: Callbacks) -> None:
    """Refuse events that teach nothing, and point out those that may teach the wrong thing."""
    if not any(len(events.targets(block, is_ordered=True)) for block in events.blocks()):
        raise BadInput(
            "No session has two different items to learn from. Check `session_column` and `item_column`.", "no_context"
        )
    if (share := file.report.dropped[REPEATS] / file.report.rows) > _NOTED_REPEATS:
        callbacks.note(
            f"{share:.0%} of the events repeat an item of their session, and this model never recommends an item "
            "that a history has. If it should, train with `repeats`."
        )
    if not spec.time_column and spec.recency != 0 and _is_sorted_by_id(file):
        callbacks.note(
            "Every session lists its items in the order of their ids, which was taken for the order of events. "
            "If it is not, set `time_column`, or set `recency` to 0."
        )


def _is_sorted_by_id(file: TokenFile) -> bool:
    tokens = next(file.blocks())[: 100 * _FEWEST_STEPS_JUDGED]
    ids = file.words.take(tokens)
    steps = [(first, second) for first, second in pairwise(ids) if first and second]
    as_texts = all(first <= second for first, second in steps)
    as_numbers = all((len(first), first) <= (len(second), second) for first, second in steps)
    return len(steps) >= _FEWEST_STEPS_JUDGED and (as_texts or as_numbers)
