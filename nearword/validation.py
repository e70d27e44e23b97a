"""What every request and spec is checked by, and how a failed check is put into words."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator, model_validator
from pydantic_core import PydanticCustomError

from nearword.errors import InvalidRequest, NearwordError
from nearword.field_names import unknown_field

_PATTERN_MEANINGS: dict[str, str] = {}
_SHOWN_PROBLEMS = 3
_UNION_MEMBER = re.compile(r"\[|^constrained-")  # how pydantic names the type that it tried


class Strict(BaseModel):
    """Fields that a user gives. An unknown one is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _only_known_fields(cls, fields: Any) -> Any:
        """Refuse the first unknown field, and name the one that was probably meant."""
        for name in fields if isinstance(fields, dict) else ():
            if name not in cls.__pydantic_fields__:
                raise PydanticCustomError(
                    "unknown_field", "{said}", {"said": unknown_field(name, cls.__pydantic_fields__)}
                )
        return fields


def matching(pattern: str, meaning: str) -> Any:
    """Constrain a string to a pattern. An error message gives its meaning instead."""
    _PATTERN_MEANINGS[pattern] = meaning
    return Field(pattern=pattern)


def explained(meaning: str) -> WrapValidator:
    """Make one error, which says what is wanted, of the many that a union gives."""

    def validate(value: Any, handler: Callable[[Any], Any]) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"Give {meaning}") from None

    return WrapValidator(validate)


Language = Annotated[str, matching(r"^[A-Za-z][A-Za-z0-9_-]{0,31}$", "a short name, such as en or pt-BR")]


def as_error(problems: Sequence[Any]) -> NearwordError:
    """Turn pydantic's list of problems into one error."""
    cause = problems[0].get("ctx", {}).get("error")
    if isinstance(cause, NearwordError):
        return cause
    return InvalidRequest(" ".join(map(_describe, problems[:_SHOWN_PROBLEMS])))


def _describe(problem: Any) -> str:
    if problem["type"] == "unknown_field":
        return str(problem["msg"])
    meaning = _PATTERN_MEANINGS.get(problem.get("ctx", {}).get("pattern"))
    message = f"Give {meaning}" if meaning else problem["msg"].removeprefix("Value error, ")[:500]
    place = ".".join(str(part) for part in problem["loc"] if not _UNION_MEMBER.search(str(part)))
    return f"`{place[:200]}`: {message}." if place else f"{message}."
