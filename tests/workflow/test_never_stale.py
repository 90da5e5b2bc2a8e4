"""After any edits, saves during runs, damage and kills, a run gives what it gives from an empty `artifacts/`.

CI runs a short form. For a longer one: STALE_EXAMPLES=20 pytest tests/workflow/test_never_stale.py
"""

import json
import os
import shutil
import signal
import tempfile
import time
import traceback
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from wgslbench.commands.create import init

from tests.support import Project, floats

EXAMPLES = int(os.environ.get("STALE_EXAMPLES", 1))
FIXED = {
    "kernels/foo/__init__.py": """from wgslbench.kernel import InvalidProblem, Op
def validate(problem, inputs):
    if inputs["x"].size > int(open("largest.txt").read()):
        raise InvalidProblem("inputs.x", "too large")
OP = Op("Foo", {"x": ("float32",)}, infer=lambda problem: {"y": problem.inputs["x"]}, validate=validate)
""",
    "kernels/foo/reference.py": """import numpy as np
def reference(problem, inputs):
    return {"y": np.loadtxt("weight.txt", np.float32) * inputs["x"]}
""",
    "kernels/foo/plan.py": """from helper import SCALE
from wgslbench.kernel import Dispatch, Plan, Route
TUNABLES = {"THREADS": (64,)}
def plan(problem, device, point):
    constants = {"SCALE": SCALE, "THREADS": point.choose("THREADS", 64)}
    return Plan([Dispatch("k.wgsl", {"block": 1}, constants)])
ROUTES = [Route("only", plan)]
""",
    "kernels/foo/k.wgsl": """# include "factor.wgsl"
@group(0) @binding(0) var<storage, read> x: array<f32>;
@group(0) @binding(1) var<storage, read_write> y: array<f32>;
@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) i: u32) {
    if i < arrayLength(&y) { y[i] = FACTOR * SCALE * x[i]; }
}
""",
}
CHECK = """from wgslbench.kernel import compare
def check(problem, actual, expected):
    return compare("y", actual["y"], expected["y"], atol=float(open("slack.txt").read()))
"""


def cases(seed, threads):
    listed = [{"name": str(n), "preset": "smoke", "inputs": {"x": floats(n, seed=seed)}} for n in (8, 40)]
    return json.dumps({"tunableSpace": {"THREADS": threads}, "cases": listed})


# With the first version of each, all passes. None stands for no file.
VERSIONS = {
    "weight.txt": ["2", "3", "4"],
    "helper.py": ["SCALE = 1.0", "SCALE = 2.0", "SCALE = ("],
    "kernels/foo/factor.wgsl": ["const FACTOR = 2.0;", "const FACTOR = 4.0;", "// Two.\nconst FACTOR = 2.0;", None],
    "largest.txt": ["99", "10"],
    "slack.txt": ["0", "1000"],
    "kernels/foo/check.py": [CHECK, None],
    "cases/foo.json": [cases(1, [64]), cases(2, [64]), cases(1, [16, 64])],
}
EDITS = st.tuples(st.sampled_from(list(VERSIONS)), st.integers(1, 3))
# From before Snakemake has started until about when the report is written.
MOMENTS = st.sampled_from([0.4, 0.8, 1.1, 1.4, 1.7, 2.0, 2.4, 2.8])


def outcome(project):
    code = project.run(expect=None).code
    return code, project.sql("SELECT case_name, point, status, message FROM results")


class Edits(RuleBasedStateMachine):
    from_empty = {}  # noqa: RUF012 - shared by all examples, which often reach the same sources.

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.project, self.state, self.earlier = self.start("kept"), dict.fromkeys(VERSIONS, 0), []
        self.lay_out(self.project)
        self.compare()

    def start(self, name):
        project = Project(self.folder / name)
        init(project.root)
        for part in ("kernels", "cases"):
            shutil.rmtree(project.root / part)
        for path, text in FIXED.items():
            project.write(path, text)
        return project

    def lay_out(self, project, only=VERSIONS):
        for path in only:
            text = VERSIONS[path][self.state[path]]
            (project.root / path).unlink(missing_ok=True) if text is None else project.write(path, text)

    def change(self, path, step):
        self.earlier.append((path, self.state[path]))
        self.state[path] = (self.state[path] + 1 + (step - 1) % (len(VERSIONS[path]) - 1)) % len(VERSIONS[path])
        self.lay_out(self.project, [path])

    def compare(self):
        key = tuple(self.state.values())
        if key not in self.from_empty:
            self.lay_out(fresh := self.start("fresh"))
            self.from_empty[key] = outcome(fresh)
            shutil.rmtree(fresh.root)
        assert outcome(self.project) == self.from_empty[key], "stale"

    @rule(edit=EDITS)
    def edit(self, edit):
        self.change(*edit)
        self.compare()

    @precondition(lambda self: self.earlier)
    @rule()
    def revert(self):
        path, self.state[path] = self.earlier.pop()
        self.lay_out(self.project, [path])
        self.compare()

    @rule(edit=EDITS, moment=MOMENTS, is_undone=st.booleans())
    def save_during_a_run(self, edit, moment, is_undone):
        self.change(*edit)
        process = self.project.start()
        time.sleep(moment)
        if is_undone:
            path, self.state[path] = self.earlier.pop()
            self.lay_out(self.project, [path])
        else:
            self.change(*edit)
        process.communicate(timeout=300)
        self.compare()

    @rule(edit=EDITS, moment=MOMENTS)
    def kill_a_run(self, edit, moment):
        self.change(*edit)
        process = self.project.start()
        time.sleep(moment)
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate(timeout=300)
        self.compare()

    @rule(random=st.randoms(use_true_random=True))
    def damage(self, random):
        files = sorted(
            path for path in self.project.root.glob("artifacts/**/*") if path.is_file() and path.stat().st_size
        )
        for path in random.sample(files, len(files) // 4):
            content = bytearray(path.read_bytes())
            content[random.randrange(len(content))] ^= 1 << random.randrange(8)
            path.write_bytes(content)
        self.compare()

    def teardown(self):
        shutil.rmtree(self.folder)


def explore(examples):
    run_state_machine_as_test(
        Edits, settings=settings(max_examples=examples, stateful_step_count=8, phases=[Phase.generate])
    )


def test_no_state_differs_from_a_run_on_an_empty_cache():
    explore(EXAMPLES + 1)  # Hypothesis spends the first on the simplest one.


def test_the_machine_finds_a_dependency_that_is_dropped_on_purpose(tmp_path, monkeypatch):
    deaf = """import sys
if "wgslbench.stages.tasks" in sys.orig_argv:
    from wgslbench.store.watch import Scope
    opens = Scope.opens
    is_dropped = lambda path: path.suffix == ".txt" or path.name == "helper.py"
    Scope.opens = lambda self, path, *rest: is_dropped(path) or opens(self, path, *rest)
"""
    (tmp_path / "sitecustomize.py").write_text(deaf)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    # A state that only a save at one moment reaches may not come back when Hypothesis replays it.
    with pytest.raises((AssertionError, Flaky)) as found:
        explore(20)
    assert "AssertionError: stale" in "".join(traceback.format_exception(found.value))
