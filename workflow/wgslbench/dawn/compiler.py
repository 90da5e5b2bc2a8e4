"""Ask Chrome's compiler whether it takes a program. That needs no GPU."""

import re
import threading
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from wgslbench.dawn.dispatches import compile_steps, pipeline_key
from wgslbench.dawn.install import DawnUnavailable, Installation, find_dawn
from wgslbench.dawn.node import NodeChannel
from wgslbench.dawn.session import RuntimeFailure, Session
from wgslbench.kernel.program import Program, Step

STEPS_PER_REQUEST = 32
TIMEOUT_S = 120
# Dawn's null device has only WebGPU's default limits, and the linker has checked the real device's.
# The workgroup's are the last thing that Dawn checks, so a pipeline that fails on them has no other fault.
_OVER_WORKGROUP_LIMIT = re.compile(r"(workgroup_size|workgroup invocations|workgroup storage).* the maximum allowed")
# These come before the pipeline, which is then made on a device that does not count bindings.
_OVER_BINDING_LIMIT = re.compile(r"number of \w+ buffers .* exceeds the maximum per-stage limit")

_Fault = tuple[str, int | None]


@dataclass(frozen=True)
class Refusal:
    """`line` counts in the plain WGSL of the program's step number `step`, as `Program.origin` takes them."""

    message: str
    step: int
    line: int | None


class Compiler:
    """Starts Node on first use, and keeps it."""

    def __init__(self, *, needed: bool = False) -> None:
        """Unless Dawn is `needed`, a slow network makes the fetch give up."""
        self._needed = needed
        self._sessions: dict[bool, Session] = {}
        self._in_use = threading.Lock()

    @cached_property
    def _found(self) -> Installation | DawnUnavailable:
        try:
            return find_dawn(needed=self._needed)
        except DawnUnavailable as error:
            return error

    @property
    def version(self) -> str | None:
        """None where Dawn cannot be had. Asking fetches it on first use, but does not start it."""
        return self._found.version if isinstance(self._found, Installation) else None

    @property
    def absence(self) -> str | None:
        """Why Dawn cannot be had."""
        return None if isinstance(self._found, Installation) else str(self._found)

    def check(self, programs: Iterable[Program]) -> list[Refusal | None]:
        """For each program None, or its first refusal. Raises DawnUnavailable, which `absence` then repeats."""
        programs = list(programs)
        steps = {pipeline_key(step): step for program in programs for step in program.steps}
        keys = list(steps)
        faults: dict[Hashable, _Fault | None] = {}
        for start in range(0, len(keys), STEPS_PER_REQUEST):
            part = keys[start : start + STEPS_PER_REQUEST]
            with self._in_use:
                faults |= dict(zip(part, self._compile([steps[key] for key in part]), strict=True))

        def first_refusal(program: Program) -> Refusal | None:
            for number, step in enumerate(program.steps):
                if fault := faults[pipeline_key(step)] or _aliasing(step):
                    return Refusal(f"Chrome's compiler (Dawn) refuses it: {fault[0]}", number, fault[1])
            return None

        return [first_refusal(program) for program in programs]

    def close(self) -> None:
        while self._sessions:
            self._sessions.popitem()[1].channel.close()

    def _compile(self, steps: Sequence[Step], *, validating: bool = True) -> list[_Fault | None]:
        session = self._session(validating)
        try:
            faults = compile_steps(session, steps)
        except RuntimeFailure as error:
            # Some shader ended or hung the compiler. Only that one is refused.
            self.close()
            if len(steps) == 1:
                return [(str(error), None)]
            return [self._compile([step], validating=validating)[0] for step in steps]
        for index, fault in enumerate(faults):
            if fault and validating and _OVER_BINDING_LIMIT.search(fault[0]):
                faults[index] = self._compile([steps[index]], validating=False)[0]
            elif fault and not fault[1] and _OVER_WORKGROUP_LIMIT.search(fault[0]):
                faults[index] = None
        return faults

    def _session(self, validating: bool) -> Session:
        if not isinstance(self._found, Installation):
            raise self._found
        if validating not in self._sessions:
            flags = ["backend=null", *["enable-dawn-features=skip_validation"] * (not validating)]
            try:
                session = Session(NodeChannel(self._found, flags, timeout_s=TIMEOUT_S))
                session.call("identify")
                session.call("open", limits={})
            except (RuntimeFailure, OSError) as error:
                self._found = DawnUnavailable(f"Dawn does not start: {error}")
                raise self._found from None
            self._sessions[validating] = session
        return self._sessions[validating]


def _aliasing(step: Step) -> _Fault | None:
    """WebGPU's rules for one dispatch, which Dawn applies only to real buffers and wgpu only in part."""
    for one, other in combinations(step.bindings, 2):
        if one.buffer != other.buffer or not (one.writable or other.writable):
            continue
        both = f"@binding({one.index}) and @binding({other.index})"
        if one.writable != other.writable:
            return f"{both} bind {one.buffer} as both read-only and writable", None
        if one.offset < other.offset + other.size and other.offset < one.offset + one.size:
            return f"{both} are writable and overlap in {one.buffer}", None
    return None
