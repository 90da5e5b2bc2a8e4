"""The instrumented copy of a step, and the log that it keeps in a storage buffer."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import count

import numpy as np

from wgslbench import wgsl
from wgslbench.errors import UserError
from wgslbench.kernel.op import Array, Problem, TensorType
from wgslbench.kernel.program import Binding, Program, Step, Uniform
from wgslbench.kernel.windows import padded
from wgslbench.sanitiser.accessors import LOADS, Accessors, Extent
from wgslbench.sanitiser.findings import Accesses, Findings, Reader
from wgslbench.sanitiser.places import OWN, spell
from wgslbench.sanitiser.rewriter import Rewriter
from wgslbench.sanitiser.sample import Sample
from wgslbench.wgsl.types import is_runtime_sized, round_up

# The name of the log among a program's buffers.
LOG = "sanitiser's log"
# A little over a power of two, since a column has a power of two of rows and one more.
LOG_BYTES = 72 * 2**20
_RECORD = np.dtype(
    {"names": ["site", "barriers", "offset", "value"], "formats": ["u4", "u4", "u4", "4u4"], "offsets": [0, 4, 8, 16]}
)
_NO_SITE = 0xFFFFFFFF
# Up to this many threads, it is quicker to let all record than to compile a branch around each record.
_FEW_THREADS = 2**17


class Instrumented:
    """Step number `number` of a program. Raises UserError.

    A `thorough` copy is slower to compile, and also notes what can only explain a wrong answer. One that
    `cuts_loops` always ends, and notes the loops that it gave up.

    The log takes a storage binding. If the step has `max_bindings` already, the smallest that it only loads from
    is `lodged` in the log's buffer instead.
    """

    def __init__(
        self, program: Program, number: int, problem: Problem, max_bindings: int, thorough: bool, cuts_loops: bool
    ) -> None:
        step = program.steps[number]
        self._plain, entry = step, wgsl.parse(step.shader.code).entry_point(step.entry_point, step.overrides)
        slots = {(item.group, item.index): item for item in step.bindings}
        stored = [item for item in entry.resources if item.space == "storage"]
        bindings = {item.name: slots[item.group, item.binding] for item in stored}
        extents = {name: _extent(binding, problem, program.scratch) for name, binding in bindings.items()}
        accessors = Accessors(extents, thorough)
        rewriter = Rewriter(entry, accessors, cuts_loops)
        declarations = rewriter.declarations()

        self._threads, self._workgroups = math.prod(entry.workgroup_size), math.prod(step.workgroups)
        self._sample = Sample.first(self._workgroups, self._threads)
        self._reader = Reader(number, accessors.sites, rewriter.loop_lines)
        self._notes = max(len(accessors.sites) + len(rewriter.loop_lines), 1)
        self._lodging = round_up(4 * self._notes, 16)
        self.lodged: Binding | None = None
        changed = {site.place.variable for site in accessors.sites if site.operation not in LOADS}
        movable = [item for item in stored if item.name not in changed and _sized(item.type, bindings[item.name])]
        member, helpers = "", "\n".join(accessors.declarations)
        if len(step.bindings) >= max_bindings and movable:
            # What is loaded from a read-only binding counts as uniform, which the shader may rely on.
            moved = min(movable, key=lambda item: (not item.writable, bindings[item.name].size))
            self.lodged = bindings[moved.name]
            member = f"@align(16) @size({round_up(self.lodged.size, 16)}) lodged: {_sized(moved.type, self.lodged)},"
            helpers = re.sub(rf"(?<![\w.]){OWN}{re.escape(moved.name)}\b", "logged.lodged", helpers)
            del declarations[OWN + moved.name]
        self._records = self._lodging + (round_up(self.lodged.size, 16) if self.lodged else 0)
        if self._records > LOG_BYTES // 2:
            raise UserError("the shader leaves no storage binding free, and none is small enough to share")

        taken = slots.keys() | {(item.group, item.index) for item in step.uniforms}
        free = (index for index in count() if (0, index) not in taken)
        self._log_index, self._settings_index = next(free), next(free)
        own = [
            f"const THREADS = {self._threads}u; const THOROUGH = {str(thorough).lower()};",
            f"const SITES = {len(accessors.sites)}u;",
            f"const ALL_RECORD = {str(self._threads * self._workgroups <= _FEW_THREADS).lower()};",
            f"struct Log {{ strays: array<atomic<u32>, {self._notes}>, {member} records: array<Record> }}",
            f"@group(0) @binding({self._log_index}) var<storage, read_write> logged: Log;",
            f"@group(0) @binding({self._settings_index}) var<uniform> settings: Settings;",
        ]
        self._code = "\n".join([*rewriter.directives(), *declarations.values(), helpers, *own, _prelude()])
        keys = {item.key: item.key if item.id is not None else OWN + item.key for item in entry.overrides.values()}
        self._overrides = {keys[key]: value for key, value in step.overrides.items() if key in keys}

    def step(self, poison: int | None, max_turns: int = 0) -> Step:
        """A load outside gives the word `poison`, if any. It and the sample are uniforms, so all share a pipeline."""
        plain, sample = self._plain, self._sample
        poisoning = (0, 0) if poison is None else (poison, 1)
        settings = *poisoning, sample.edge, sample.period, sample.phase, self._columns, self._rows, max_turns
        log = Binding(self._log_index, LOG, 0, LOG_BYTES, True)
        return replace(
            plain,
            shader=replace(plain.shader, code=self._code, origins=()),
            bindings=(*(item for item in plain.bindings if item != self.lodged), log),
            uniforms=(*plain.uniforms, Uniform(self._settings_index, settings)),
            entry_point=None,
            overrides=self._overrides,
        )

    def blank_log(self, lodged: Array | None) -> Array:
        """What the log must start with, given the bytes of the lodged binding."""
        start = np.zeros(self._records + self._columns * _RECORD.itemsize, np.uint8)
        if lodged is not None:
            start[self._lodging :][: lodged.size] = lodged
        return start

    def read(self, first_bytes: Callable[[int], Array], findings: Findings) -> bool:
        """Add what the log shows. Returns whether it overflowed, and the sample was made smaller for another run."""
        row_bytes = self._columns * _RECORD.itemsize
        start = first_bytes(self._records + row_bytes)
        self._reader.add_notes(start[: 4 * self._notes].view(np.uint32), findings)
        heads = start[self._records :].view(_RECORD)
        counts, workgroups = heads["site"], heads["barriers"]
        rows = min(int(counts.max()), self._rows)
        table = first_bytes(self._records + (1 + rows) * row_bytes)[self._records + row_bytes :].view(_RECORD)
        kept = np.flatnonzero((np.arange(rows)[:, None] < counts).ravel() & (table["site"] != _NO_SITE))
        columns = kept % self._columns
        fields = {name: table[name][kept] for name in _RECORD.names or ()}
        self._reader.add_races(
            Accesses(**fields, workgroup=workgroups[columns], thread=columns % self._threads), findings
        )
        if counts.max() <= self._rows or self._sample.slots <= 2:
            return False
        fitting = self._capacity // (self._threads * 2 * int(counts.max()))
        self._sample = Sample.of(self._workgroups, min(fitting, self._sample.slots // 2))
        return True

    @property
    def _capacity(self) -> int:
        return (LOG_BYTES - self._records) // _RECORD.itemsize

    @property
    def _columns(self) -> int:
        return self._sample.slots * self._threads + 1

    @property
    def _rows(self) -> int:
        """Besides the first. A power of two."""
        return 1 << (self._capacity // self._columns - 1).bit_length() - 1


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
