"""An op's contract: the tensors and attributes that it takes, and the outputs that follow from them."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wgslbench.errors import InvalidProblem, UserError, unknown
from wgslbench.kernel.dtypes import DTYPES as DTYPES
from wgslbench.kernel.dtypes import NARROWED, whole_range
from wgslbench.kernel.dtypes import Array as Array
from wgslbench.kernel.dtypes import TensorType as TensorType
from wgslbench.kernel.symbolic import most, varies, whole

if TYPE_CHECKING:
    from wgslbench.kernel.check import Check

Tensors = Mapping[str, Array]

MAX_RANK = 8
# Shaders index with u32, and the last workgroup may count past the end.
MAX_ELEMENTS = 2**31 - 1


@dataclass(frozen=True)
class Problem:
    """One call of an op, without its data. `attrs` holds attributes and run-time scalars, defaults included."""

    inputs: dict[str, TensorType]
    attrs: dict[str, Any]
    outputs: dict[str, TensorType] = field(default_factory=dict)
    in_place: dict[str, str] = field(default_factory=dict)
    """For each output that holds an input when the plan starts, that input."""
    is_general: bool = False
    """The plan is one of a range's: `sizes` is a uniform, and constants should hold for a wide span of shapes."""
    narrowed: dict[str, str] = field(default_factory=dict)
    """The 64-bit dtype of each tensor that the kernel sees as 32 bits."""

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in (*self.inputs.values(), *self.outputs.values()))

    def axis(self, tensor: str) -> int:
        """The attribute `axis`, counted from the front of `tensor`."""
        rank, axis = len(self.inputs[tensor].shape), int(self.attrs["axis"])
        if not -rank <= axis < rank:
            raise InvalidProblem("attrs.axis", f"{axis} is out of range: {tensor} has rank {rank}")
        return axis % rank

    def flag(self, name: str) -> bool:
        """An attribute that is 0 or 1."""
        if self.attrs[name] not in (0, 1):
            raise InvalidProblem(f"attrs.{name}", f"must be 0 or 1, not {self.attrs[name]}")
        return bool(self.attrs[name])


