"""What `new` writes for an op of ONNX's: its contract's keywords, its shader's bindings and its cases."""

from dataclasses import dataclass
from typing import Any

from wgslbench.commands.survey import Survey
from wgslbench.kernel.dtypes import NARROWED
from wgslbench.kernel.onnx_ops.signature import Parameter, signature
from wgslbench.kernel.op import Op
from wgslbench.onnx_cases.cases import Json
from wgslbench.onnx_cases.node_cases import correctness_suite

_ELEMENTS = {"float32": "f32", "int32": "i32", "uint32": "u32", "int64": "vec2u", "uint64": "vec2u"}
# WGSL reserves these names, or has functions that they would hide.
_RESPELLED = {"target": "targets", "min": "minimum", "max": "maximum"}
# The manual's example, which starts with a shader that passes.
_EXAMPLE = "LeakyRelu"
_EXAMPLE_NAMES = {"X": "x", "Y": "y"}
_EXAMPLE_FORMULA = "y[index] = select(x[index], ALPHA * x[index], x[index] < 0.0);"


@dataclass(frozen=True)
class Binding:
    name: str
    dtype: str
    is_output: bool
    is_optional: bool
    is_variadic: bool

    @property
    def element(self) -> str:
        return _ELEMENTS.get(self.dtype, "u32")

    @property
    def remark(self) -> str:
        return "" if self.dtype in _ELEMENTS else f" // Packed {self.dtype}."


class Starter:
    """Raises UserError for an op that cannot be served."""

    def __init__(self, op: str, folder: str, shader: Survey | None) -> None:
        sign = signature(op)
        self.formula = _EXAMPLE_FORMULA if op == _EXAMPLE else None
        if shader:
            pairs = [*zip(sign.tensors, shader.inputs, strict=False), *zip(sign.outputs, shader.outputs, strict=False)]
            names = {parameter.name: name for parameter, name in pairs if parameter.name != name}
        else:
            tensors = [each.name for each in (*sign.tensors, *sign.outputs)]
            names = _EXAMPLE_NAMES if op == _EXAMPLE else {key: _RESPELLED[key] for key in tensors if key in _RESPELLED}
        keywords = {"names": names, "in_place": shader.in_place if shader else {}}
        self.keywords: dict[str, Any] = {key: value for key, value in keywords.items() if value}
        contract = Op.from_onnx(op, **self.keywords)
        self.suite = correctness_suite(contract, folder)
        if shader:
            self._keep_what_binds(shader)
        # The shader starts with the types of this case.
        plainest = max(self.suite.cases, key=self._plainness, default=None)
        self.timed = [_timed(plainest, folder)] if plainest else []
        dtypes = self._dtypes(plainest) if plainest else {}
        self.bindings = [
            _binding(each, names.get(each.name, each.name), dtypes, is_output)
            for is_output, parameters in enumerate((sign.tensors, sign.outputs))
            for each in parameters
        ]
        always_given = {*sign.required_attrs, *(set(contract.args) - set(contract.optional))}
        defaults = dict.fromkeys(contract.args) | dict(contract.attrs)
        self.constants = [
            name
            for name, default in defaults.items()
            if isinstance(contract.examples.get(name), int | float) and (default is not None or name in always_given)
        ]
        self.other_attrs = {name: default for name, default in defaults.items() if name not in self.constants}

    def _plainness(self, case: Json) -> tuple[bool, bool, int]:
        """Whether WGSL has its types and float32 is among them, and then its size."""
        dtypes = set(self._dtypes(case).values())
        return (
            dtypes <= _ELEMENTS.keys() - NARROWED.keys(),
            "float32" in dtypes,
            self.suite.problems[case["name"]].nbytes,
        )

    def _dtypes(self, case: Json) -> dict[str, str]:
        problem = self.suite.problems[case["name"]]
        return {name: tensor.dtype for name, tensor in (problem.inputs | problem.outputs).items()}

    def _keep_what_binds(self, shader: Survey) -> None:
        """The cases whose inputs are those of the user's shader, with just its outputs."""
        bound = {name: tensor.dtype for name, tensor in (shader.inputs | shader.outputs).items()}
        for case in list(self.suite.cases):
            if bound.items() <= self._dtypes(case).items() and case["inputs"].keys() == shader.inputs.keys():
                case["outputs"] = {name: case["outputs"].get(name, {}) for name in shader.outputs}
            else:
                self.suite.drop(case, "the shader has other bindings or types")


def suits(op: str, shader: Survey) -> bool:
    """Whether the shader's buffers could be the op's tensors, in order."""
    sign = signature(op)
    return all(
        sum(not each.is_optional for each in parameters) <= len(buffers) <= len(parameters)
        and not any(each.is_variadic for each in parameters)
        for parameters, buffers in ((sign.tensors, shader.inputs), (sign.outputs, shader.outputs))
    )


def _binding(parameter: Parameter, name: str, dtypes: dict[str, str], is_output: int) -> Binding:
    usual = ("uint32" if is_output else NARROWED["int64"]) if parameter.is_index else parameter.dtypes[0]
    dtype = dtypes.get(f"{name}0" if parameter.is_variadic else name, usual)
    return Binding(name, dtype, bool(is_output), parameter.is_optional, parameter.is_variadic)


def _timed(case: Json, folder: str) -> Json:
    """A correctness case's problem, with data that the op makes."""
    inputs = {name: {key: tensor[key] for key in ("shape", "dtype")} for name, tensor in case["inputs"].items()}
    settings: Json = {key: case[key] for key in ("attrs", "args") if key in case}
    return {
        "name": f"{folder}-small",
        "preset": "smoke",
        **settings,
        "inputs": inputs,
        "outputs": list(case["outputs"]),
    }
