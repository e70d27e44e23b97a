"""Job specs: the one definition of every parameter, default and bound."""

from typing import Annotated, Any, get_args

from pydantic import Field, TypeAdapter

from app.specs.assessment import ApplySpec, EvaluateSpec, TrialSpec, TuneSpec
from app.specs.base import JobSpec
from app.specs.model_types import DerivingSpec, TrainingSpec

SubmittedSpec = Annotated[
    TrainingSpec | DerivingSpec | EvaluateSpec | ApplySpec | TuneSpec, Field(discriminator="type")
]
_AnySpec = Annotated[SubmittedSpec | TrialSpec, Field(discriminator="type")]
_any_spec: TypeAdapter[JobSpec] = TypeAdapter(_AnySpec)


def parse_spec(fields: dict[str, Any]) -> JobSpec:
    return _any_spec.validate_python(fields)


def spec_classes(union: Any = _AnySpec) -> dict[str, type[JobSpec]]:
    """List the specs of a union by their `type`, through any nesting and `Annotated`."""
    if isinstance(union, type) and issubclass(union, JobSpec):
        return {get_args(union.model_fields["type"].annotation)[0]: union}
    return {name: spec for member in getattr(union, "__args__", ()) for name, spec in spec_classes(member).items()}
