"""Between the names that ONNX gives an op's tensors and those that a contract gives them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from wgslbench.kernel.onnx_ops.signature import Signature
from wgslbench.kernel.op import Op, Problem

_T = TypeVar("_T")


def renamed(items: Mapping[str, _T], names: Mapping[str, str]) -> dict[str, _T]:
    """The name of a variadic tensor stands for all its numbered ones."""

    def new(name: str) -> str:
        stem = name if name in names else name.rstrip("0123456789")
        return names[stem] + name[len(stem) :] if stem in names else name

    return {new(name): item for name, item in items.items()}


def renamed_problem(problem: Problem, names: Mapping[str, str]) -> Problem:
    return replace(problem, **{part: renamed(getattr(problem, part), names) for part in ("inputs", "outputs", "attrs")})  # type: ignore[arg-type]


def inverse(names: Mapping[str, str]) -> dict[str, str]:
    return {new: old for old, new in names.items()}


def matched(theirs: list[str], ours: list[str]) -> dict[str, str]:
    """By name in any letter case if that finds all of `ours`, and otherwise in order."""
    by_name = {name: own for name in theirs for own in ours if own.lower() == name.lower()}
    return by_name if len(by_name) == len(ours) else dict(zip(theirs, ours, strict=False))


def input_names(signature: Signature, op: Op) -> dict[str, str]:
    """For ONNX's inputs, a contract's inputs and args. It may have been written by hand."""
    tensors = [parameter.name for parameter in signature.tensors]
    as_attrs = {name: name for name in signature.args if name in op.attrs}
    return matched(tensors, list(op.inputs)) | as_attrs | matched(list(signature.args), list(op.args))


def output_names(signature: Signature, outputs: list[str]) -> dict[str, str]:
    """For ONNX's outputs, those of a problem that has all of its own."""
    first = signature.outputs[0]
    if first.is_variadic:
        return {f"{first.name}{number}": name for number, name in enumerate(outputs)}
    return matched([parameter.name for parameter in signature.outputs], outputs)
