"""The text classifier. Runs on parts of the data find the epochs and how far to trust it; the last run uses all."""

from dataclasses import replace

import numpy as np

from app.specs.task_models import ClassifierSpec
from nearword.arrays import Flags
from nearword.models.model import MappedModel
from nearword.models.piece_table import PieceTable
from nearword.text.pipeline import Pipeline
from workers.machine import require_memory
from workers.models.classifier import held_out
from workers.models.classifier.calibration import HeldOut
from workers.models.classifier.corpus import LabelledCorpus, load_labelled
from workers.models.classifier.packaging import as_draft
from workers.models.classifier.pretrained import text_vectors
from workers.models.classifier.runs import ClassifierConfig, ClassifierData, train_on
from workers.models.classifier.trust import Trust, figures, measure_trust
from workers.models.parents import how_to_shrink, pretrained_table, resolve_dim
from workers.training.callbacks import Callbacks
from workers.training.corpus.languages import guess_language
from workers.training.corpus.tokenizers import choose_pipeline
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.kernels.rows import padded_width
from workers.training.resolved import Resolved, threads_for

_DEFAULT_RATE = 0.4
_MIN_VALIDATION_TEXTS = 500  # in `validation_dataset`, or folds of `dataset` are used instead
_ENOUGH_TEXTS = 2000  # held out. Further folds would cost more time than they gain
_MAX_FOLD_TEXTS = 20_000


def resolve(spec: ClassifierSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[ClassifierConfig, ClassifierData]:
    parent = inputs.model(spec.init_from) if spec.init_from else None
    table = pretrained_table(parent) if parent else None
    if parent and parent.spaces[0].pieces:  # its pieces are no words, so it only lends its table
        parent = None
    return prepare(spec, inputs, callbacks, parent, table)


def prepare(
    spec: ClassifierSpec,
    inputs: Inputs,
    callbacks: Callbacks,
    parent: MappedModel | None,
    table: PieceTable | None,
    pipeline: Pipeline | None = None,
) -> Resolved[ClassifierConfig, ClassifierData]:
    """Read the texts and settle the settings. The words start from `parent`'s, and `table` is used beside them."""
    freeze = spec.freeze and bool(parent)
    config = ClassifierConfig(
        dim=resolve_dim(spec, parent),
        word_ngrams=spec.word_ngrams or (1 if freeze else 2),
        min_count=spec.min_count,
        epochs=spec.epochs or held_out.MAX_EPOCHS,
        learning_rate=spec.learning_rate or _DEFAULT_RATE,
        freeze=freeze,
        seed=spec.seed,
        threads=threads_for(spec),
    )
    origin = parent.space(spec.language if len(parent.spaces) > 1 else None) if parent else None
    keeps_both_languages = bool(freeze and origin and origin.info.language)
    pipeline = pipeline or choose_pipeline(spec, inputs.dataset(spec.dataset), origin)
    # A word of our own would have no twin in the other language.
    corpus = load_labelled(spec, inputs, callbacks, pipeline, config.word_ngrams, origin, not keeps_both_languages)
    matrix_bytes = 4 * corpus.feature_count * padded_width(config.dim)
    # A quarter more goes to storing it.
    require_memory(1.25 * matrix_bytes, f"A matrix of {corpus.feature_count:,} words and n-grams", how_to_shrink(spec))
    counts = dict(zip(corpus.words, np.bincount(corpus.tokens.rows).tolist(), strict=True))
    language = spec.language or guess_language(counts)
    pretrained = text_vectors(table, corpus) if table else None
    data = ClassifierData(corpus, parent, origin, keeps_both_languages, language, table, pretrained)
    if not spec.epochs:
        config = replace(config, epochs=held_out.find_epochs(config, data, callbacks))
    return Resolved(config, data, {"tokenizer": pipeline.tokenizer.name, "label_separator": corpus.label_separator})


def fit(config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> Draft:
    corpus = data.corpus

    def measure(folds: list[held_out.Fold]) -> None:
        callbacks.remember(trust=measure_trust(folds, config, data).model_dump(mode="json"))

    is_new = ~np.isin(corpus.fingerprints, corpus.fingerprints[corpus.training])
    unseen = corpus.in_validation_dataset & is_new
    uses_folds = unseen.sum() < _MIN_VALIDATION_TEXTS
    if uses_folds and "trust" not in callbacks.result:
        folds = _enough_folds(corpus, config.seed)
        measure(held_out.cross_validate(folds, corpus.training, config, data, callbacks, "calibrating", (0.3, 0.7)))
    run = train_on(corpus.training, config, data, callbacks, "training", (0.7, 0.95))
    of_validation = [held_out.Fold.of(run, unseen, config, data)] if unseen.any() else []
    if not uses_folds:
        measure(of_validation)
    trust = Trust.model_validate(callbacks.result.pop("trust"))
    if uses_folds and of_validation:  # too few to calibrate on, but the texts that the user wants it scored on
        trust.validation = figures(HeldOut.of(of_validation, trust.pretrained_share), trust.head_config, corpus)
    _report(trust, data, callbacks)
    return as_draft(run, trust, config, data, callbacks)


def _enough_folds(corpus: LabelledCorpus, seed: int) -> list[Flags]:
    folds = held_out.split(corpus, max(held_out.FOLDS, int(corpus.training.sum()) // _MAX_FOLD_TEXTS), seed)
    return folds[: np.cumsum([fold.sum() for fold in folds]).searchsorted(_ENOUGH_TEXTS) + 1]


def _report(trust: Trust, data: ClassifierData, callbacks: Callbacks) -> None:
    config = trust.head_config.model_dump(mode="json")
    calibration = {"texts": trust.texts, "parameters": config["calibration"]}
    callbacks.report(calibration=calibration, precisions=config["precisions"])
    if data.table:
        callbacks.report(pretrained_weight=round(trust.pretrained_share, 3))
    if not trust.validation:
        callbacks.note("There are too few different texts to hold any out, so it has no score.")
        return
    callbacks.report(validation=trust.validation.model_dump(mode="json") | callbacks.result.get("validation", {}))
    if trust.validation.score_interval[0] <= trust.validation.majority_baseline:
        callbacks.note(
            "On held-out texts it is not clearly better than always giving the commonest answer. "
            "Check `label_column` and `text_column`, or add texts."
        )
