"""One case for a range, from a node's cases at several sizes."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from wgslbench.errors import InvalidProblem
from wgslbench.kernel.op import Op
from wgslbench.onnx_cases.cases import Json
from wgslbench.spec.cases import problem_of
from wgslbench.spec.schema import CaseSpec


class _Differs(Exception):
    """The cases differ in more than their sizes."""


def spanning(cases: Sequence[Json], samples: Sequence[Mapping[str, int]], op: Op) -> Json | None:
    """None if no range can say it.

    An extent that goes with one of the model's dims gets its name. One that is computed from them, such as a sum,
    becomes a dim of its own, which a case cannot tie to the others.
    """
    given = {tuple(sizes[name] for sizes in samples): name for name in reversed(list(samples[0]))}
    names: dict[tuple[int, ...], str] = {}

    def merged(items: Sequence[Any]) -> Any:
        first = items[0]
        if all(item == first for item in items):
            return first
        if all(type(item) is int for item in items):
            if tuple(items) not in names:
                names[tuple(items)] = _unused(given.get(tuple(items)) or _derived(items, samples), [*names.values()])
            return names[tuple(items)]
        if all(isinstance(item, dict) and item.keys() == first.keys() for item in items):
            return {key: merged([item[key] for item in items]) for key in first}
        if all(isinstance(item, list) and len(item) == len(first) for item in items):
            return [merged(column) for column in zip(*items, strict=True)]
        raise _Differs

    try:
        case: Json = merged(cases)
        if not names:
            return case
        case = {"dims": {name: {"min": min(sizes), "max": max(sizes)} for sizes, name in names.items()}} | case
        spec = CaseSpec.model_validate(case | {"name": "range"})
        if names.keys() - given.keys():
            for corner in itertools.product(*((min(sizes), max(sizes)) for sizes in names)):
                problem_of(spec.at(dict(zip(names.values(), corner, strict=True))), op, is_general=False)
    except (_Differs, ValidationError, InvalidProblem):
        return None
    return case


def _derived(extents: Sequence[int], samples: Sequence[Mapping[str, int]]) -> str:
    """Named after the dims that it changes with."""
    sources = [
        name
        for name in samples[0]
        for (one, ours), (other, theirs) in itertools.combinations(zip(samples, extents, strict=True), 2)
        if ours != theirs and {**one, name: 0} == {**other, name: 0}
    ]
    return "_".join(["from", *dict.fromkeys(sources)])


def _unused(name: str, taken: Sequence[str]) -> str:
    plain = re.sub(r"^(?=\d|$)", "n", re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_"))
    return unique(plain, taken, "_")


def unique(name: str, taken: Any, separator: str) -> str:
    numbered = (f"{name}{separator}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
