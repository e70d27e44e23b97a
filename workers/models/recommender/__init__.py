"""A recommender: vectors by which a history finds its next item, beside a sparse item-to-item term.

Some events are held out at first. They show whether order matters and how to weigh the two parts, and give the score.
They are learned last.
"""

import numpy as np

from app.specs.task_models import RecommenderSpec
from nearword.errors import BadInput
from nearword.models.manifest import RecommenderInfo
from nearword.models.model import MappedModel
from workers.machine import require_memory
from workers.models.parents import resolve_dim
from workers.models.recommender import held_out
from workers.models.recommender.data import ItemData, load_data
from workers.models.recommender.run import RecommenderConfig, Run
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.resolved import Resolved, threads_for

_INHERITED = ("session_column", "item_column", "time_column", "item_separator", "feature_columns", "repeats")
_SIZES = ((50_000, 256, 50), (300_000, 128, 50), (2**31, 64, 25))  # up to so many items: dimensions, and pairs for each
_USUAL = RecommenderInfo(recency=held_out.USUAL_RECENCY, pair_weight=0.2)
_USUAL_RATE = 0.16
_USUAL_EPOCHS = 5
_USUAL_EVENTS = 180_000
_EPOCH_BOUNDS = (2, 30)


def resolve(spec: RecommenderSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[RecommenderConfig, ItemData]:
    parent = inputs.model(spec.init_from) if spec.init_from else None
    spec = _with_parents_columns(spec, parent) if parent else spec
    data = load_data(spec, parent, inputs, callbacks)
    items = data.events.items
    usual_dim, pairs_per_item = next(size for most, *size in _SIZES if items <= most)
    dim = resolve_dim(spec, parent, usual_dim)
    floats = (5 * items + len(data.features.hashes)) * dim + 3 * items * pairs_per_item + 2 * len(data.events.stream)
    remedy = f"Leave out rare items, or {'give `init_from` a smaller model' if parent else 'lower `dim`'}."
    require_memory(4 * floats, f"Training {items:,} items in {dim:,} dimensions", remedy)
    usual = (parent and parent.head_config.recommender) or _USUAL
    given = spec.model_dump(include={"recency", "pair_weight"}, exclude_none=True) | {"repeats": bool(spec.repeats)}
    epochs = round(_USUAL_EPOCHS * (_USUAL_EVENTS / data.corpus.tokens) ** 0.6)
    config = RecommenderConfig(
        dim=dim,
        pairs_per_item=pairs_per_item,
        epochs=spec.epochs or int(np.clip(epochs, *_EPOCH_BOUNDS)),
        learning_rate=spec.learning_rate or _USUAL_RATE,
        usual=usual.model_copy(update=given),
        chooses_recency=spec.recency is None and not parent,  # a parent's vectors were trained for its own
        chooses_pair_weight=spec.pair_weight is None,
        seed=spec.seed,
        threads=threads_for(spec),
    )
    reading = {name: getattr(spec, name) for name in _INHERITED}
    reading |= {"feature_columns": data.feature_columns, "repeats": bool(spec.repeats)}
    return Resolved(config, data, reading)


def _with_parents_columns(spec: RecommenderSpec, parent: MappedModel) -> RecommenderSpec:
    if not parent.head_config.recommender:
        raise BadInput(f"{parent.ref} is not a recommender. Give `init_from` one, or leave it out.", "parent_mismatch")
    before = parent.manifest.spec
    if not before.get("feature_columns") and not parent.space().records:
        before = before | {"feature_columns": None}  # it had no columns to choose from
    return spec.model_copy(update={name: before.get(name) for name in _INHERITED if getattr(spec, name) is None})


def fit(config: RecommenderConfig, data: ItemData, callbacks: Callbacks) -> Draft:
    run = Run(config, data, callbacks)
    if held := held_out.choose_events(data.events, data.corpus.parent_fingerprints, config.seed):
        with data.events.without(held.positions):
            baselines = run.try_baselines(held)
            run.train_vectors((0.15, 0.75))
            callbacks.report(validation=run.validate(held, (0.75, 0.85)) | baselines)
        run.learn_held_out(held, (0.85, 0.9))
    else:
        callbacks.note(f"There are too few new events to hold out {held_out.FEWEST_EVENTS}, so there is no score.")
        run.train_vectors((0.15, 0.9))
    untouched = int(np.count_nonzero(data.corpus.total_counts == 0))
    callbacks.report(items=data.events.items, items_without_events=untouched, feature_columns=data.feature_columns)
    callbacks.report(order_matters=bool(run.info.recency), recency=run.info.recency, pair_weight=run.info.pair_weight)
    return run.draft((0.9, 0.95))
