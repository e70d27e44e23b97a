"""A searchable collection: a text encoder that is trained on the documents, beside BM25."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.specs.task_models import SearchSpec
from nearword import limits
from nearword.arrays import Array
from nearword.errors import BadInput
from nearword.models.files import Files
from nearword.models.model import MappedModel
from workers.models.parents import resolve_dim
from workers.models.search import held_out
from workers.models.search.corpus import Pairs, load_collection
from workers.models.search.objective import SearchObjective, chunks_for
from workers.models.search.packaging import Packager, opened
from workers.models.search.start import Start, start_encoder
from workers.models.search.word_files import TermTable, write_word_index
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft, SpaceDraft
from workers.training.inputs import Inputs
from workers.training.loop import Schedule, train
from workers.training.resolved import Resolved, threads_for

_DEFAULT_DIM = 256
_DEFAULT_RATE = 0.6
_USUAL_WORD_WEIGHT = 0.35
_USUAL_STEPS = 1000
_EPOCH_BOUNDS = (8, 150)


@dataclass(frozen=True)
class SearchConfig:
    dim: int
    epochs: int
    learning_rate: float
    freeze: bool
    usual_word_weight: float
    chooses_word_weight: bool  # on held-out pairs, if there are enough
    seed: int
    threads: int


class SearchData(NamedTuple):
    packager: Packager
    start: Start | MappedModel  # a search model, if its encoder is kept as it is
    earlier_queries: Array  # the fingerprints of those that the parent was trained on


def resolve(spec: SearchSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[SearchConfig, SearchData]:
    parent = inputs.model(spec.init_from) if spec.init_from else None
    space = parent.space(spec.language if len(parent.spaces) > 1 else None) if parent else None
    dim = resolve_dim(spec, parent, _DEFAULT_DIM)
    if dim > limits.DIM:
        raise BadInput(
            f"`init_from` has {dim:,} dimensions, and search takes {limits.DIM:,}. Start from another model."
        )
    collection = load_collection(spec, inputs, callbacks, parent)
    callbacks.progress("indexing", 0.1)
    table = TermTable.of(collection)
    with inputs.scratch() as folder:
        frequencies = write_word_index(collection, table, folder)
        packager = Packager(collection, Files.of_folder(folder), inputs, spec.seed)
    start: Start | MappedModel
    if parent and parent.documents and spec.freeze:
        start = parent
    else:
        start = start_encoder(collection, table, frequencies, dim, parent, space)
    usual_weight = parent.documents.info.word_weight if parent and parent.documents else _USUAL_WORD_WEIGHT
    config = SearchConfig(
        dim=dim,
        epochs=spec.epochs or int(np.clip(round(_USUAL_STEPS / chunks_for(collection)), *_EPOCH_BOUNDS)),
        learning_rate=spec.learning_rate or _DEFAULT_RATE,
        freeze=spec.freeze,
        usual_word_weight=usual_weight if spec.word_weight is None else spec.word_weight,
        chooses_word_weight=spec.word_weight is None,
        seed=spec.seed,
        threads=threads_for(spec),
    )
    earlier = parent.heads["trained_queries"] if parent and parent.documents else np.empty(0, np.uint64)
    reading = {"language": collection.language, "id_column": collection.records.id_column}
    return Resolved(config, SearchData(packager, start, earlier), reading)


def fit(config: SearchConfig, data: SearchData, callbacks: Callbacks) -> Draft:
    collection = data.packager.collection
    pairs = collection.pairs
    word_weight = config.usual_word_weight
    if pairs and pairs.words.size >= held_out.FEWEST_QUERIES:
        word_weight = _validate(config, data, pairs, callbacks)
    elif pairs:
        callbacks.note(f"With fewer than {held_out.FEWEST_QUERIES} queries, none were held out, so there is no score.")
    encoder = _train(config, data, pairs, "training", (0.55 if pairs else 0.2, 0.9), callbacks)
    trained = pairs.judgments.fingerprints() if pairs and not config.freeze else data.earlier_queries
    encoder.heads["trained_queries"] = np.union1d(data.earlier_queries, trained)
    callbacks.report(documents=collection.records.count, passages=collection.passages.size, word_weight=word_weight)
    callbacks.report(id_column=collection.records.id_column, language=collection.language)
    return data.packager.with_documents(encoder, word_weight)


def _validate(config: SearchConfig, data: SearchData, pairs: Pairs, callbacks: Callbacks) -> float:
    """Train without some queries, report how they fare, and return the weight of words that suits them."""
    if "validation" not in callbacks.result:  # or an earlier attempt found it
        split = held_out.split_pairs(pairs, data.earlier_queries, data.packager.collection.passages.size, config.seed)
        if not split:
            callbacks.note("`init_from` was trained on nearly all of these queries, so none could be held out.")
            return config.usual_word_weight
        training, judged = split
        encoder = _train(config, data, training, "validating", (0.2, 0.5), callbacks)
        model = opened(data.packager.with_documents(encoder, config.usual_word_weight), data.packager.inputs)
        given = None if config.chooses_word_weight else config.usual_word_weight
        callbacks.remember(validation=held_out.validate(model, judged, given, config.usual_word_weight))
    if not callbacks.result["validation"]["score"]:
        callbacks.note("No held-out query found any of its documents. Check that the pairs' ids are the documents'.")
    return float(callbacks.result["validation"]["word_weight"])


def _train(
    config: SearchConfig,
    data: SearchData,
    pairs: Pairs | None,
    run: str,
    progress: tuple[float, float],
    callbacks: Callbacks,
) -> Draft:
    """Make the encoder."""
    start = data.start
    collection = data.packager.collection
    if isinstance(start, MappedModel):
        return Draft([SpaceDraft.copy_of(start.spaces[0])], dict(start.heads), start.head_config)
    if config.freeze:
        return start.draft(start.vectors, collection)
    objective = SearchObjective(collection, start, pairs, config.seed)
    train(
        objective, Schedule(config.epochs, config.learning_rate, config.seed, config.threads, progress, run), callbacks
    )
    return start.draft(objective.vectors, collection)
