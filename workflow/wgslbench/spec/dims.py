"""The dims of a case that is a range, and the places where their names may stand."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WrapValidator, model_validator

from wgslbench.errors import unknown

MAX_DIMS = 4
MAX_LISTED_SIZES = 4096
MAX_COMBINATIONS = 2**16
Size = Annotated[int, Field(ge=0, le=2**31)]


def _or_name(given: Any, as_number: Any) -> Any:
    return given if isinstance(given, str) and given.isidentifier() else as_number(given)


# Lets a dim's name stand for a number. `CaseSpec.at` replaces it before anything else reads the field.
OR_DIM = WrapValidator(_or_name), PlainSerializer(lambda value: value)


class Dim(BaseModel):
    """Both ends count."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    min: Size | None = None
    max: Size | None = None
    values: Annotated[list[Size], Field(min_length=1, max_length=MAX_LISTED_SIZES)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError('must be {"min": LOW, "max": HIGH} or {"values": [...]}')
        for key in given.keys() - cls.model_fields.keys():
            raise ValueError(unknown("key", key, cls.model_fields))
        if any(isinstance(value, bool) for value in given.values()):
            raise ValueError("a size is a whole number, not true or false")
        return given

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if [self.min, self.max].count(None) != (2 if self.values else 0):
            raise ValueError("give both `min` and `max`, or else `values`")
        if not self.sizes:
            raise ValueError(f"`min` ({self.min:,}) is above `max` ({self.max:,})")
        return self

    @property
    def sizes(self) -> Sequence[int]:
        return sorted(set(self.values)) if self.values else range(self.min or 0, (self.max or 0) + 1)


def names_in(value: Any) -> Iterator[str]:
    """The strings in a value or in a list."""
    return (item for item in (value if isinstance(value, list | tuple) else [value]) if isinstance(item, str))


def substituted(value: Any, sizes: Mapping[str, int]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(substituted(item, sizes) for item in value)
    return sizes.get(value, value) if isinstance(value, str) else value
