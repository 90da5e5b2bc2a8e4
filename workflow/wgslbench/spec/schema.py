"""The shape of a case file. Unknown descriptive keys are kept; a near miss of a known key is a typo."""

import difflib
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from wgslbench.errors import unknown
from wgslbench.kernel.op import DTYPES

DISTS = ("normal", "uniform", "randint", "constant", "choice", "ramp", "empty")
MAX_TUNABLE_VALUE = 2**31 - 1


def _one_of(kind: str, known: tuple[str, ...]) -> AfterValidator:
    def validate(name: str) -> str:
        if name not in known:
            raise ValueError(unknown(kind, name, known))
        return name

    return AfterValidator(validate)


def _dtype(name: str) -> str:
    # Other 64-bit types pass, for the op to refuse them by name.
    if name not in (*DTYPES, "float64", "uint64"):
        raise ValueError(unknown("dtype", name, DTYPES))
    return name


TunableSpace = dict[str, Annotated[list[Any], Field(min_length=1)]]


class _Section(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, ser_json_inf_nan="strings")

    @model_validator(mode="before")
    @classmethod
    def _refuse_typos(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given.keys() - known:
                if difflib.get_close_matches(key.lower(), map(str.lower, known), cutoff=0.75):
                    raise ValueError(unknown("key", key, known))
        return given


class TensorSpec(_Section):
    shape: tuple[Annotated[int, Field(ge=0)], ...]
    dtype: Annotated[str, AfterValidator(_dtype)]
    dist: Annotated[str, _one_of("dist", DISTS)] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    scale: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    min: Annotated[float, Field(allow_inf_nan=False)] | None = None
    max: Annotated[float, Field(allow_inf_nan=False)] | None = None
    value: float | None = None
    values: list[Any] | None = None
    file: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file is not None and (self.dist or self.values is not None):
            raise ValueError("give `file` without `dist` or `values`")
        if self.values is not None and self.dist not in (None, "choice"):
            raise ValueError(f"`values` has no meaning with dist {self.dist!r}")
        return self


class Metric(_Section):
    type: str
    value: str | float
    name: str | None = None


class Bench(_Section):
    primary: bool = False
    metrics: list[Metric] = []


class CaseSpec(_Section):
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    preset: Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=100)] | None = None
    inputs: dict[str, TensorSpec]
    outputs: dict[str, TensorSpec] = {}
    attrs: dict[str, Any] = {}
    args: dict[str, Any] = {}
    vars: dict[str, Any] = {}
    bench: Bench = Bench()
    tunable_space: TunableSpace = Field(default={}, alias="tunableSpace")


class CaseFile(_Section):
    format_version: Literal[1] = Field(default=1, alias="formatVersion")
    op: str | None = None
    tunable_space: TunableSpace = Field(default={}, alias="tunableSpace")
    cases: list[CaseSpec]
