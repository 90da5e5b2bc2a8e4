"""The instrumented copy of a step, and the log that it keeps in a storage buffer."""

import math
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import count

import numpy as np

from wgslbench import wgsl
from wgslbench.kernel.op import Array, Problem, TensorType
from wgslbench.kernel.program import Binding, Program, Step, Uniform
from wgslbench.kernel.windows import padded
from wgslbench.sanitiser.accessors import LOADS, Accessors, Extent
from wgslbench.sanitiser.findings import Findings, Reader
from wgslbench.sanitiser.places import OWN, spell
from wgslbench.sanitiser.rewriter import Rewriter
from wgslbench.wgsl.types import is_runtime_sized, round_up

# The name of the log among a program's buffers.
LOG = "sanitiser's log"
RECORD_BYTES = 32


@dataclass(frozen=True)
class Settings:
    """As prelude.wgsl describes them."""

    poison: int
    edge: int
    period: int
    phase: int
    capacity: int


class Instrumented:
    """Step number `number` of a program. Raises WgslError.

    The log takes a storage binding. If the step has `max_bindings` already, the smallest that it only loads from
    is `lodged` in the log's buffer instead.
    """

    def __init__(
        self, program: Program, number: int, problem: Problem, max_bindings: int, follow_atomics: bool
    ) -> None:
        step = program.steps[number]
        self._plain, entry = step, wgsl.parse(step.shader.code).entry_point(step.entry_point, step.overrides)
        slots = {(item.group, item.index): item for item in step.bindings}
        stored = [item for item in entry.resources if item.space == "storage"]
        bindings = {item.name: slots[item.group, item.binding] for item in stored}
        extents = {name: _extent(binding, problem, program.scratch) for name, binding in bindings.items()}
        accessors = Accessors(extents, follow_atomics)
        rewriter = Rewriter(entry, accessors)
        declarations = rewriter.declarations()

        self.threads, self.workgroups = math.prod(entry.workgroup_size), math.prod(step.workgroups)
        self._reader, self._sites = Reader(number, accessors.sites, self.threads), len(accessors.sites)
        self._lodging = round_up(4 + 4 * max(self._sites, 1), 16)
        self.lodged: Binding | None = None
        changed = {site.place.variable for site in accessors.sites if site.operation not in LOADS}
        movable = [item for item in stored if item.name not in changed and _sized(item.type, bindings[item.name])]
        member, helpers = "", "\n".join(accessors.declarations)
        if len(step.bindings) >= max_bindings and movable:
            # What is loaded from a read-only binding counts as uniform, which the shader may rely on.
            moved = min(movable, key=lambda item: (not item.writable, bindings[item.name].size))
            self.lodged = bindings[moved.name]
            member = f"@align(16) @size({round_up(self.lodged.size, 16)}) lodged: {_sized(moved.type, self.lodged)},"
            helpers = re.sub(rf"(?<![\w.]){OWN}{re.escape(moved.name)}\b", "log.lodged", helpers)
            del declarations[OWN + moved.name]
        self._records = self._lodging + (round_up(self.lodged.size, 16) if self.lodged else 0)

        taken = slots.keys() | {(item.group, item.index) for item in step.uniforms}
        free = (index for index in count() if (0, index) not in taken)
        self._log_index, self._settings_index = next(free), next(free)
        strays = f"strays: array<atomic<u32>, {max(self._sites, 1)}>"
        own = [
            f"const THREADS = {self.threads}u;",
            f"struct Log {{ count: atomic<u32>, {strays}, {member} records: array<Record> }}",
            f"@group(0) @binding({self._log_index}) var<storage, read_write> log: Log;",
            f"@group(0) @binding({self._settings_index}) var<uniform> settings: Settings;",
        ]
        self._code = "\n".join([*rewriter.directives(), *declarations.values(), helpers, *own, _prelude()])
        self._entry_point = OWN + entry.name
        keys = {item.key: item.key if item.id is not None else OWN + item.key for item in entry.overrides.values()}
        self._overrides = {keys[key]: value for key, value in step.overrides.items() if key in keys}

    def step(self, settings: Settings) -> Step:
        """The settings are a uniform, so all share one pipeline."""
        plain = self._plain
        log = Binding(self._log_index, LOG, 0, self.log_bytes(settings.capacity + 1), True)
        return replace(
            plain,
            shader=replace(plain.shader, code=self._code, origins=()),
            bindings=(*(item for item in plain.bindings if item != self.lodged), log),
            uniforms=(*plain.uniforms, Uniform(self._settings_index, (*astuple(settings), 0, 0, 0))),
            entry_point=self._entry_point,
            overrides=self._overrides,
        )

    def log_bytes(self, records: int) -> int:
        return self._records + records * RECORD_BYTES

    @property
    def blank_log(self) -> Array:
        """What the log must start as. The bytes of `lodged` follow."""
        return np.zeros(self._lodging, np.uint8)

    @staticmethod
    def record_count(log: Array) -> int:
        """How many the run tried to write, by the log's first word."""
        return int(log[:4].view(np.uint32)[0])

    def add_findings(self, log: Array, findings: Findings) -> None:
        """`log` is the bytes up to the last record that was written."""
        self._reader.add_strays(log[4 : 4 + 4 * self._sites].view(np.uint32), findings)
        self._reader.add_races(log[self._records :].view(np.uint32).reshape(-1, RECORD_BYTES // 4), findings)


def _extent(binding: Binding, problem: Problem, scratch: Mapping[str, TensorType]) -> Extent:
    nbytes = {**problem.inputs, **problem.outputs, **scratch}[binding.buffer].nbytes
    loadable = min(padded(nbytes) - binding.offset, binding.size)
    # An output's padding is no place to store, as the check of its guard bytes has it.
    return Extent(binding.size, loadable, nbytes - binding.offset if binding.buffer in problem.outputs else loadable)


def _sized(kind: wgsl.Type, binding: Binding) -> str | None:
    """WGSL for a variable's type at a fixed size, if there is one."""
    if isinstance(kind, wgsl.Array) and kind.count is None:
        return spell(replace(kind, count=binding.size // kind.stride))
    return None if is_runtime_sized(kind) else spell(kind)


@cache
def _prelude() -> str:
    return wgsl.blank_comments(files(__package__).joinpath("prelude.wgsl").read_text(encoding="utf-8"))
