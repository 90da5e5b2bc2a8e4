"""Run programs on poisoned buffers and judge what they leave behind."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import xxhash

from wgslbench.gpu.device import Buffer, Device
from wgslbench.gpu.executor import Runnable, allocate
from wgslbench.gpu.in_place import restoring_steps
from wgslbench.gpu.poison import FIRST_POISON, SECOND_POISON, with_unwritten
from wgslbench.gpu.sanitising import Sanitiser
from wgslbench.kernel.check import Verdict
from wgslbench.kernel.dtypes import from_bytes, to_bytes
from wgslbench.kernel.op import Array, Problem, Tensors, TensorType
from wgslbench.kernel.program import Program


@dataclass(frozen=True, eq=False)
class Candidate:
    program: Program
    runnable: Runnable
    """The program, after the copies that restore what it changes in place."""
    alone: Runnable
    scratch: dict[str, Buffer]


class Checker:
    """One case's buffers, which all its programs share."""

    def __init__(
        self,
        device: Device,
        problem: Problem,
        read_input: Callable[[str], Iterable[Array]],
        judge: Callable[[Tensors], Verdict],
        owner: ExitStack,
    ) -> None:
        self._device, self._problem, self._owner = device, problem, owner
        self._read_input, self._judge = read_input, judge
        self._buffers = allocate(device, problem.inputs | problem.outputs, owner)
        self._outputs = {name: self._buffers[name] for name in problem.outputs}
        self._input_digests = {name: self._upload(name) for name in problem.inputs}
        # Fresh memory for each run would cost more than reading it back.
        self._landing = {name: np.empty(self._buffers[name].size, np.uint8) for name in problem.outputs}
        # Most points give the same bytes, and comparing digests is far quicker than comparing numbers.
        self._verdicts: dict[tuple[str, ...], Verdict] = {}
        self._restoring = restoring_steps(problem, device.info.capabilities)
        self.restore = Runnable(device, Program(self._restoring, {}), self._buffers) if self._restoring else None

    def prepare(self, program: Program) -> Candidate:
        scratch = allocate(self._device, program.scratch, self._owner)
        runnable = alone = Runnable(self._device, program, self._buffers | scratch)
        if self.restore:
            runnable = Runnable(self._device, Program(self._restoring + program.steps, {}), self._buffers | scratch)
        return Candidate(program, runnable, alone, scratch)

    def dispatches(self, candidate: Candidate) -> list[Runnable]:
        """Each of its steps by itself."""
        buffers = self._buffers | candidate.scratch
        return [Runnable(self._device, Program((step,), {}), buffers) for step in candidate.program.steps]

    def read_scratch(self, candidate: Candidate) -> Tensors:
        return self._read(candidate.scratch, candidate.program.scratch)

    @property
    def last_outputs(self) -> Tensors:
        """As the last check found them, until the next one."""
        return {name: from_bytes(self._landing[name], tensor) for name, tensor in self._problem.outputs.items()}

    def check_first_run(self, candidate: Candidate, run: Callable[[], object]) -> Verdict:
        self._poison(candidate.scratch, FIRST_POISON)
        return self._check(candidate, FIRST_POISON, run)

    def check_later_runs(self, candidate: Candidate, run: Callable[[], object]) -> Verdict:
        """On the scratch that earlier runs left, and then on other garbage than the first time."""
        verdict = self._check(candidate, SECOND_POISON, run)
        if candidate.scratch and not verdict.fault:
            self._poison(candidate.scratch, 0)
            verdict = self._check(candidate, SECOND_POISON, candidate.runnable.submit)
        return replace(verdict, fault=verdict.fault and f"right on the first run, but on a later one {verdict.fault}")

    def sanitise(self, candidate: Candidate, sanitiser: Sanitiser, known: str | None) -> str | None:
        """All that is wrong with the program, where `known` was found before."""

        def restored(run: Callable[[], object]) -> None:
            if self.restore:
                self.restore.submit()
            run()

        def check(run: Callable[[], object]) -> Verdict:
            return self.check_first_run(candidate, partial(restored, run))

        return sanitiser.fault(self._buffers | candidate.scratch, check, known)

    def _check(self, candidate: Candidate, poison: int, run: Callable[[], object]) -> Verdict:
        outputs = self._problem.outputs
        self._poison(self._outputs, poison)
        run()
        raw = {name: self._device.read_into(self._buffers[name], self._landing[name]) for name in outputs}
        key = tuple(xxhash.xxh3_128_hexdigest(raw[name][: outputs[name].nbytes].data) for name in outputs)
        if not (verdict := self._verdicts.get(key)):
            actual = self.last_outputs
            verdict = with_unwritten(self._judge(actual), actual, poison, partial(self._rerun, candidate))
            verdict = replace(verdict, picture=verdict.mismatches[0].picture() if verdict.mismatches else None)
            # A mismatch is as large as its tensor, and shares the memory that the next check overwrites.
            self._verdicts[key] = replace(verdict, mismatches=())
        faults = [*self._overruns(raw, poison), *self._changed_inputs(candidate.program)]
        return Verdict.worst([verdict, *(Verdict(fault=fault) for fault in faults)])

    def _rerun(self, candidate: Candidate, poison: int) -> Tensors:
        self._poison(self._outputs, poison)
        candidate.runnable.submit()
        return self._read(self._outputs, self._problem.outputs)

    def _read(self, buffers: Mapping[str, Buffer], types: Mapping[str, TensorType]) -> Tensors:
        read_all = self._device.read_all
        return {name: from_bytes(read_all(buffers[name], tensor.nbytes), tensor) for name, tensor in types.items()}

    def _poison(self, buffers: Mapping[str, Buffer], byte: int) -> None:
        for buffer in buffers.values():
            self._device.fill(buffer, byte)

    def _overruns(self, raw: Tensors, poison: int) -> Iterator[str]:
        for name, tensor in self._problem.outputs.items():
            # WGSL cannot store less than a word, so the rest of the last one is the kernel's to use.
            end = tensor.nbytes + -tensor.nbytes % 4
            if (touched := np.flatnonzero(raw[name][end:] != poison)).size:
                first = (end + int(touched[0])) * 8 // tensor.bits
                yield f"{name} was written past its end, first at element {first:,} ({touched.size:,} bytes changed)"

    def _changed_inputs(self, program: Program) -> Iterator[str]:
        # The device itself refuses writes through a read-only binding.
        writable = {item.buffer for step in program.steps for item in step.bindings if item.writable}
        for name in sorted(writable & set(self._problem.inputs)):
            if self._digest(name) != self._input_digests[name]:
                self._upload(name)
                yield f"the input {name} was changed"

    def _upload(self, name: str) -> str:
        nbytes, digest = self._problem.inputs[name].nbytes, xxhash.xxh3_128()

        def blocks() -> Iterator[Array]:
            for block in self._read_input(name):
                digest.update(to_bytes(block).data)
                yield block

        # A kernel that reads past an input's end must not find convenient zeros there.
        self._device.fill(self._buffers[name], 0x7B, start=nbytes - nbytes % 4)
        self._device.write(self._buffers[name], blocks())
        digest.update(bytes(-nbytes % 4))
        return digest.hexdigest()

    def _digest(self, name: str) -> str:
        nbytes, digest = self._problem.inputs[name].nbytes, xxhash.xxh3_128()
        for piece in self._device.read(self._buffers[name], nbytes + -nbytes % 4):
            digest.update(piece.data)
        return digest.hexdigest()
