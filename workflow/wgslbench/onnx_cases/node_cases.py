"""The test cases that the `onnx` package has for each op."""

import io
import warnings
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.dtypes import DTYPES, Array, is_float
from wgslbench.kernel.op import Op, Problem, to_device_type
from wgslbench.onnx_cases.calls import call_of
from wgslbench.onnx_cases.cases import Fitted, Json, fit, listed
from wgslbench.onnx_cases.values import Value
from wgslbench.spec.listing import UNTIMED_PRESET

# A larger tensor goes into a file of its own.
MAX_LISTED_ELEMENTS = 256


@dataclass(frozen=True)
class Trial:
    """A node case in an op's terms, with what its reference gives."""

    fitted: Fitted
    inputs: dict[str, Array]
    answers: dict[str, Array]
    expected: dict[str, Array]


@dataclass
class Suite:
    cases: list[Json] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    """By their paths from the case file."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The cause for each case."""
    problems: dict[str, Problem] = field(default_factory=dict)

    def drop(self, case: Json, cause: str) -> None:
        self.cases.remove(case)
        self.left_out[case["name"]] = cause
        for tensor in (*case["inputs"].values(), *case["outputs"].values()):
            self.files.pop(tensor.get("file"), None)


@cache
def node_cases() -> dict[str, list[Any]]:
    """By op: those of one node whose tensors are all of our types."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        every = collect_testcases()
    found: dict[str, list[Any]] = {}
    for case in every:
        node, *others = case.model.graph.node
        if not (others or node.domain or "_expanded" in case.name) and _arrays(case) is not None:
            found.setdefault(node.op_type, []).append(case)
    return found


def attempt(op: Op, case: Any) -> Trial:
    """Raises InvalidProblem unless the op's contract takes the case and its reference meets it."""
    (node,), arrays = case.model.graph.node, iter(_arrays(case) or ())
    opset = next(each.version for each in case.model.opset_import if not each.domain)
    inputs, outputs = (
        [Value.constant(next(arrays)) if name else None for name in names] for names in (node.input, node.output)
    )
    call = call_of(node, opset, inputs, outputs)
    fitted = fit(call, op)
    given, answers = (
        {fitted.names[name]: value.read() for name, value in values.items()} for values in (call.inputs, call.outputs)
    )
    on_device = {name: to_device_type(name, given[name], each.dtype) for name, each in fitted.problem.inputs.items()}
    assert op.reference and op.check
    op.validate(fitted.problem, on_device)
    expected = dict(op.reference(fitted.problem, on_device))
    for name, answer in answers.items():
        dtype = fitted.problem.outputs[name].dtype
        if dtype != answer.dtype.name and (dtype, answer.dtype.name) != ("uint32", "int64"):
            raise InvalidProblem(f"outputs.{name}", f"the op gives {dtype}, but ONNX {answer.dtype.name}")
        answers[name] = answer.astype(dtype)
    is_met = all(_meets(expected[name], answer, case) for name, answer in answers.items())
    # Where the exact answer is 0, ONNX's may be float32's noise, for which its own tolerance has no room.
    if not is_met and (fault := op.check(fitted.problem, answers, expected).fault):
        raise InvalidProblem("outputs", f"the reference does not give ONNX's answer: in that, {fault}")
    return Trial(fitted, given, answers, expected)


def correctness_suite(op: Op, folder: str) -> Suite:
    """`folder` takes the large tensors."""
    suite = Suite()

    def source(case: str, tensor: str, array: Array) -> Json:
        if array.size <= MAX_LISTED_ELEMENTS:
            return {"values": listed(array)}
        np.save(stream := io.BytesIO(), array)
        suite.files[path := f"{folder}/{case}.{tensor}.npy"] = stream.getvalue()
        return {"file": path}

    for case in node_cases().get(op.name, ()):
        name = case.name.removeprefix("test_")
        try:
            trial = attempt(op, case)
        except InvalidProblem as error:
            suite.left_out[name] = str(error)
            continue
        suite.problems[name] = trial.fitted.problem
        body, is_precise = trial.fitted.case, _is_precise(op, trial)
        inputs = {key: tensor | source(name, key, trial.inputs[key]) for key, tensor in body["inputs"].items()}
        outputs = {key: source(name, key, array) if is_precise else {} for key, array in trial.answers.items()}
        notes = {} if is_precise else {"notes": "ONNX's answer is too coarse for the check, so the reference decides"}
        suite.cases.append(
            {"name": name, "preset": UNTIMED_PRESET, **notes, **body, "inputs": inputs, "outputs": outputs}
        )
    return suite


def _is_precise(op: Op, trial: Trial) -> bool:
    """A kernel must meet both the answer and the reference, so the answer may use up only half of the tolerance."""
    with np.errstate(all="ignore"):
        twice_as_far = {
            name: np.where(np.isfinite(answer), 2 * answer.astype(np.float64) - trial.expected[name], answer).astype(
                answer.dtype
            )
            if is_float(answer.dtype.name)
            else answer
            for name, answer in trial.answers.items()
        }
    assert op.check
    return not op.check(trial.fitted.problem, twice_as_far, trial.expected).fault


def _meets(expected: Array, answer: Array, case: Any) -> bool:
    if not is_float(answer.dtype.name):
        return bool(np.array_equal(expected.astype(object), answer.astype(object)))
    # As ONNX's own runner, which allows bfloat16 two units in the last place.
    rtol = max(case.rtol, 2**-6) if answer.dtype.name == "bfloat16" else case.rtol
    with np.errstate(all="ignore"):
        ours, theirs = expected.astype(answer.dtype).astype(np.float64), answer.astype(np.float64)
        return bool(np.allclose(ours, theirs, rtol, case.atol, equal_nan=True))


def _arrays(case: Any) -> list[Array] | None:
    """The inputs and then the outputs. None if any is no tensor of one of our types."""
    inputs, outputs = case.data_sets[0]
    tensors = [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in (*inputs, *outputs)]
    is_ours = all(isinstance(x, np.ndarray | np.generic) and x.dtype.name in DTYPES for x in tensors)
    return list(map(np.asarray, tensors)) if is_ours else None
