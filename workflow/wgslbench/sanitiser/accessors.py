"""The WGSL functions through which an instrumented shader reaches memory. They check bounds, and keep the log."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

from wgslbench.sanitiser.places import Dimension, Place, Reference, as_parameters, spell
from wgslbench.wgsl import builtins, types
from wgslbench.wgsl.types import Type

LOADS = ("load", "atomicLoad", "workgroupUniformLoad")
_POISONS = {
    "u32": "settings.poison",
    "i32": "bitcast<i32>(settings.poison)",
    "f32": "bitcast<f32>(settings.poison)",
    "f16": "f16(unpack2x16float(settings.poison).x)",
    "bool": "(bitcast<i32>(settings.poison) > 0)",
}


@dataclass(frozen=True)
class Extent:
    """How much of a storage variable is its tensor, in bytes."""

    bound: int
    loadable: int
    storable: int
    """A store must begin before this."""


@dataclass(frozen=True)
class Site:
    """One thing that the log can tell about an access: that an index is outside, or that it touches some bytes."""

    line: int
    operation: str
    """load, store, or the built-in function."""
    place: Place
    dimension: Dimension | None = None
    touched: Type = types.U32


class Accessors:
    """Those of one shader. If `thorough`, atomics in workgroup memory are logged too."""

    def __init__(self, extents: Mapping[str, Extent], thorough: bool) -> None:
        self._extents, self._thorough = extents, thorough
        self.sites: list[Site] = []
        self.declarations: list[str] = []
        self._accessors: dict[tuple[str, Place], tuple[str, list[Site]]] = {}
        self._first_sites: dict[tuple[str, int], int] = {}
        self._poisons: dict[Type, str] = {}
        self._numbers = count()

    def call(self, operation: str, reference: Reference, line: int, *values: str) -> str:
        """WGSL that does the operation. `values` are its other arguments."""
        key = operation, reference.place
        if key not in self._accessors:
            self._accessors[key] = self._declare(*key, len(values))
        name, sites = self._accessors[key]
        if (name, line) not in self._first_sites:
            self._first_sites[name, line] = len(self.sites)
            self.sites += [replace(site, line=line) for site in sites]
        return f"{name}({', '.join([f'{self._first_sites[name, line]}u', *reference.arguments, *values])})"

    def array_length(self, place: Place) -> int:
        assert isinstance(place.type, types.Array)
        return (self._extents[place.variable].bound - place.offset) // place.type.stride

    def named(self, value: str, kind: types.Struct) -> str:
        """A built-in function's result has a type that cannot be written. This is a copy in a struct that can."""
        members = ", ".join(f"{member.name}: {member.type}" for member in kind.members)
        if (struct := f"struct {spell(kind)} {{ {members} }}") not in self.declarations:
            self.declarations.append(struct)
        return f"{spell(kind)}({', '.join(f'{value}.{member.name}' for member in kind.members)})"

    def _declare(self, operation: str, place: Place, values: int) -> tuple[str, list[Site]]:
        """The function's name, and its sites, which it numbers from its first argument on."""
        name = f"access_{next(self._numbers)}"
        parameters, reference = as_parameters(place, "at")
        kind = place.type.element if isinstance(place.type, types.Atomic) else place.type
        parameters += [f"{value}: {spell(kind)}" for value in ("value", "other")[:values]]
        dimensions = self._dimensions(place, operation)
        sites = [Site(0, operation, place, dimension) for dimension in dimensions]
        indices = [*reference.indices, "at_run_time(0u)"][: len(dimensions)]
        tests = [f"({index} < {item.count}u)" for index, item in zip(indices, dimensions, strict=True)]
        terms = [f"{index} * {item.stride}u" for index, item in zip(indices, place.dimensions, strict=False)]
        offset = " + ".join([f"{place.offset}u", *terms])
        if self._thorough and place.space == "storage" and operation not in LOADS:
            # The guard bytes show a store that only ends past the tensor. This finds its line.
            extent = self._extents[place.variable]
            end = types.round_up(min(extent.storable, extent.bound), 4)
            tests[0] = f"({tests[0]} & ({offset} + {place.span}u <= {end}u))"
        body = [f"let inside = {' & '.join(tests) or 'true'};"]
        if tests:
            stray, kept = "vec2(NONE)", "stray_load" if operation in LOADS else "stray_store"
            for number in reversed(range(len(tests))):
                stray = f"select(vec2(site + {number}u, {indices[number]}), {stray}, {tests[number]})"
            body.append(f"{kept} = first_of({kept}, {stray});")
        if records := list(self._records(operation, place, sites)):
            body.append(f"if ALL_RECORD | is_watched {{ let offset = {offset}; {' '.join(records)} }}")
        result, action = self._action(operation, reference.text, kind, values)
        signature = f"fn {name}({', '.join(['site: u32', *parameters])}){f' -> {result}' if result else ''}"
        self.declarations.append(f"{signature} {{ {' '.join(body)} {action} }}")
        return name, sites

    def _dimensions(self, place: Place, operation: str) -> list[Dimension]:
        """In storage, the first index also ends where the tensor does."""
        if place.space != "storage":
            return list(place.dimensions)
        extent = self._extents[place.variable]
        first, *others = place.dimensions or [Dimension(place.text, 1, place.type.size)]
        last_start = extent.loadable - place.span
        if operation not in LOADS:
            last_start = min(last_start, extent.storable - 1)
        fitting = max((last_start - place.offset) // first.stride + 1, 0)
        return [replace(first, count=min(fitting, first.count or fitting)), *others]

    def _records(self, operation: str, place: Place, sites: list[Site]) -> Iterator[str]:
        """Statements that log the access. Their sites are added to `sites`."""

        def site(touched: Type) -> str:
            sites.append(Site(0, operation, place, touched=touched))
            return f"select(NONE, site + {len(sites) - 1}u, inside)"

        def stores(value: str, kind: Type, offset: str) -> Iterator[str]:
            if isinstance(kind, types.Struct):
                for member in kind.members:
                    yield from stores(f"{value}.{member.name}", member.type, f"{offset} + {member.offset}u")
            elif isinstance(kind, types.Array | types.Matrix):
                index = f"index_{next(self._numbers)}"
                yield f"for (var {index} = 0u; {index} < {kind.count}u; {index}++) {{"
                yield from stores(f"{value}[{index}]", kind.element, f"{offset} + {index} * {kind.stride}u")
                yield "}"
            else:
                yield f"record_store({site(kind)}, {offset}, {_as_words(value, kind)});"

        is_followed = operation in ("load", "store") or (self._thorough and operation.startswith("atomic"))
        for number, (offset, kind) in enumerate(place.parts):
            if place.space == "workgroup" and is_followed:
                yield f"record({site(kind)}, workgroup_barriers, offset + {offset}u);"
            elif place.space == "storage" and operation == "store":
                yield from stores(f"value[{number}]" if place.swizzle else "value", kind, f"offset + {offset}u")

    def _action(self, operation: str, reference: str, kind: Type, values: int) -> tuple[str | None, str]:
        """The accessor's result type, and its last statements."""
        call = f"{operation}({', '.join([f'&{reference}', *('value', 'other')[:values]])})"
        if operation in ("store", "atomicStore"):
            return None, f"{reference} = value;" if operation == "store" else f"{call};"
        if operation == "atomicCompareExchangeWeak":
            result = builtins.function_type(operation, [types.Pointer("storage", kind)])
            assert builtins.is_result(result)
            return spell(result), f"let found = {call}; return {self.named('found', result)};"
        action = f"let found = {reference if operation == 'load' else call};"
        if operation == "workgroupUniformLoad":
            action += " workgroup_barriers += 1u;"
        if operation not in LOADS:
            return spell(kind), f"{action} return found;"
        is_kept = "inside | (settings.is_poisoning == 0u)"
        if isinstance(kind, types.Scalar | types.Vector):
            return spell(kind), f"{action} return select({self._poison(kind)}, found, {is_kept});"
        return spell(kind), f"{action} if {is_kept} {{ return found; }} return {self._poison(kind)};"

    def _poison(self, kind: Type) -> str:
        if isinstance(kind, types.Struct):
            return f"{spell(kind)}({', '.join(self._poison(member.type) for member in kind.members)})"
        if isinstance(kind, types.Vector | types.Matrix):
            parts = kind.count if isinstance(kind, types.Matrix) else 1
            return f"{kind}({', '.join([self._poison(kind.element)] * parts)})"
        if not isinstance(kind, types.Array):
            return _POISONS[str(kind)]
        if kind not in self._poisons:
            self._poisons[kind] = f"poison_{next(self._numbers)}"
            fill = f"for (var at = 0u; at < {kind.count}u; at++) {{ made[at] = {self._poison(kind.element)}; }}"
            self.declarations.append(
                f"fn {self._poisons[kind]}() -> {spell(kind)} {{ var made = {spell(kind)}(); {fill} return made; }}"
            )
        return f"{self._poisons[kind]}()"


def _as_words(value: str, kind: Type) -> str:
    """A vec4<u32> that differs wherever the scalar or vector does."""
    width = kind.count if isinstance(kind, types.Vector) else 1
    if types.scalar_of(kind) == types.F16:
        value = f"{types.with_scalar(kind, types.F32)}({value})"
    return f"vec4(bitcast<{types.with_scalar(kind, types.U32)}>({value}){', 0u' * (4 - width)})"
