"""Helpers that several test files share."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import duckdb
import pytest
from wgslbench.errors import InvalidProblem, UserError
from wgslbench.gpu.device import open_device
from wgslbench.gpu.measure import measure
from wgslbench.kernel import Capabilities, TensorType
from wgslbench.kernel.check import judge
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import plan_points
from wgslbench.spec.cases import resolve
from wgslbench.spec.listing import list_cases

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
BASELINE = frozenset({"subgroups", "f16", "limits"})
LARGE_GPU = Capabilities(
    True, True, 1024, 48 * 2**10, 65535, 64, 2**31 - 4, 2**32 - 2**21, max_workgroup_size=(1024, 1024, 64)
)


@cache
def library():
    return Library(ROOT)


def load_cases(library):
    """Raises UserError, naming the file, case, field and cause of the first fault."""
    listing, cases = list_cases(library.workspace), []
    listing.require_sound()
    for listed in listing.cases:
        try:
            cases.append(resolve(listed, library.kernels[listed.folder]))
            cases[-1].space  # noqa: B018
        except InvalidProblem as error:
            raise UserError(listed.blame(error)) from error
    return cases


@cache
def shipped_cases():
    return load_cases(library())


def require(program):
    """The path of a program that a developer may lack, but CI may not."""
    if not (path := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path


def problem_of(kernel, inputs, attrs):
    return kernel.op.problem({name: TensorType(array.shape, array.dtype.name) for name, array in inputs.items()}, attrs)


def run_routes(op, inputs, attrs, *, expected=None, without=frozenset(), space=None, turn=None, **limits):
    """Check every eligible route against the reference, or against `expected`. Returns the programs by route.

    A sanitised copy takes three times as long to compile. So given a number `turn`, only the default plan and that one
    of the others are sanitised.
    """
    kernel, device = library().find(op), open_device("", without)
    problem = problem_of(kernel, inputs, attrs)
    expected = expected or kernel.reference(problem, inputs)
    overrides = dict.fromkeys(kernel.tunables, ()) | (space or {})
    points = plan_points(kernel, problem, replace(device.info.capabilities, **limits), overrides)
    assert not [
        point.message for point in points if not point.program and (point.is_default or point.status == "error")
    ]
    programs = {json.dumps(point.values): point.program for point in points if point.program}
    check = partial(judge, kernel.check, problem, expected=expected)
    run = partial(measure, device, problem, read_input=lambda name: [inputs[name]], judge=check, timed=False)
    others = [json.dumps(point.values) for point in points if point.program and not point.is_default]
    spared = {name: programs.pop(name) for name in others if turn is not None and name != others[turn % len(others)]}
    outcomes = run(programs) | run(spared, sanitises=False)
    assert {point: outcome.message for point, outcome in outcomes.items() if outcome.status != "pass"} == {}
    return {point.values["ROUTE"]: point.program for point in points if point.program}


@dataclass
class Run:
    code: int
    output: str
    inputs: set
    references: set
    measured: set
    """Each is the names of the cases for which the logs of that rule show work."""

    @property
    def work(self):
        return self.inputs, self.references, self.measured


NOTHING = (set(), set(), set())


class Project:
    """A workspace, driven through the real commands."""

    def __init__(self, root):
        self.root = root

    def copy_to(self, root):
        shutil.copytree(self.root, root)
        return Project(root)

    def command(self, *config, preset="smoke", target=None, flags=()):
        settings = ["--config", *config] if config else []
        return [BIN / "snakemake", "--cores", "1", target or f"reports/{preset}.html", *flags, *settings]

    def start(self, *config, **options):
        arguments = self.command(*config, **options)
        return subprocess.Popen(
            arguments,
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *config, expect=0, **options):
        shutil.rmtree(self.root / "artifacts" / "logs", ignore_errors=True)
        process = self.start(*config, **options)
        output = process.communicate(timeout=300)[0]
        assert expect in (None, process.returncode), output
        assert "Traceback" not in output and "RuleException" not in output, output
        return Run(process.returncode, output, *map(self._made, ("inputs", "reference", "measure")))

    def _made(self, rule):
        logs = "".join(path.read_text() for path in self.root.glob(f"artifacts/logs/**/{rule}.log"))
        return set(re.findall(r"(?m)^(.*?): made", logs))

    def cli(self, *arguments, expect=0):
        result = subprocess.run([BIN / "wgslbench", *arguments], cwd=self.root, capture_output=True, text=True)
        assert result.returncode == expect, result.stderr
        assert "Traceback" not in result.stderr
        return result.stdout + result.stderr

    def sql(self, query):
        with duckdb.connect(self.root / "artifacts" / "results.duckdb", read_only=True) as connection:
            return connection.execute(query).fetchall()

    def statuses(self):
        return dict(self.sql("SELECT case_name, status FROM best"))

    def read(self, path):
        return (self.root / path).read_text()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def set_cases(self, op, cases, **extra):
        self.write(f"cases/{op}.json", json.dumps({"cases": [{"preset": "smoke", **case} for case in cases], **extra}))

    def change_case(self, op, name, change):
        document = json.loads(self.read(f"cases/{op}.json"))
        change(next(case for case in document["cases"] if case["name"] == name))
        self.write(f"cases/{op}.json", json.dumps(document))


def floats(*shape, **spec):
    return {"shape": shape, "dtype": "float32", **spec}
