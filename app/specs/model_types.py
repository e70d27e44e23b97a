"""The one place where a model type is registered.

The API and its reference, the SDK's settings, the command line, `tune` and the explorer's form follow from these
unions. The worker finds a type's module by its name, in workers/models.
"""

from typing import Annotated

from pydantic import Field

from app.specs.task_models import (
    AlignSpec,
    BilingualSpec,
    ClassifierSpec,
    CompressSpec,
    ImportSpec,
    RecommenderSpec,
    SearchSpec,
)
from app.specs.word_models import CbowSpec, CollobertWestonSpec, CountSpec, SkipGramSpec

TrainingSpec = Annotated[
    SkipGramSpec
    | CbowSpec
    | CountSpec
    | CollobertWestonSpec
    | ClassifierSpec
    | SearchSpec
    | RecommenderSpec
    | BilingualSpec,
    Field(discriminator="type"),
]
"""Models that are learned from data, and so can be tuned."""

DerivingSpec = AlignSpec | ImportSpec | CompressSpec
"""Models that are made from other models."""
