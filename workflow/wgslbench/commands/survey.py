"""Read from a shader what an op around it must provide, with a first guess at each value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from wgslbench import wgsl
from wgslbench.errors import UserError
from wgslbench.kernel.link import located, refuse_textures
from wgslbench.kernel.plan import Value
from wgslbench.kernel.program import Shader
from wgslbench.kernel.render import Renderer
from wgslbench.wgsl import tree
from wgslbench.wgsl.types import Indexable, is_runtime_sized

# For a size that the shader leaves open, and for the elements of an array that it sizes at run time.
SOME_SIZE, SOME_ELEMENTS = 64, 1024
_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:ifn?def|if|elif)\b(.*)", re.MULTILINE)
_DEFINED = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]*[\"<](.+?)[\">]", re.MULTILINE)
_IDENTIFIER = re.compile(r"\b(?!defined\b)[A-Za-z_]\w*")
# All that WGSL itself declares begins in lower case.
_CAPITALISED = re.compile(r"\b[A-Z]\w*")


@dataclass(frozen=True)
class Tensor:
    dtype: str
    size: int
    is_atomic: bool


@dataclass(frozen=True)
class Launch:
    entry_point: str
    uniforms: dict[str, Any]
    overrides: dict[str, Value]
    """Those without a default."""
    other_overrides: list[str]
    threads: int


@dataclass
class Survey:
    defines: dict[str, Value] | None
    """None for plain WGSL."""
    tunable: str | None = None
    """The define or override that is the workgroup's size."""
    inputs: dict[str, Tensor] = field(default_factory=dict)
    outputs: dict[str, Tensor] = field(default_factory=dict)
    in_place: dict[str, str] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)


def survey(renderer: Renderer, name: str) -> Survey:
    """Raises UserError with the file and line."""
    try:
        text = "\n".join(_texts(renderer, name, set()))
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}") from error
    defines = _guess_defines(renderer, name, text)
    shader = renderer.shader(name, {}, defines)
    found = Survey(defines if defines or re.search(r"#|\{\{|\{%", text) else None)
    with located(shader):
        module = wgsl.parse(shader.code)
        for entry_point in module.entry_points or [None]:
            _add_entry_point(found, module, entry_point)
    if not found.outputs:
        raise UserError(f"{name}: it writes to no storage buffer, so there would be nothing to check")
    if size := re.search(r"@workgroup_size\(\s*(\w+)\s*(,\s*1\s*)*\)", text):
        open_sizes = {**found.launches[0].overrides, **defines}
        found.tunable = size[1] if open_sizes.get(size[1]) == SOME_SIZE else None
    return found


def _texts(renderer: Renderer, name: str, seen: set[str]) -> Iterator[str]:
    """Of a file and all that it may include, without comments."""
    seen.add(name)
    try:
        yield (text := wgsl.blank_comments(renderer.sources.text(name)))
    except wgsl.WgslError as error:
        raise UserError(f"{name}:{error.line}: {error}") from error
    for included in (renderer.join_path(path, name) for path in _INCLUDE.findall(text)):
        if included not in seen and renderer.sources.exists(included):
            yield from _texts(renderer, included, seen)


def _guess_defines(renderer: Renderer, name: str, text: str) -> dict[str, Value]:
    """Every switch starts off, and is turned on only if the shader then lacks less, as with one that picks a type."""
    own, defines = set(_DEFINED.findall(text)), dict[str, Value]()
    for condition in _CONDITION.findall(text):
        for macro in _IDENTIFIER.findall(condition):
            if macro not in own:
                is_compared = re.search(rf"\b{macro}\s*([<>%]|[=!]=)", condition)
                defines[macro] = 0 if is_compared else defines.get(macro, False)

    def lacking(trial: dict[str, Value]) -> float:
        try:
            return len(own.intersection(_undeclared(renderer.shader(name, {}, trial))))
        except UserError:
            return float("inf")

    for switch in [macro for macro, value in defines.items() if value is False]:
        if lacking(defines | {switch: True}) < lacking(defines):
            defines[switch] = True
    # A name that is tested and also used needs a value.
    shader = renderer.shader(name, {}, {macro: value for macro, value in defines.items() if value is True})
    for macro in _undeclared(shader):
        is_type = re.search(rf"((array|atomic|vec\d|mat\dx\d)\s*<|:|->|alias \w+ *=)\s*{macro}\b", shader.code)
        defines[macro] = "f32" if is_type else SOME_SIZE
    return defines


