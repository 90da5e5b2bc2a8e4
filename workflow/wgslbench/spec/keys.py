"""Tell a key that describes a case from one that was meant to change it, and would otherwise be dropped unseen."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from wgslbench.errors import unknown

_DESCRIPTIVE = """about annotation annotations author authors category comment comments date desc description doc docs
    group id issue label labels link links meta metadata model name names nodes note notes occurrences origin owner
    provenance purpose reason remark remarks role source suite summary tag tags ticket title todo unit units updated url
    version why"""

# For each of our keys, what NumPy, PyTorch, ONNX and habit call it.
_OTHER_NAMES = {
    "args": "arguments argument scalars",
    "attrs": "attributes attribute params parameters kwargs options opts config settings hyperparameters uniforms",
    "bench": "benchmark",
    "cases": "tests testcases benchmarks problems",
    "constraints": "restrictions conditions where",
    "dist": "distribution init initializer initialiser generator gen random rand randn pattern",
    "dtype": "type datatype elemtype elementtype precision",
    "file": "path filename filepath npy npz load from externaldata",
    "inputs": "in ins tensors feeds operands initializers",
    "max": "high hi upper maximum maxval stop end to b",
    "mean": "mu loc center centre offset bias shift",
    "metrics": "flops gflops bytes bandwidth",
    "min": "low lo lower minimum minval start begin a range bounds interval",
    "op": "operator optype operation kernel",
    "outputs": "out outs expected expect expectedoutput expectedoutputs result results golden want answer",
    "preset": "presets",
    "scale": "std stddev stdev sd sigma variance var gain amplitude",
    "seed": "rng rngseed randomseed randomstate",
    "shape": "size sizes dims dimensions",
    "tunableSpace": "tunables space tune tuning tuneparams searchspace point route routes",
    "value": "fill fillvalue const constant formula",
    "values": "data array elements contents choices list rawdata floatdata expected",
    "vars": "variables",
}
_RANGE_NAMES = ("dims", "dim", "dimensions", "range", "ranges", "sizes", "dynamicaxes", "dynamicshapes", "symbols")
_NO_SUCH_THING = {
    "set tolerances in the op's check.py": "tol tolerance rtol atol ulps check",
    "remove the case, or give it another `preset`": "skip skipped disabled enabled ignore xfail",
    "set it in the op's plan.py": "defines overrides constants workgroups entrypoint shader inplace",
    "tensors are dense, with the last axis fastest": "strides stride layout order contiguous transpose memoryformat",
    "an op follows the current opset": "opset opsetversion opsetimport",
    "pass it with `--config`": "budget tuneby timeout",
}
_OTHER_ATTRIBUTE_NAMES = {"axis": "dim axes", "perm": "dims axes permutation", "reduction": "reduce mode"}
_OTHER_ATTRIBUTE_NAMES |= {"largest": "descending smallest ascending", "epsilon": "eps", "eps": "epsilon", "k": "topk"}
_OTHER_ATTRIBUTE_NAMES |= {"alpha": "negativeslope slope", "dim": "axis axes", "axes": "axis dim dims"}

# Where each key belongs, for one that stands at another level.
_HOMES = {
    "a tensor": "shape dtype dist seed scale mean min max value values file",
    "a case": "preset inputs outputs attrs args vars bench",
    "a case or the file": "tunableSpace constraints",
    "a case's `bench`": "metrics primary",
    "the file": "op cases formatVersion",
}
_TEXTS = ("dist", "dtype", "file", "op", "preset", "value", "values", "metrics")
# A string that tells what data to make, and so describes nothing.
_INSTRUCTION = re.compile(
    r"normal|uniform|rand\w*|constant|choice|ramp|zeros|ones|gaussian|(b?f|fp|b?float|u?int|[iu])\d+|.*\.np[yz]|-?[.\d]+",
    re.IGNORECASE,
)


def plain(key: str) -> str:
    """Without letter case and separators."""
    return re.sub(r"[\s_-]", "", key).lower()


def is_descriptive(key: str) -> bool:
    return plain(key) in _DESCRIPTIVE.split() or key.startswith(("_", "$", "//", "#", "x-"))


def is_prose(value: Any) -> bool:
    return isinstance(value, str) and not _INSTRUCTION.fullmatch(value)


def misplaced(key: str, value: Any, known: Collection[str]) -> str | None:
    """What is wrong with a key that is not among the `known` ones of its level, if it means anything."""
    if plain(key) in map(plain, known):
        return unknown("key", key, known)
    if is_descriptive(key):
        return None
    # Elsewhere `dims` is a shape and `dim` an axis. Only a range's are an object.
    if not isinstance(value, dict):
        known = [name for name in known if name != "dims"]
    elif plain(key) in _RANGE_NAMES:
        return f"{key!r} has no effect here: give `dims` in a case"
    homes = {name: home for home, names in _HOMES.items() for name in names.split()}
    # `"config": "llama-7b"` cannot be meant for `attrs`, nor a case's `"type": "decode"` for a tensor's `dtype`.
    others = [
        name for name in _meanings(key, _OTHER_NAMES) if not is_prose(value) or (name in known and name in _TEXTS)
    ]
    meant = [name for name in homes if plain(name) == plain(key)] or others
    meant += [name for name in known if is_near(key, name)]
    if here := [name for name in meant if name in known]:
        return f"unknown key {key!r}; did you mean {here[0]!r}? Known: {', '.join(known)}"
    if meant:
        return f"{key!r} has no effect here: give `{meant[0]}` in {homes[meant[0]]}"
    return next((f"{key!r} has no effect: {advice}" for advice in _meanings(key, _NO_SUCH_THING)), None)


def meant_for_op(key: str, value: Any, homes: Mapping[str, str]) -> str | None:
    """What is wrong with a stray key that names, or holds, something of the op's. `homes` has where each belongs."""
    # An op's own word wins over a descriptive one: ONNX's Conv has the attribute `group`.
    meant = [name for name in homes if plain(name) == plain(key)]
    if not meant and not is_descriptive(key):
        meant = [name for name in _meanings(key, _OTHER_ATTRIBUTE_NAMES) if name in homes]
        meant += [name for name in homes if is_near(key, name, 0.8)]
        meant += [name for name in homes if isinstance(value, dict) and name in value]
    return f"{key!r} has no effect here: give `{meant[0]}` in {homes[meant[0]]}" if meant else None


def is_near(word: str, name: str, cutoff: float = 0.75) -> bool:
    return difflib.SequenceMatcher(None, plain(word), plain(name)).ratio() >= cutoff


def _meanings(key: str, table: Mapping[str, str]) -> Iterator[str]:
    return (meaning for meaning, words in table.items() if plain(key) in words.split())
