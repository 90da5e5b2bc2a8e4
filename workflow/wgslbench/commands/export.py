"""`export`."""

import json
import math
import shutil
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from wgslbench.errors import UserError
from wgslbench.kernel import reflect
from wgslbench.kernel.program import Program
from wgslbench.kernel.windows import padded
from wgslbench.locations import require_workspace
from wgslbench.store.devices import choose_device
from wgslbench.store.files import lock_workspace, slug
from wgslbench.store.results import Subject, current_attempts
from wgslbench.store.workspace import Workspace

FORMAT_VERSION = 1


def export(folder: Path, device: str) -> None:
    root = require_workspace()
    with lock_workspace(root):
        workspace = Workspace(root)
        # Read from the measurements themselves: after an edit, the database is out of date until the next run.
        attempts = {subject: attempt for subject, attempt in current_attempts(workspace).items() if not subject.peer}
        label = choose_device({subject.device.label for subject in attempts}, device)
        index, failing = [], 0
        for subject, attempt in attempts.items():
            rows = pq.ParquetFile(attempt.path).read().to_pylist() if subject.device.label == label else []
            if winner := _winner(workspace, subject, rows):
                path = Path(subject.case.kernel.folder, slug(subject.case.name), "plan.json")
                _write_plan(
                    folder / path, subject, winner, workspace.programs(subject.case, subject.device)[winner["plan"]]
                )
                index.append({"op": subject.case.op, "case": subject.case.name, "plan": path.as_posix()})
            elif rows:
                failing += 1
    if not index:
        raise UserError(f"no case passes on {label}, so there is nothing to export")
    _write(folder / "index.json", {"formatVersion": FORMAT_VERSION, "device": label, "plans": index})
    shutil.copyfile(Path(__file__).with_name("run.mjs"), folder / "run.mjs")
    print(
        f"Exported {len(index)} plans to {folder}."
        + f" Left out {failing} cases with no passing point." * bool(failing)
    )


def _winner(workspace: Workspace, subject: Subject, rows: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The fastest passing point, or the default where the case is not timed."""
    passing = {row["plan"]: row for row in rows if row["status"] == "pass"}
    points = [point for point in workspace.points(subject.case, subject.device) if point.plan in passing]
    best = max(points, key=lambda point: (passing[point.plan]["is_winner"], point.is_default), default=None)
    return {"plan": best.plan, "point": best.values, "timeUs": passing[best.plan]["time_us"]} if best else None


def _write_plan(path: Path, subject: Subject, winner: dict[str, Any], program: Program) -> None:
    problem = subject.case.problem
    roles = {"input": problem.inputs, "output": problem.outputs, "scratch": program.scratch}
    buffers = [
        {
            "name": name,
            "role": role,
            "dtype": tensor.dtype,
            "shape": tensor.shape,
            "byteLength": tensor.nbytes,
            "size": padded(tensor.nbytes),
        }
        for role, tensors in roles.items()
        for name, tensor in tensors.items()
    ]
    sizes = {name: padded(tensor.nbytes) for tensors in roles.values() for name, tensor in tensors.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    dispatches: list[dict[str, Any]] = []
    for number, step in enumerate(program.steps):
        name = f"{number}-{Path(step.shader.name).name}"
        path.with_name(name).write_text(reflect.for_browsers(step.shader.code), encoding="utf-8")
        bindings = [
            {
                "binding": item.index,
                "buffer": item.buffer,
                "offset": item.offset,
                # Without the guard that the checker binds.
                "size": min(item.size, sizes[item.buffer] - item.offset),
                "type": "storage" if item.writable else "read-only-storage",
            }
            for item in step.bindings
        ]
        dispatches.append({"shader": name, "bindings": bindings, "workgroups": step.workgroups})
    declared = [reflect.Declarations(step.shader.code) for step in program.steps]
    shapes = [shader.workgroup_shape for shader in declared]
    needs = {
        "maxBufferSize": sizes.values(),
        "maxStorageBufferBindingSize": [item["size"] for dispatch in dispatches for item in dispatch["bindings"]],
        "maxStorageBuffersPerShaderStage": [len(step.bindings) for step in program.steps],
        "maxComputeWorkgroupStorageSize": [shader.workgroup_bytes for shader in declared],
        "maxComputeWorkgroupsPerDimension": [max(step.workgroups) for step in program.steps],
        "maxComputeInvocationsPerWorkgroup": map(math.prod, shapes),
        **{f"maxComputeWorkgroupSize{axis}": [shape[number] for shape in shapes] for number, axis in enumerate("XYZ")},
    }
    plan = {"formatVersion": FORMAT_VERSION, "op": subject.case.op, "case": subject.case.name, "attrs": problem.attrs}
    plan |= {"device": subject.device.label, "point": winner["point"], "timeUs": winner["timeUs"]}
    plan["requiredFeatures"] = sorted({name for step in program.steps for name in reflect.features(step.shader.code)})
    plan["requiredLimits"] = {limit: max(values, default=0) for limit, values in needs.items()}
    _write(path, plan | {"buffers": buffers, "dispatches": dispatches})


def _write(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")
