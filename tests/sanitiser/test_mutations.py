"""The benchmark's mutants are those that its tables claim."""

from contextlib import ExitStack

import numpy as np
from wgslbench.gpu.checker import Checker
from wgslbench.gpu.device import open_device

from benchmarks.mutations import REACHED, mutate, mutations, probe
from tests.shaders import program_of, shader, vector_problem

BODY = """if i >= 100u { return; }
var n = 0; if t < 3u { n = 1; }
if t < 8u && i <= 9u { y[i] = x[i]; }
storageBarrier();"""


def test_each_guard_and_barrier_gives_one_mutant():
    program = program_of(shader(BODY), 128)
    lines = set(program.steps[0].shader.code.split("\n"))
    mutants = [mutate(program, mutation).steps[0].shader.code for mutation in mutations(program)]
    assert [line.strip() for code in mutants for line in code.split("\n") if line not in lines] == [
        "if i > 100u { return; }",
        "if t <= 8u && i <= 9u { y[i] = x[i]; }",
        "if t < 8u && i <= 1 + 9u { y[i] = x[i]; }",
    ]
    assert [("Barrier" in code) for code in mutants] == [True, True, True, False]


def test_a_probe_notes_the_guards_that_are_met_at_their_bound():
    body = """if t < 64u && t < 5u { y[t] = x[t]; }
    for (var n = 0u; n < 3u; n += 2u) { y[i] = x[i]; }
    if false { workgroupBarrier(); }
    storageBarrier();"""
    with ExitStack() as owner:
        checker = Checker(open_device(), vector_problem(64), lambda name: [np.ones(64, np.float32)], None, owner)
        candidate = checker.prepare(probe(program_of(shader(body), 64)))
        candidate.runnable.submit()
        assert checker.read_scratch(candidate)[REACHED].tolist()[:5] == [0, 1, 0, 0, 1]
