"""Questions to a classifier."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nearword import limits
from nearword.answers import Fields
from nearword.arrays import Flags, Ints, batches, by_row, rounded
from nearword.errors import NotFound, TooLarge, quoted
from nearword.models.classification import Predicted, Predictor, ReadTexts, labels_of
from nearword.models.evidence import Explainer
from nearword.models.label_choice import LabelChoice
from nearword.models.model import MappedModel
from nearword.models.queries.requests import FeaturesRequest, PredictRequest
from nearword.models.slicing import slices_of
from nearword.models.text_vectors import words_left_out

_MOST_LABELS = 10 * limits.ANSWER_ITEMS
_MOST_EXPLAINED_CHARACTERS = 2 * limits.ANSWER_ITEMS
_DIGITS = 6


def predict(model: MappedModel, request: PredictRequest) -> Iterator[Fields]:
    predictor = Predictor(model, request.language)
    names = predictor.labels
    choice = LabelChoice.asked(predictor, request.k, request.threshold, request.precision)
    k = min(choice.k, len(names))
    if k * len(request.texts) > _MOST_LABELS:
        raise TooLarge(f"texts x k may not exceed {_MOST_LABELS:,}. Send smaller batches, or lower `k`.")
    if request.explain and k * sum(map(len, request.texts)) > _MOST_EXPLAINED_CHARACTERS:
        raise TooLarge(
            f"With `explain`, characters x k may not exceed {_MOST_EXPLAINED_CHARACTERS:,}. "
            "Send smaller batches, or lower `k`."
        )
    if request.precision is not None:
        yield {"threshold": choice.threshold}
    explainer = Explainer(predictor) if request.explain else None
    for part in slices_of(request.texts, model.manifest.dim + 16 * k):
        texts = predictor.read(request.texts[part])
        predicted = predictor.rank(texts, k)
        given = choice.given(predicted)
        results = _results(texts, predicted, given, names)
        if explainer:
            for at in batches(len(results), 1):
                labels = predicted.labels[at][given[at]]
                _add_evidence(results[at.start]["labels"], explainer, texts, at.start, labels)
        yield {"results": results}


def _results(texts: ReadTexts, predicted: Predicted, given: Flags, names: list[str]) -> list[dict[str, Any]]:
    pairs = zip(
        predicted.labels[given].tolist(), rounded(predicted.probabilities[given], _DIGITS).tolist(), strict=True
    )
    labels = by_row([{"label": names[label], "probability": probability} for label, probability in pairs], given)
    coverage, unknown = words_left_out(texts.words, texts.tokens, texts.has_vector)
    familiarities = flags = [None] * len(labels)
    if predicted.familiarities is not None:
        familiarities = rounded(predicted.familiarities, _DIGITS).tolist()
        flags = predicted.is_unfamiliar.tolist()
    results = zip(labels, rounded(coverage, 4).tolist(), unknown, familiarities, flags, strict=True)
    return [
        {"labels": own, "coverage": share, "unknown": words, "familiarity": familiarity, "unfamiliar": flag}
        for own, share, words, familiarity, flag in results
    ]


def _add_evidence(
    answers: list[dict[str, Any]], explainer: Explainer, texts: ReadTexts, number: int, labels: Ints
) -> None:
    if not answers:
        return
    evidence = explainer.explain(texts, number, labels)
    for answer, weights, bias in zip(answers, evidence.weights, evidence.biases.tolist(), strict=True):
        order = np.argsort(-np.abs(weights), kind="stable")
        shares = zip(order.tolist(), rounded(weights[order], _DIGITS).tolist(), strict=True)
        answer["score"] = round(float(weights.sum()) + bias, _DIGITS)
        answer["bias"] = round(bias, _DIGITS)
        answer["evidence"] = [{"text": evidence.phrases[at], "weight": weight} for at, weight in shares]


def strongest_features(model: MappedModel, request: FeaturesRequest) -> Iterator[Fields]:
    names = labels_of(model)
    if request.label is not None and request.label not in names:
        examples = ", ".join(map(quoted, names[:5]))
        raise NotFound(
            f"{model.ref} has no label {quoted(request.label)}. Give one such as {examples}.", "unknown_label"
        )
    labels = np.arange(len(names)) if request.label is None else np.array([names.index(request.label)])
    if len(labels) * request.k > limits.ANSWER_ITEMS:
        raise TooLarge(f"labels x k may not exceed {limits.ANSWER_ITEMS:,}. Name a `label`, or lower `k`.")
    found = Explainer(Predictor(model, request.language)).strongest(labels, request.k)
    yield {
        "labels": [
            {"label": names[label], "features": [{"text": text, "weight": round(weight, 4)} for text, weight in own]}
            for label, own in zip(labels.tolist(), found, strict=True)
        ]
    }
