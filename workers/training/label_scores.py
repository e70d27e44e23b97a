"""How well a classifier's answers match texts' true labels."""

from collections import Counter
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from nearword.arrays import Flags, Floats, by_row
from nearword.models.classification import Predicted
from nearword.models.label_choice import APPLIES, LabelChoice
from nearword.models.manifest import HeadConfig, LabelFigures, Validation
from workers.training.intervals import share_with_interval

_MAX_MATRIX_LABELS = 100


class Answers(NamedTuple):
    """For each text, what `/predict` gives by default, and what it should have."""

    first: list[str | None]  # the likeliest label; None for a text with no known word
    confidences: Floats  # its probability
    given: list[list[str]]
    truth: list[list[str]]

    @classmethod
    def of(cls, predicted: Predicted, config: HeadConfig, truth: list[list[str]]) -> Answers:
        names = config.labels or []
        firsts = zip(predicted.labels[:, 0].tolist(), predicted.is_answered.tolist(), strict=True)
        is_given = LabelChoice.usual(config).given(predicted)
        return cls(
            [names[label] if is_answered else None for label, is_answered in firsts],
            predicted.probabilities[:, 0],
            by_row([names[label] for label in predicted.labels[is_given].tolist()], is_given),
            truth,
        )

    @classmethod
    def joined(cls, parts: list[Answers]) -> Answers:
        first, confidences, given, truth = zip(*parts, strict=True)
        return cls(list(chain(*first)), np.concatenate(confidences), list(chain(*given)), list(chain(*truth)))

    def where(self, keep: Flags) -> Answers:
        first, given, truth = (list(compress(own, keep)) for own in (self.first, self.given, self.truth))
        return Answers(first, self.confidences[keep], given, truth)  # type: ignore[arg-type]

    def is_answered(self) -> Flags:
        return np.array([label is not None for label in self.first])

    def first_is_right(self) -> Flags:
        return np.array([label in labels for label, labels in zip(self.first, self.truth, strict=True)])

    def is_right(self) -> Flags:
        """Mark the texts whose first label is right. One that has no label is right if none is likelier than not."""
        has_none = np.array([not labels for labels in self.truth])
        is_right: Flags = self.first_is_right() | (has_none & self.is_answered() & (self.confidences < APPLIES))
        return is_right

    def figures(self, commonest: str) -> Validation:
        """Sum up. `commonest` is the label that most training texts have."""
        score, interval = share_with_interval(int(self.is_right().sum()), len(self.truth))
        baseline = max(sum(commonest in labels for labels in self.truth), self.truth.count([])) / len(self.truth)
        labels = self._per_label()
        return Validation(
            score=score,
            score_interval=interval,
            majority_baseline=baseline,
            macro_f1=sum(label.f1 for label in labels) / max(1, len(labels)),
            texts=len(self.truth),
            labels=labels,
        )

    def _per_label(self) -> list[LabelFigures]:
        support = Counter(label for labels in self.truth for label in labels)
        predicted = Counter(label for labels in self.given for label in labels)
        both = zip(self.given, self.truth, strict=True)
        hits = Counter(label for ours, theirs in both for label in ours if label in theirs)
        return [
            LabelFigures(
                label=label,
                precision=hits[label] / max(1, predicted[label]),
                recall=hits[label] / max(1, support[label]),
                f1=2 * hits[label] / (predicted[label] + support[label]),
                support=support[label],
            )
            for label in sorted(support | predicted, key=lambda label: (-support[label], label))
        ]

    def confusions(self) -> Counter[tuple[str, str | None]]:
        """Count true labels with first predictions. A right prediction counts for its own label alone."""
        return Counter(
            (true, label)
            for label, trues in zip(self.first, self.truth, strict=True)
            for true in ([label] if label in trues else trues)
        )

    def confusion_matrix(self, figures: Validation) -> dict[str, Any]:
        """Give a row for each of the commonest true labels, and a column for each as the first prediction."""
        labels = [own.label for own in (figures.labels or [])[:_MAX_MATRIX_LABELS]]
        cells = self.confusions()
        return {"labels": labels, "matrix": [[cells[true, label] for label in labels] for true in labels]}
