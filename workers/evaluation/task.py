"""One evaluation in progress."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from app.readers.source import Report, Source
from app.specs.assessment import Evaluation
from nearword.errors import BadInput, quoted
from nearword.models.model import MappedModel
from nearword.text.hashing import hash_word
from workers.training.callbacks import Callbacks
from workers.training.inputs import Inputs

Part = Literal["all", "tuning", "held_out"]


@dataclass
class Task:
    spec: Evaluation
    model: MappedModel
    inputs: Inputs
    callbacks: Callbacks
    part: Part
    report: Report = field(default_factory=Report)

    @property
    def source(self) -> Source:
        return self.inputs.source(self.spec.dataset)

    def own[Item](self, items: Iterable[Item], key: Callable[[Item], str]) -> list[Item]:
        """Keep this part's items. Those with the same key are always in the same half."""
        if self.part == "all":
            return list(items)
        return [item for item in items if hash_word(key(item).casefold()) % 2 == (self.part == "tuning")]

    def too_little(self, covered: int, total: int, what: str) -> BadInput:
        return BadInput(
            f"The model can be scored on only {covered:,} of the {total:,} {what} in "
            f"{quoted(self.source.name)}. Check that they share a language and a tokenizer.",
            "no_coverage",
        )
