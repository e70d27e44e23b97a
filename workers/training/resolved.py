"""What `resolve` makes of a spec and its inputs, and `fit` takes."""

from dataclasses import dataclass, field
from typing import Any

from app.specs.base import JobSpec
from workers.machine import allowed_cores


@dataclass(frozen=True)
class Resolved[Config, Data]:
    config: Config
    """A frozen dataclass with no nulls. A field that the spec has too has the same name."""
    data: Data
    reading: dict[str, Any] = field(default_factory=dict)
    """The spec's other fields that reading the data settled, such as `tokenizer`."""

    def completed[Spec: JobSpec](self, spec: Spec) -> Spec:
        """Copy the spec, with what was chosen in place of its nulls."""
        chosen = vars(self.config) | self.reading
        return spec.model_copy(update={name: chosen[name] for name, value in spec if value is None and name in chosen})


def threads_for(spec: JobSpec) -> int:
    return getattr(spec, "threads", None) or allowed_cores()