@dataclass(frozen=True)
class Op:
    """What `kernels/<op>/__init__.py` exports as `OP`."""

    name: str
    inputs: Mapping[str, tuple[str, ...]]
    """The dtypes that each input may have. A 64-bit input reaches the kernel as 32 bits, unless it is `wide`."""
    infer: Callable[[Problem], dict[str, TensorType]]
    """The outputs' types. Raises InvalidProblem for what the op does not accept."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Defaults, which also give the types. None stands for an optional list of integers."""
    args: tuple[str, ...] = ()
    """Required integers, such as TopK's k."""
    validate: Callable[[Problem, Tensors], None] = lambda problem, inputs: None
    """Raises InvalidProblem for data that has no answer."""
    optional: tuple[str, ...] = ()
    """Inputs that a call may leave out, and outputs that it may do without."""
    variadic: str | None = None
    """The input that is given any number of times, as `x0`, `x1`, ... for `x`."""
    in_place: Mapping[str, str] = field(default_factory=dict)
    """For each output that holds an input when the plan starts, that input."""
    wide: tuple[str, ...] = ()
    """The 64-bit tensors that stay so on the device, as pairs of words with the low one first."""
    generate: Mapping[str, Callable[[Problem, np.random.Generator], Array]] = field(default_factory=dict)
    """What makes an input for which a case names no data, such as valid indices."""
    carries: Mapping[str, str] = field(default_factory=dict)
    """For each output that holds an input's data, that input. If it was given in 64 bits, so is the answer."""
    examples: Mapping[str, Any] = field(default_factory=dict)
    """A value of the right type, for `args` that are no integers and for attributes whose default is None."""
    reference: Callable[[Problem, Tensors], Tensors] | None = None
    """Serves where the folder has no `reference.py`."""
    check: "Check | None" = None
    """Serves where the folder has no `check.py`."""

    @staticmethod
    def from_onnx(name: str, **fields: Any) -> "Op":
        """The contract, reference and check of ONNX's op of this name. `fields` replace those that it would have."""
        # Only a workspace with such an op pays for importing onnx.
        from wgslbench.kernel.onnx_ops.contract import contract

        return contract(name, **fields)

    def __post_init__(self) -> None:
        for keyword in ("args", "optional", "wide"):
            if isinstance(name := getattr(self, keyword), str):
                # `("bias")` lacks its comma, and means no tuple of four letters.
                object.__setattr__(self, keyword, (name,) if name else ())
        for keyword, names in (("variadic", filter(None, [self.variadic])), ("generate", self.generate)):
            for name in names:
                if name not in self.inputs:
                    raise UserError(f"{self.name}: {keyword}: {unknown('input', name, self.inputs)}")
        for keyword, pairs in (("in_place", self.in_place), ("carries", self.carries)):
            for name in pairs.values():
                if self.declared(name) not in self.inputs:
                    raise UserError(f"{self.name}: {keyword}: {unknown('input', name, self.inputs)}")

    def problem(
        self,
        inputs: Mapping[str, TensorType],
        attrs: Mapping[str, Any],
        outputs: Collection[str] | None = None,
        data: Tensors | None = None,
    ) -> Problem:
        """Check a call against this contract, fill in defaults and infer the outputs.

        With `outputs`, the optional ones that it does not name are left out. `data` has the values, or just the
        extremes, of inputs for which they are known.
        """
        known = self._input_names(inputs)
        required = tuple(name for name in known if self.declared(name) not in self.optional)
        _check_names("inputs", "input", inputs, required, known)
        types = {name: self._device_type(name, inputs[name]) for name in known if name in inputs}
        problem = Problem(
            types | {name: replace(types[name], dtype="uint32") for name in self._unsigned(inputs, types, data or {})},
            self._completed(attrs),
        )
        inferred = self._inferred(problem)
        _check_names("outputs", "output", outputs or (), required=(), known=tuple(inferred))
        unwanted = set() if outputs is None else set(self.optional) - set(outputs)
        problem = replace(problem, outputs={name: kind for name, kind in inferred.items() if name not in unwanted})
        if not problem.outputs:
            raise InvalidProblem("outputs", "there is none, so there would be nothing to check")
        narrowed = {
            name: inputs[name].dtype for name, kind in problem.inputs.items() if kind.dtype != inputs[name].dtype
        }
        carried = {y: narrowed[x] for y, x in self.carries.items() if x in narrowed and y in problem.outputs}
        return replace(problem, in_place=self._in_place(problem), narrowed=narrowed | carried)

    def declared(self, name: str) -> str:
        """The name under which `inputs` lists a tensor: `x` for the variadic `x2`."""
        is_numbered = self.variadic and name.startswith(self.variadic) and name[len(self.variadic) :].isdecimal()
        return str(self.variadic) if is_numbered and name not in self.inputs else name

    def _completed(self, attrs: Mapping[str, Any]) -> dict[str, Any]:
        """With the defaults, and None for an optional one that is left out."""
        required = tuple(name for name in self.args if name not in self.optional)
        _check_names("attrs", "attribute", attrs, required, known=(*self.attrs, *self.args))
        defaults = dict.fromkeys(self.args) | dict(self.attrs)
        examples = dict.fromkeys(self.args, 0) | dict(self.attrs) | dict(self.examples)
        return {
            name: None
            if value is None and defaults[name] is None and name not in required
            else _typed(name, value, examples[name])
            for name, value in (defaults | dict(attrs)).items()
        }

    def _input_names(self, given: Collection[str]) -> tuple[str, ...]:
        count = max(sum(self.declared(name) == self.variadic for name in given), 1)
        numbered = [f"{self.variadic}{number}" for number in range(count)]
        return tuple(each for name in self.inputs for each in (numbered if name == self.variadic else [name]))

    def _device_type(self, name: str, tensor: TensorType) -> TensorType:
        allowed = self.inputs[self.declared(name)]
        if tensor.dtype not in ((allowed,) if isinstance(allowed, str) else allowed):
            cause = "64-bit data is not supported" if tensor.dtype.endswith("64") else "not supported"
            listed = allowed if isinstance(allowed, str) else ", ".join(allowed)
            raise InvalidProblem(f"inputs.{name}.dtype", f"{tensor.dtype}: {cause}; {self.name} takes {listed}")
        _check_shape(f"inputs.{name}.shape", tensor.shape)
        is_wide = name in self.wide or self.declared(name) in self.wide
        return tensor if is_wide else replace(tensor, dtype=NARROWED.get(tensor.dtype, tensor.dtype))

    def _unsigned(self, given: Mapping[str, TensorType], types: Mapping[str, TensorType], data: Tensors) -> list[str]:
        """The int64 inputs, if only uint32 holds them. They change together, since an op may want them alike."""
        narrowed = [name for name, tensor in types.items() if (given[name].dtype, tensor.dtype) == ("int64", "int32")]
        names = [name for name in narrowed if "uint64" in self.inputs[self.declared(name)]]
        if not all(name in data and data[name].min(initial=0) >= 0 for name in names):
            return []
        return names if any(data[name].max(initial=0) > whole_range("int32")[1] for name in names) else []

    def _inferred(self, problem: Problem) -> dict[str, TensorType]:
        """As plain data, whether `infer` gave lists or NumPy's integers."""
        outputs = {}
        for name, tensor in self.infer(problem).items():
            if name in problem.inputs:
                raise InvalidProblem(
                    f"outputs.{name}", "an input has this name; give the output its own, and use in_place"
                )
            outputs[name] = TensorType(tuple(map(whole, tensor.shape)), np.dtype(tensor.dtype).name)
            _check_shape(f"outputs.{name}.shape", outputs[name].shape)
        for keyword, names in (("in_place", self.in_place), ("carries", self.carries), ("wide", self.wide)):
            known = [*outputs, *self.optional, *([*self.inputs, *problem.inputs] if keyword == "wide" else [])]
            for name in names:
                if name not in known:
                    raise UserError(f"{self.name}: {keyword}: {unknown('tensor', name, known)}")
        return outputs

    def _in_place(self, problem: Problem) -> dict[str, str]:
        pairs = {y: x for y, x in self.in_place.items() if y in problem.outputs and x in problem.inputs}
        for output, source in pairs.items():
            ours, theirs = problem.outputs[output], problem.inputs[source]
            if (ours.size, ours.dtype) != (theirs.size, theirs.dtype):
                cause = f"{ours.dtype} {list(ours.shape)} cannot hold {source}, {theirs.dtype} {list(theirs.shape)}"
                raise InvalidProblem(f"outputs.{output}", f"in_place: {cause}")
        return pairs


