"""Dawn as a judge of programs, and how it is found and fetched."""

import json
import os
import shutil
import time
from dataclasses import replace

import pytest
from wgslbench.dawn import install
from wgslbench.dawn.compiler import Compiler
from wgslbench.dawn.install import DawnUnavailable, find_dawn
from wgslbench.kernel.program import Binding, Program, Step

from tests.runtimes.programs import X_AND_Y, elementwise, every_field, shader

COMPILER = Compiler(needed=True)
COPY = elementwise("y[i] = x[i];")


def demanding(statement, **overrides):
    """Over WebGPU's defaults in threads, workgroup memory and buffers."""
    buffers = "".join(f"@group(0) @binding({n}) var<storage, read_write> b{n}: array<u32>;" for n in range(12))
    code = f"""{buffers} override N = 1u; var<workgroup> tile: array<u32, 10000>;
@compute @workgroup_size(1024) fn main() {{ {"".join(f"b{n}[0] = tile[{n}];" for n in range(12))} {statement} }}"""
    bindings = tuple(Binding(n, f"b{n}", 0, 16, True) for n in range(12))
    return Program((Step(shader(code), bindings, (1, 1, 1), overrides=overrides),), {})


def two_outputs(second):
    declarations = "@group(0) @binding(2) var<storage, read_write> z: array<u32>;"
    return elementwise("y[i] = x[i]; z[i] = 1u;", (*X_AND_Y, second), declarations)


def test_takes_what_some_real_device_would():
    large_tile = elementwise("y[i] = x[i] + tile[i];", declarations="var<workgroup> tile: array<u32, 10000>;")
    subgroups, apart = elementwise("y[i] = subgroupAdd(x[i]);"), two_outputs(Binding(2, "y", 256, 256, True))
    programs = [COPY, every_field(), demanding(""), large_tile, subgroups, apart, Program((), {})]
    assert COMPILER.check(programs) == [None] * len(programs)


@pytest.mark.parametrize(
    ("program", "words", "line"),
    [
        (elementwise("if i > 0 { workgroupBarrier(); }"), "uniform control flow", 5),
        (elementwise("y[i] = subgroupAdd(1u) + u32(bitcast<f32>(0x7f800000u));"), "cannot be represented", 5),
        (elementwise("y[i] = 4 / N;", declarations="override N: u32;", overrides={"N": 0}), "4 / 0", 5),
        (demanding("b0[1] = 4 / N;", N=0), "4 / 0", 2),
        (elementwise("y[i] = N;", declarations="override N: u32;"), "uninitialized", None),
        (elementwise("y[i] = 1u;", entry_point="other"), "other", None),
        (elementwise("y[i] = x[i];", X_AND_Y[:1]), "Binding doesn't exist", None),
        (two_outputs(Binding(2, "y", 0, 16, True)), "overlap in y", None),
        (two_outputs(Binding(2, "x", 256, 16, True)), "both read-only and writable", None),
    ],
)
def test_refuses_with_the_step_and_line(program, words, line):
    before, refusal, after = COMPILER.check([COPY, replace(program, steps=COPY.steps + program.steps), COPY])
    assert (before, after, refusal.step, refusal.line) == (None, None, 1, line)
    assert words in refusal.message


def test_a_shader_that_ends_the_compiler_is_the_only_one_refused():
    before, refusal, after = COMPILER.check([COPY, demanding("", UNKNOWN=1), every_field()])
    assert (before, after) == (None, None)
    assert "Node ended" in refusal.message


def fake_package(prefix, version=install.VERSION):
    package = prefix / "node_modules" / "webgpu"
    package.mkdir(parents=True)
    (package / "package.json").write_text(json.dumps({"name": "webgpu", "version": version}))
    return package


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty cache, and a PATH with a Node and with an npm that fails. Gives how often that was called."""
    (tmp_path / "bin").mkdir()
    scripts = {"node": "echo v22.1.0", "npm": f"echo >> '{tmp_path}/calls'; echo npm error offline >&2; exit 1"}
    for name, script in scripts.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("WGSLBENCH_DAWN", raising=False)
    return lambda: len((tmp_path / "calls").read_text())


def test_finds_a_package_beside_node_unless_it_is_old(machine, tmp_path):
    package = fake_package(tmp_path, "0.10.0")
    assert (find_dawn().package, Compiler().version) == (package, "0.10.0")
    shutil.rmtree(package)
    fake_package(tmp_path, "0.3.0")
    assert Compiler().absence == "cannot fetch Dawn: npm failed: offline"


def test_the_environment_can_name_the_package(machine, tmp_path, monkeypatch):
    monkeypatch.setenv("WGSLBENCH_DAWN", str(tmp_path / "own"))
    assert "WGSLBENCH_DAWN" in Compiler().absence
    package = fake_package(tmp_path / "own")
    assert find_dawn().package == package


def test_a_dawn_that_does_not_start_is_absent_and_refuses_nothing(machine, tmp_path):
    fake_package(tmp_path)
    compiler = Compiler()
    with pytest.raises(DawnUnavailable, match="does not start"):
        compiler.check([COPY])
    assert compiler.version is None


def test_a_quick_failure_is_tried_again_at_once(machine):
    assert (Compiler().version, Compiler().version, machine()) == (None, None, 2)


def test_a_slow_failure_rests_unless_dawn_is_needed(machine, tmp_path, monkeypatch):
    monkeypatch.setattr(install, "SLOW_S", -1)
    assert (Compiler().version, Compiler().version, machine()) == (None, None, 1)
    assert (Compiler(needed=True).version, machine()) == (None, 2)
    [note] = (tmp_path / "cache").glob("*failed*")
    os.utime(note, (time.time() - install.REST_S - 1,) * 2)
    assert (Compiler().version, machine()) == (None, 3)