def _undeclared(shader: Shader) -> list[str]:
    with located(shader):
        module = wgsl.parse(shader.code)
        candidates = set(_CAPITALISED.findall(shader.code)) - module.named.keys()
        return sorted({name for item in module.declarations for name in item.mentions(candidates)})


def _add_entry_point(found: Survey, module: wgsl.Module, name: str | None) -> None:
    overrides = module.entry_point(name).overrides.values()
    needed = {item: _placeholder(item.type, SOME_SIZE) for item in overrides if not item.has_default}
    entry = module.entry_point(name, {item.key: value for item, value in needed.items()})
    refuse_textures(entry)
    written = {target for item in entry.used.values() for target in _written(item.node)}
    storage = [variable for variable in entry.resources if variable.space == "storage"]
    for variable in storage:
        if variable.writable and variable.name in written:
            found.outputs[variable.name] = _tensor(variable.type)
            # What an earlier entry point read, or a shader's only buffer, is changed in place.
            if found.inputs.pop(variable.name, None) or len(storage) == 1 == len(module.entry_points):
                found.in_place[variable.name] = f"{variable.name}_before"
                found.inputs[f"{variable.name}_before"] = found.outputs[variable.name]
        elif variable.name not in found.outputs:
            found.inputs[variable.name] = _tensor(variable.type)
    x, y, z = entry.workgroup_size
    found.launches.append(
        Launch(
            entry.name,
            {item.name: _placeholder(item.type, 0) for item in entry.resources if item.space == "uniform"},
            {item.name: value for item, value in needed.items()},
            [item.name for item in overrides if item.has_default],
            x * y * z,
        )
    )


def _written(declaration: tree.Node) -> Iterator[str]:
    """Engines often declare their inputs `read_write` too. A pointer that is not only read counts as a write."""
    only_read: set[tree.Node] = set()
    for node in tree.walk(declaration):
        if isinstance(node, tree.Call) and node.callee.name in ("arrayLength", "atomicLoad"):
            only_read.update(node.arguments)
        is_pointer = isinstance(node, tree.Unary) and node.operator == "&" and node not in only_read
        target = node.target if isinstance(node, tree.Assign) else node if is_pointer else None
        if isinstance(target, tree.Expression) and isinstance(start := tree.root(target), tree.Name):
            yield start.name


def _tensor(kind: wgsl.Type) -> Tensor:
    """A struct of mixed types is taken as words."""
    leaves = set(_leaves(kind))
    scalars = {leaf.element if isinstance(leaf, wgsl.Atomic) else leaf for leaf in leaves}
    scalar = scalars.pop() if len(scalars) == 1 else wgsl.Scalar("u32")
    assert isinstance(scalar, wgsl.Scalar)
    size = SOME_ELEMENTS if is_runtime_sized(kind) else kind.size // scalar.size
    return Tensor(scalar.dtype.name, size, any(isinstance(leaf, wgsl.Atomic) for leaf in leaves))


def _leaves(kind: wgsl.Type) -> Iterator[wgsl.Type]:
    if isinstance(kind, wgsl.Struct):
        for member in kind.members:
            yield from _leaves(member.type)
    elif isinstance(kind, Indexable):
        yield from _leaves(kind.element)
    else:
        yield kind


def _placeholder(kind: wgsl.Type, number: int) -> Any:
    if isinstance(kind, wgsl.Struct):
        return {member.name: _placeholder(member.type, number) for member in kind.members}
    if isinstance(kind, Indexable):
        return [_placeholder(kind.element, number)] * (kind.count or 1)
    return {"bool": False, "f32": float(bool(number)), "f16": float(bool(number))}.get(str(kind), number)
