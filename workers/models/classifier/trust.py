"""How far a classifier can be trusted, as held-out texts show: its score, its probabilities and what it is used to."""

import numpy as np

from nearword.arrays import Array, Flags
from nearword.models.classification import Predicted
from nearword.models.label_choice import MOST_APPLYING
from nearword.models.manifest import HeadConfig, PrecisionStep, Stored, Validation
from workers.models.classifier.calibration import HeldOut, fit_calibration, fit_pretrained_share
from workers.models.classifier.corpus import LabelledCorpus
from workers.models.classifier.familiarity import fit_scale, fit_table
from workers.models.classifier.held_out import Fold
from workers.models.classifier.runs import ClassifierConfig, ClassifierData
from workers.training.intervals import wilson_bounds
from workers.training.label_scores import Answers

_PRECISIONS = [*(np.arange(1, 100) / 100).tolist(), 0.995, 0.999]
_CAUTION = 1.0  # standard errors by which held-out texts must pass a precision


class Trust(Stored):
    head_config: HeadConfig
    pretrained_share: float
    validation: Validation | None
    texts: int = 0  # that it was calibrated on


def measure_trust(folds: list[Fold], config: ClassifierConfig, data: ClassifierData) -> Trust:
    corpus = data.corpus
    share = fit_pretrained_share(folds)
    held_out = HeldOut.of(folds, share) if folds else None
    head_config = corpus.head_config()
    head_config.word_ngrams = config.word_ngrams
    head_config.calibration = fit_calibration(held_out, corpus.multi_label)
    head_config.precisions = []
    if held_out is None:
        return Trust(head_config=head_config, pretrained_share=share, validation=None)
    predicted = held_out.predicted(head_config.calibration, corpus.multi_label)
    head_config.precisions = precision_steps(predicted, held_out.is_right, MOST_APPLYING if corpus.multi_label else 1)
    head_config.familiarity = fit_scale(np.concatenate([_fits(fold, data) for fold in folds]))
    validation = figures(held_out, head_config, corpus)
    return Trust(head_config=head_config, pretrained_share=share, validation=validation, texts=validation.texts)


def figures(held_out: HeldOut, config: HeadConfig, corpus: LabelledCorpus) -> Validation:
    predicted = held_out.predicted(config.calibration, config.multi_label)
    return Answers.of(predicted, config, corpus.label_names(held_out.rows)).figures(corpus.labels[0])


def _fits(fold: Fold, data: ClassifierData) -> Array:
    corpus = data.corpus
    others = corpus.training.copy()
    others[fold.rows] = False
    return fit_table(corpus, others, data.language).fits(corpus.words, corpus.tokens.take(fold.rows))


def precision_steps(predicted: Predicted, is_right: Flags, k: int) -> list[PrecisionStep]:
    """Find, for each precision that the texts' k first labels reach, the lowest threshold at which they do."""
    chances = predicted.probabilities[predicted.is_answered, :k].ravel()
    order = np.argsort(-chances, kind="stable")
    chances = chances[order]
    hits = is_right[predicted.is_answered, :k].ravel()[order].cumsum()
    least, _ = wilson_bounds(hits, np.arange(1, len(hits) + 1), _CAUTION)
    least[:-1][chances[:-1] == chances[1:]] = 0  # no threshold falls between equals
    steps: dict[float, PrecisionStep] = {}
    for precision in _PRECISIONS:
        if len(reaching := np.flatnonzero(least >= precision)):
            threshold = float(chances[reaching[-1]])
            coverage = float((predicted.is_answered & (predicted.probabilities[:, 0] >= threshold)).mean())
            steps[threshold] = PrecisionStep(precision=precision, threshold=threshold, coverage=round(coverage, 4))
    return list(steps.values())
