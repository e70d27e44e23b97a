"""Job specs: the one definition of every parameter, default and bound."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from app.specs.assessment import EvaluateSpec, TrainingSpec, TrialSpec, TuneSpec
from app.specs.base import JobSpec
from app.specs.task_models import AlignSpec, ImportSpec

SubmittedSpec = Annotated[TrainingSpec | AlignSpec | ImportSpec | EvaluateSpec | TuneSpec, Field(discriminator="type")]
_any_spec: TypeAdapter[JobSpec] = TypeAdapter(Annotated[SubmittedSpec | TrialSpec, Field(discriminator="type")])


def parse_spec(fields: dict[str, Any]) -> JobSpec:
    return _any_spec.validate_python(fields)
