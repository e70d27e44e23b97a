"""Questions to a classifier."""

from typing import Annotated

from fastapi import Query

from app.api.encoding import Encoded, as_json
from app.api.routing import Answer, ModelAnswer, new_router
from app.api.service import OpenModel
from nearword.models.queries import labels
from nearword.models.queries.requests import FeaturesRequest, PredictRequest

router = new_router("/v1/models/{ref}", "labels")


class WeighedText(Answer):
    text: str
    weight: float


class Label(Answer):
    label: str
    probability: float
    score: float | None = None
    """With `explain`: what the labels are ranked by. It is `bias` plus the weights of the `evidence`."""
    bias: float | None = None
    evidence: list[WeighedText] | None = None
    """With `explain`: the text's words and phrases, weightiest first. Those below zero speak against the label."""


class Prediction(Answer):
    labels: list[Label]
    """Empty if the text has no known word, or no label is sure enough."""
    coverage: float
    unknown: list[str]
    """The text's words that the model lacks."""
    familiarity: float | None
    """About the share of the training texts that are less typical than this text. Null if the model cannot tell."""
    unfamiliar: bool | None
    """Whether the text is unlike the training texts. Its probabilities are then lowered."""


class Predictions(ModelAnswer):
    threshold: float | None = None
    """With `precision`: the probability that a label had to reach. Null if held-out texts never reached it."""
    results: list[Prediction]


@router.post("/predict")
def predict_labels(model: OpenModel, request: PredictRequest) -> Encoded[Predictions]:
    """Label texts with a classifier. A text with no known word gets no labels, and a coverage of 0."""
    return as_json(model, labels.predict(model, request))


class LabelFeatures(Answer):
    label: str
    features: list[WeighedText]


class Features(ModelAnswer):
    labels: list[LabelFeatures]


@router.get("/features")
def strongest_features(model: OpenModel, request: Annotated[FeaturesRequest, Query()]) -> Encoded[Features]:
    """List the words and pairs of words that speak most for each of a classifier's labels."""
    return as_json(model, labels.strongest_features(model, request))
