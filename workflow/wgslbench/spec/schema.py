"""The shape of a case file. Unknown descriptive keys are kept; one that was meant to do something is refused."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WrapValidator, field_validator, model_validator

from wgslbench.errors import InvalidProblem, unknown
from wgslbench.kernel.dtypes import DTYPES
from wgslbench.spec import keys
from wgslbench.spec.dims import MAX_COMBINATIONS, MAX_DIMS, OR_DIM, Dim, names_in, substituted

# The keys that each `dist` reads, besides `seed`.
DISTS = {
    "normal": ("scale", "mean"),
    "uniform": ("min", "max"),
    "randint": ("min", "max"),
    "constant": ("value",),
    "choice": ("values",),
    "ramp": ("min", "max"),
    "empty": (),
}
DATA_KEYS = ("scale", "mean", "min", "max", "value", "values", "file")
METRICS = ("bandwidth", "flops")


def _dist(name: str) -> str:
    if name not in DISTS:
        raise ValueError(unknown("dist", name, DISTS))
    return name


def _dtype(name: str) -> str:
    # float64 passes, for the op to refuse it by name.
    if name not in (*DTYPES, "float64"):
        raise ValueError(unknown("dtype", name, DTYPES))
    return name


def _metric_type(name: str) -> str:
    """Other metrics are only shown."""
    meant = [known for known in METRICS if keys.is_near(name, known)]
    meant += {"bytes": METRICS[:1], "gbps": METRICS[:1], "compute": METRICS[1:]}.get(keys.plain(name), ())
    if meant and name not in METRICS:
        raise ValueError(f"unknown type {name!r}; did you mean {meant[0]!r}?")
    return name


def _finite(number: float) -> float:
    if not abs(number) <= 1e308:
        raise ValueError("must be a finite number")
    return number


def _exact_if_whole(given: Any, as_float: Any) -> Any:
    """A float would round a 64-bit integer."""
    return given if type(given) is int else as_float(given)


TunableSpace = dict[str, Annotated[list[Any], Field(min_length=1)]]
Shape = tuple[Annotated[int, Field(ge=0), *OR_DIM], ...]
Dtype = Annotated[str, AfterValidator(_dtype)]
Number = Annotated[float, WrapValidator(_exact_if_whole)]
Finite = Annotated[Number, AfterValidator(_finite)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, ser_json_inf_nan="strings")

    @model_validator(mode="before")
    @classmethod
    def _refuse_idle_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key, value in given.items():
                if key not in known and (cause := keys.misplaced(key, value, known) or cls._doubt(key, value, known)):
                    raise ValueError(cause)
        return given

    @classmethod
    def _doubt(cls, key: str, value: Any, known: list[str]) -> str | None:
        """What is wrong with a key that means nothing at any level."""
        return None


class _Data(_Section):
    dist: Annotated[str, AfterValidator(_dist)] | None = None
    seed: Annotated[int, Field(ge=0)] | None = None
    scale: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    mean: Finite | None = None
    min: Finite | None = None
    max: Annotated[Finite, *OR_DIM] | None = None
    value: Number | None = None
    values: list[Any] | None = None
    file: str | None = None

    @property
    def data_keys(self) -> list[str]:
        """Those that are given."""
        return [key for key in DATA_KEYS if getattr(self, key) is not None]

    @classmethod
    def _doubt(cls, key: str, value: Any, known: list[str]) -> str | None:
        """In a tensor, an unknown key is taken for a description only if it holds prose."""
        if keys.is_prose(value) or (keys.is_descriptive(key) and not str(value).endswith(".npy")):
            return None
        return f"{unknown('key', key, known)}. What only describes the tensor goes in `notes`"


class TensorSpec(_Data):
    shape: Shape
    dtype: Dtype

    @model_validator(mode="after")
    def _every_key_counts(self) -> Self:
        if self.dist:
            for key in set(self.data_keys) - set(DISTS[self.dist]):
                takes = " and ".join(f"`{name}`" for name in DISTS[self.dist]) or "nothing"
                raise ValueError(f"`{key}` has no meaning with dist {self.dist!r}, which takes {takes}")
        elif not any(set(self.data_keys) <= set(together) for together in (*DISTS.values(), ["file"])):
            raise ValueError(f"`{self.data_keys[0]}` and `{self.data_keys[-1]}` do not go together")
        return self


class OutputSpec(_Data):
    shape: Shape | None = None
    dtype: Dtype | None = None

    @model_validator(mode="after")
    def _only_an_answer(self) -> Self:
        given = [*self.data_keys, *["dist"] * (self.dist not in (None, "empty"))]
        if given not in ([], ["values"], ["file"]):
            raise ValueError(f"`{given[-1]}` has no meaning here: an output takes its answer as `values` or `file`")
        return self


class Metric(_Section):
    type: Annotated[str, AfterValidator(_metric_type)]
    value: str | float
    name: str | None = None


class Bench(_Section):
    primary: bool = False
    metrics: list[Metric] = []


class CaseSpec(_Section):
    name: Annotated[str, Field(min_length=1, max_length=1000)]
    preset: Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=100)] | None = None
    dims: Annotated[dict[str, Dim], Field(max_length=MAX_DIMS)] = {}
    inputs: dict[str, TensorSpec]
    outputs: dict[str, OutputSpec] = {}
    attrs: dict[str, Any] = {}
    args: dict[str, Any] = {}
    vars: dict[str, Any] = {}
    bench: Bench = Bench()
    tunable_space: TunableSpace = Field(default={}, alias="tunableSpace")
    constraints: list[str] = []

    @field_validator("outputs", mode="before")
    @classmethod
    def _names_alone(cls, given: Any) -> Any:
        is_names = isinstance(given, list) and all(isinstance(name, str) for name in given)
        return {name: {} for name in given} if is_names else given

    @model_validator(mode="after")
    def _dims_fit(self) -> Self:
        used = {name for value in (self.attrs | self.args).values() for name in names_in(value)}
        for section, tensors in (("inputs", self.inputs), ("outputs", self.outputs)):
            for key, tensor in tensors.items():
                for field in ("shape", "max"):
                    for name in names_in(getattr(tensor, field)):
                        if name not in self.dims:
                            raise ValueError(f"{section}.{key}.{field}: {unknown('dim', name, self.dims)}")
                        used.add(name)
                is_listed = tensor.file is not None or (tensor.values is not None and tensor.dist != "choice")
                if is_listed and any(names_in(tensor.shape) if section == "inputs" else self.dims):
                    raise ValueError(f"{section}.{key}: `values` and `file` fit one size, and the case is a range")
        for name in self.dims.keys() - used:
            raise ValueError(f"dims.{name}: it stands in no `shape` and in none of the `args`")
        if math.prod(len(dim.values or [0]) for dim in self.dims.values()) > MAX_COMBINATIONS:
            raise ValueError(f"dims: the `values` have over {MAX_COMBINATIONS:,} combinations: give `min` and `max`")
        return self

    def at(self, sizes: Mapping[str, int]) -> Self:
        """The case of one size of the range. Its formulas find the dims among the `vars`."""

        def sized(tensors: Mapping[str, TensorSpec | OutputSpec]) -> dict[str, Any]:
            return {
                name: tensor.model_copy(
                    update={key: substituted(getattr(tensor, key), sizes) for key in ("shape", "max")}
                )
                for name, tensor in tensors.items()
            }

        update = {"dims": {}, "inputs": sized(self.inputs), "vars": self.vars | dict(sizes)}
        update |= {"outputs": sized(self.outputs)} if self.outputs else {}
        for section in ("attrs", "args"):
            update[section] = {name: substituted(value, sizes) for name, value in getattr(self, section).items()}
        return self.model_copy(update=update)

    def refuse_strays(self, homes: Mapping[str, str]) -> None:
        """Raise InvalidProblem for an unknown key that means one of the op's names. `homes` has where each belongs."""
        tensors = {f"inputs.{name}.": tensor for name, tensor in self.inputs.items()}
        for place, section in {"": self, "bench.": self.bench, **tensors}.items():
            for key, value in (section.model_extra or {}).items():
                if cause := keys.meant_for_op(key, value, homes):
                    raise InvalidProblem(place + key, cause)


class CaseFile(_Section):
    format_version: Literal[1] = Field(default=1, alias="formatVersion")
    op: str | None = None
    tunable_space: TunableSpace = Field(default={}, alias="tunableSpace")
    constraints: list[str] = []
    cases: list[CaseSpec]

    @model_validator(mode="after")
    def _hand_down(self) -> Self:
        """Each case gets the file's constraints, and the unknown keys, which only its op can judge."""
        strays = {key: value for key, value in (self.model_extra or {}).items() if not keys.is_descriptive(key)}
        for number, case in enumerate(self.cases if strays or self.constraints else ()):
            constraints = {"constraints": self.constraints + case.constraints} if self.constraints else {}
            self.cases[number] = case.model_copy(update=strays | (case.model_extra or {}) | constraints)
        return self
