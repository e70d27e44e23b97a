"""The rows of a labelled file whose labels are likeliest wrong.

The job's model only lends its way of reading, and any pretrained table, since it may have learned those very labels.
"""

from collections import Counter
from typing import Any

import numpy as np

from app.readers.labelled import labelled_rows
from app.readers.source import LabelOptions, Report
from app.specs.task_models import ClassifierSpec
from nearword.arrays import Ints
from nearword.errors import BadInput, quoted
from nearword.models.classification import labels_of, space_of
from workers.evaluation.classification import read_as_in_training
from workers.evaluation.task import Task
from workers.models import classifier
from workers.models.classifier.corpus import LabelledCorpus
from workers.models.classifier.doubts import NO_LABEL, Doubts, judge
from workers.models.classifier.runs import ClassifierConfig, ClassifierData
from workers.training.label_scores import Answers

_LEAST_TEXTS = 20
_SHOWN_CHARACTERS = 500  # of a text
_SHOWN_COPIES = 20
_MOST_CONFUSIONS = 20


def find(task: Task) -> dict[str, Any]:
    """List suspects, conflicts and confusions. `score` is how often cross-validation gives the file's own label."""
    labels_of(task.model)
    options, config, data = read_as_in_training(task, lambda options: _prepare(task, options))
    corpus = data.corpus
    task.report = corpus.report
    if len(np.unique(corpus.families[corpus.training])) < _LEAST_TEXTS:
        raise BadInput(
            f"{quoted(task.source.name)} has too few different texts for some to judge the others. "
            f"Give at least {_LEAST_TEXTS}.",
            "no_coverage",
        )
    doubts, plain_round = judge(config, data, task.callbacks)
    answers = Answers.of(plain_round.predicted, corpus.head_config(), corpus.label_names(plain_round.rows))
    conflicts = _conflicts(corpus)
    limit = task.spec.limit
    listed = Doubts(*(column[:limit] for column in doubts))
    texts = _texts(task, options, corpus, [*listed.rows.tolist(), *(rows[0] for rows in conflicts[:limit])])
    return {
        **answers.figures(corpus.labels[0]).model_dump(mode="json", exclude={"labels", "macro_f1"}),
        "coverage": float(answers.is_answered().mean()),
        "suspect_count": len(doubts.rows),
        "suspects": _suspects(listed, corpus, texts),
        "conflict_count": len(conflicts),
        "conflicts": [_conflict(rows, corpus, texts) for rows in conflicts[:limit]],
        "confusions": _confusions(answers),
    }


def _prepare(task: Task, options: LabelOptions) -> tuple[LabelOptions, ClassifierConfig, ClassifierData]:
    model = task.model
    spec = ClassifierSpec(
        type="classifier",
        model="judge",
        dataset=task.spec.dataset,
        text_column=list(options.text_columns),
        label_column=list(options.label_columns),
        label_separator=options.separator,
        exact_labels=options.exact,
    )
    pipeline = space_of(model, task.spec.language).pipeline
    resolved = classifier.prepare(spec, task.inputs, task.callbacks, None, model.pretrained, pipeline)
    task.callbacks.result.pop("validation", None)  # of the search for the epochs
    return options, resolved.config, resolved.data


def _texts(task: Task, options: LabelOptions, corpus: LabelledCorpus, rows: list[int]) -> dict[int, str]:
    """Read some rows' texts again, since training keeps only their tokens."""
    wanted = dict(zip(corpus.row_numbers[rows].tolist(), rows, strict=True))
    found = (row for row in labelled_rows(task.source, options, Report()) if row.number in wanted)
    return {wanted[row.number]: row.text.strip()[:_SHOWN_CHARACTERS] for row in found}


def _suspects(doubts: Doubts, corpus: LabelledCorpus, texts: dict[int, str]) -> list[dict[str, Any]]:
    suspects = []
    for row, label, probability, suggested, of_suggested in zip(*(column.tolist() for column in doubts), strict=True):
        only_lacks_one = label == NO_LABEL
        suspects.append(
            {
                "row": int(corpus.row_numbers[row]),
                "text": texts[row],
                "label": None if only_lacks_one else corpus.labels[label],
                "suggested": None if suggested == NO_LABEL else corpus.labels[suggested],
                "probability": None if only_lacks_one else round(probability, 6),
                "suggested_probability": round(of_suggested, 6),
            }
        )
    return suspects


def _conflicts(corpus: LabelledCorpus) -> list[Ints]:
    """Group the rows of equal texts that differ in their labels, largest groups first."""
    rows = np.flatnonzero(corpus.training)
    _, text_of, copies = np.unique(corpus.fingerprints[rows], return_inverse=True, return_counts=True)
    repeated = rows[np.argsort(text_of, kind="stable")][np.repeat(copies > 1, copies)]
    groups = np.split(repeated, copies[copies > 1].cumsum()[:-1])
    differing = [group for group in groups if len(set(map(frozenset, corpus.label_names(group)))) > 1]
    return sorted(differing, key=lambda group: (-len(group), group[0]))


def _conflict(rows: Ints, corpus: LabelledCorpus, texts: dict[int, str]) -> dict[str, Any]:
    versions: dict[tuple[str, ...], list[int]] = {}
    for number, labels in zip(corpus.row_numbers[rows].tolist(), corpus.label_names(rows), strict=True):
        versions.setdefault(tuple(sorted(labels)), []).append(number)
    commonest = sorted(versions.items(), key=lambda version: -len(version[1]))[:_SHOWN_COPIES]
    return {
        "text": texts[int(rows[0])],
        "versions": [{"labels": list(own), "count": len(at), "rows": at[:_SHOWN_COPIES]} for own, at in commonest],
    }


def _confusions(answers: Answers) -> list[dict[str, Any]]:
    support = Counter(label for labels in answers.truth for label in labels)
    wrong = Counter({pair: count for pair, count in answers.confusions().items() if pair[1] not in (pair[0], None)})
    return [
        {"label": label, "taken_for": other, "texts": count, "share": round(count / support[label], 4)}
        for (label, other), count in wrong.most_common(_MOST_CONFUSIONS)
    ]
