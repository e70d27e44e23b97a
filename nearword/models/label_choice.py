"""Which of a text's ranked labels a classifier gives."""

from dataclasses import dataclass

import numpy as np

from nearword import limits
from nearword.arrays import Flags
from nearword.errors import BadInput
from nearword.models.classification import Predicted, Predictor
from nearword.models.manifest import HeadConfig

MOST_APPLYING = 20  # of a text's several labels, unless more are asked for
APPLIES = 0.5


@dataclass(frozen=True)
class LabelChoice:
    k: int
    threshold: float | None  # None where nothing is sure enough
    keeps_first: bool = False  # even below the threshold
    only_familiar: bool = False

    @classmethod
    def usual(cls, config: HeadConfig) -> LabelChoice:
        """Choose the first label or, of several a text, those that are likelier than not."""
        if not config.multi_label:
            return cls(1, 0)
        return cls(MOST_APPLYING, APPLIES, keeps_first=not config.may_have_no_label and len(config.labels or ()) > 1)

    @classmethod
    def asked(
        cls, predictor: Predictor, k: int | None, threshold: float | None, precision: float | None
    ) -> LabelChoice:
        config = predictor.model.head_config
        if precision is not None:
            most = MOST_APPLYING if config.multi_label else 1  # as it was measured
            return cls(min(k or most, most), _threshold_for(predictor, precision), only_familiar=True)
        if k is None and threshold is None:
            return cls.usual(config)
        if k is None:
            reachable = int(1 / max(threshold or 0, 1 / limits.K))  # of labels that add up to 1
            k = limits.K if config.multi_label else reachable
        return cls(min(k, len(predictor.labels)), threshold or 0)

    def given(self, predicted: Predicted) -> Flags:
        """Mark the labels that each text gets."""
        given: Flags = predicted.probabilities >= (np.inf if self.threshold is None else self.threshold)
        given[:, 0] |= self.keeps_first
        given[:, self.k :] = False
        speaks = predicted.is_answered & ~predicted.is_unfamiliar if self.only_familiar else predicted.is_answered
        return given & speaks[:, None]


def _threshold_for(predictor: Predictor, precision: float) -> float | None:
    model = predictor.model
    if not predictor.is_in_trained_language:
        raise BadInput(
            f"{model.ref} knows its precision only in the language that it was trained on. Give a `threshold`.",
            "precision_unknown",
        )
    steps = model.head_config.precisions
    if steps is None:
        raise BadInput(
            f"{model.ref} does not know its precision on held-out texts. Give a `threshold`, or train it again.",
            "precision_unknown",
        )
    return next((step.threshold for step in steps if step.precision >= precision), None)
