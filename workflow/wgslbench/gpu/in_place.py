"""The copies that give each run of an in-place plan its input again."""

from pathlib import Path

from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.op import Problem
from wgslbench.kernel.plan import ceil_div
from wgslbench.kernel.program import Binding, Shader, Step
from wgslbench.kernel.windows import OFFSET_ALIGNMENT

_SHADER = Shader("restore", (Path(__file__).parent / "shaders/restore.wgsl").read_text(encoding="utf-8"), (), ())
# Each of its 256 threads copies four words.
_WORKGROUP_BYTES = 4096


def restoring_steps(problem: Problem, limits: Capabilities) -> tuple[Step, ...]:
    piece = min(limits.max_binding_bytes, limits.max_workgroups * _WORKGROUP_BYTES)
    piece -= piece % OFFSET_ALIGNMENT
    steps = []
    for output, source in problem.in_place.items():
        total = 4 * ceil_div(problem.outputs[output].nbytes, 4)
        for start in range(0, total, piece):
            size = min(piece, total - start)
            bindings = Binding(0, source, start, size, False), Binding(1, output, start, size, True)
            steps.append(Step(_SHADER, bindings, (ceil_div(size, _WORKGROUP_BYTES), 1, 1)))
    return tuple(steps)
