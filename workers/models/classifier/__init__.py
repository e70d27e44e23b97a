"""The text classifier. Runs on parts of the data find the epochs and the calibration; the last run uses all of it."""

from dataclasses import asdict, replace

import numpy as np

from app.specs.task_models import ClassifierSpec
from nearword.models.inference.calibration import Calibration
from workers.machine import require_memory
from workers.models.classifier import held_out
from workers.models.classifier.calibration import HeldOut, fit_calibration
from workers.models.classifier.corpus import load_labelled
from workers.models.classifier.packaging import as_draft
from workers.models.classifier.runs import ClassifierConfig, ClassifierData, train_on
from workers.models.parents import how_to_shrink, resolve_dim
from workers.training.callbacks import Callbacks
from workers.training.drafts import Draft
from workers.training.inputs import Inputs
from workers.training.kernels.rows import padded_width
from workers.training.resolved import Resolved, threads_for

_DEFAULT_RATE = 0.4
_MIN_CALIBRATING_TEXTS = 500  # in `validation_dataset`, or folds of `dataset` are used instead


def resolve(spec: ClassifierSpec, inputs: Inputs, callbacks: Callbacks) -> Resolved[ClassifierConfig, ClassifierData]:
    parent = inputs.model(spec.init_from) if spec.init_from else None
    config = ClassifierConfig(
        dim=resolve_dim(spec, parent),
        word_ngrams=spec.word_ngrams or (1 if spec.freeze else 2),
        min_count=spec.min_count,
        epochs=spec.epochs or held_out.MAX_EPOCHS,
        learning_rate=spec.learning_rate or _DEFAULT_RATE,
        freeze=spec.freeze,
        seed=spec.seed,
        threads=threads_for(spec),
    )
    origin = parent.space(spec.language if len(parent.spaces) > 1 else None) if parent else None
    keeps_both_languages = bool(spec.freeze and origin and origin.info.language)
    # A word of our own would have no twin in the other language.
    corpus = load_labelled(spec, inputs, callbacks, origin, config.word_ngrams, adds_words=not keeps_both_languages)
    matrix_bytes = 4 * corpus.feature_count * padded_width(config.dim)
    # A quarter more goes to storing it.
    require_memory(1.25 * matrix_bytes, f"A matrix of {corpus.feature_count:,} words and n-grams", how_to_shrink(spec))
    data = ClassifierData(corpus, parent, origin, keeps_both_languages)
    if not spec.epochs:
        config = replace(config, epochs=held_out.find_epochs(config, data, callbacks))
    return Resolved(
        config, data, {"tokenizer": corpus.pipeline.tokenizer.name, "label_separator": corpus.label_separator}
    )


def fit(config: ClassifierConfig, data: ClassifierData, callbacks: Callbacks) -> Draft:
    corpus = data.corpus

    def calibrate(scores: list[HeldOut]) -> None:
        parameters = asdict(fit_calibration(scores, corpus.multi_label))
        callbacks.remember(calibration={"texts": sum(len(part.scores) for part in scores), "parameters": parameters})

    is_new = ~np.isin(corpus.fingerprints, corpus.fingerprints[corpus.training])
    unseen = corpus.in_validation_dataset & is_new
    uses_folds = unseen.sum() < _MIN_CALIBRATING_TEXTS
    if uses_folds and "calibration" not in callbacks.result:
        calibrate(held_out.scores_of_folds(config, data, callbacks))
    model = train_on(corpus.training, config, data, callbacks, "training", (0.7, 0.95))
    if not uses_folds:
        calibrate(held_out.scores_of(model, unseen, config, data))
    return as_draft(model, Calibration(**callbacks.result["calibration"]["parameters"]), config, data, callbacks)