def to_device_type(name: str, array: Array, dtype: str | None = None, section: str = "inputs") -> Array:
    """Narrow 64-bit integers to 32 bits, unless `dtype`, the input's type in the problem, keeps them wide."""
    dtype = dtype or NARROWED.get(array.dtype.name, array.dtype.name)
    if array.dtype.name == dtype:
        return array
    low, high = whole_range(dtype)
    if (lost := array[(array < low) | (array > high)]).size:
        raise InvalidProblem(f"{section}.{name}", f"{lost[0]} is out of range: it does not fit in {dtype}")
    return array.astype(dtype)


def _check_shape(field: str, shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK:
        raise InvalidProblem(field, f"rank {len(shape)} is over the limit of {MAX_RANK}")
    if math.prod(most(extent, 1) for extent in shape) > MAX_ELEMENTS:
        raise InvalidProblem(field, f"over the limit of {MAX_ELEMENTS:,} elements")


def _check_names(
    section: str, kind: str, given: Collection[str], required: tuple[str, ...], known: tuple[str, ...]
) -> None:
    for name in given:
        if name not in known:
            raise InvalidProblem(f"{section}.{name}", unknown(kind, name, known))
    for name in required:
        if name not in given:
            raise InvalidProblem(name, f"this {kind} is required")


def _typed(name: str, value: Any, example: Any) -> Any:
    """`value` as plain Python data of the type that `example` has."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if example is None or isinstance(example, list | tuple):
        expected = "a list" if example else "a list of integers"
        if isinstance(plain, list | tuple):
            return [_typed(name, item, example[0] if example else 0) for item in plain]
    elif isinstance(example, str):
        expected = "a string"
        if isinstance(plain, str):
            return plain
    elif isinstance(example, float):
        expected = "a number"
        if isinstance(plain, int | float) or varies(plain):
            return plain * 1.0
    else:
        expected = "an integer"
        # ONNX gives run-time scalars as tensors of one element.
        plain = value.item() if isinstance(value, np.ndarray) and value.size == 1 else plain
        if isinstance(plain, int) or varies(plain) or (isinstance(plain, float) and plain.is_integer()):
            return whole(plain)
    raise InvalidProblem(f"attrs.{name}", f"must be {expected}, not {value!r}")
