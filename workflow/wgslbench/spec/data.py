"""A case's inputs as the device gets them, and the outputs that are expected of it."""

from collections.abc import Iterator, Mapping

import numpy as np

from wgslbench.errors import InvalidProblem, UserError
from wgslbench.kernel.check import ANSWER, judge
from wgslbench.kernel.dtypes import Array, float_info, is_float
from wgslbench.kernel.op import Op, Problem, Tensors, to_device_type
from wgslbench.kernel.plugin import Kernel
from wgslbench.spec.cases import Case
from wgslbench.spec.tensors import BLOCK, BY_THE_OP, Recipe

# With fewer decimals than NumPy and PyTorch print, a typed number is meant as it stands: 0.5 is not 0.54.
MIN_ROUNDED_DECIMALS = 4
# A typed input is rounded to its type and so is the result, which a typed answer knows nothing of.
TYPED_ULPS = 2


def input_blocks(case: Case, name: str) -> Iterator[Array]:
    """Flat, in pieces. Raises InvalidProblem, and whatever the op's own generator raises."""
    recipe = case.recipes[name]
    blocks = recipe.blocks()
    if recipe.dist == BY_THE_OP:
        flat = generated(case.kernel.op, case.problem, name, recipe.settings["seed"]).reshape(-1)
        blocks = (flat[start : start + BLOCK] for start in range(0, flat.size, BLOCK))
    for block in blocks:
        yield to_device_type(name, block, case.problem.inputs[name].dtype)


def input_arrays(case: Case) -> dict[str, Array]:
    return {
        name: np.concatenate([np.empty(0, tensor.dtype), *input_blocks(case, name)]).reshape(tensor.shape)
        for name, tensor in case.problem.inputs.items()
    }


def expected_outputs(case: Case, inputs: Tensors) -> dict[str, Array]:
    """What `judge` takes as expected: the reference's tensors, and the case's answers once the reference meets them."""
    kernel, problem = case.kernel, case.problem
    expected = reference_outputs(kernel, problem, inputs)
    meant = {name: _meant(given, expected[name], problem.outputs[name].dtype) for name, given in case.answers.items()}
    for name in meant.keys() & problem.narrowed.keys():
        meant[name] = to_device_type(name, meant[name], problem.outputs[name].dtype, "outputs")
    if meant and (fault := judge(kernel.check, problem, as_outputs(problem, expected), expected | meant).fault):
        raise InvalidProblem("outputs", f"kernels/{kernel.folder}/reference.py does not give this answer: its {fault}")
    return expected | {ANSWER + name: array for name, array in meant.items()}


def generated(op: Op, problem: Problem, name: str, seed: int) -> Array:
    """An input from the op's `generate`."""
    tensor = problem.inputs[name]
    made = np.asarray(op.generate[op.declared(name)](problem, np.random.default_rng(seed)))
    if made.shape != tensor.shape:
        raise InvalidProblem(
            f"inputs.{name}", f"`generate` gives the shape {list(made.shape)}, not {list(tensor.shape)}"
        )
    array = made.astype(tensor.dtype, copy=False)
    if not is_float(tensor.dtype) and (lost := made[array.astype(made.dtype) != made]).size:
        raise InvalidProblem(f"inputs.{name}", f"`generate` gives {lost[0]}, which does not fit in {tensor.dtype}")
    return array


def reference_outputs(kernel: Kernel, problem: Problem, inputs: Tensors) -> dict[str, Array]:
    """Raises whatever `validate` and the reference raise."""
    kernel.op.validate(problem, inputs)
    given = kernel.reference(problem, inputs)
    file = f"kernels/{kernel.folder}/reference.py"
    if not isinstance(given, Mapping):
        raise UserError(f"{file} must return a dict of arrays by name, not {type(given).__name__}")
    expected = {name: np.asarray(array) for name, array in given.items()}
    for name, tensor in problem.outputs.items():
        if name not in expected or expected[name].shape != tensor.shape:
            raise UserError(f"{file} must give {name} the shape {list(tensor.shape)}")
    return expected


def as_outputs(problem: Problem, expected: Tensors) -> dict[str, Array]:
    """What a kernel would give that rounds the reference once."""
    with np.errstate(all="ignore"):
        return {name: expected[name].astype(tensor.dtype) for name, tensor in problem.outputs.items()}


def _meant(answer: Recipe, reference: Array, dtype: str) -> Array:
    """The answer, with the reference in place of each typed decimal that is a rounding of it."""
    given = answer.array()
    if answer.file or not is_float(dtype):
        return given
    decimals = np.reshape([len(np.format_float_positional(x).partition(".")[2]) for x in given.flat], given.shape)
    # JSON drops the zeros that end 0.0900, so a short number is as precise as the longest beside it.
    decimals = np.where(decimals < MIN_ROUNDED_DECIMALS, decimals.max(initial=0), decimals)
    with np.errstate(all="ignore"):
        slack = np.where(decimals < MIN_ROUNDED_DECIMALS, 0, 0.5 * 10.0**-decimals)
        slack = slack + TYPED_ULPS * float(float_info(dtype).eps) * np.abs(given) * (given % 1 != 0)
        precise = reference.astype(np.float64)
        # Whoever types 0 or NaN means either sign.
        is_same = (np.abs(precise - given) <= slack) | (np.isnan(precise) & np.isnan(given))
    return np.where(is_same, precise, given)
