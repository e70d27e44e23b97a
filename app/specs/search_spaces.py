"""The values that `tune` may try for a spec's fields."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from nearword.validation import Strict


class Range(Strict):
    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must not exceed `high`, and must be positive with `log`")
        return self


Choices = Annotated[list[bool | int | float | str], Field(min_length=1, max_length=1000)]


def log_range(low: float, high: float) -> Range:
    return Range(low=low, high=high, log=True)


SearchSpace = dict[str, Range | Choices]
