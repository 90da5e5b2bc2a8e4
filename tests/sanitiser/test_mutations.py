"""The benchmark's mutants are those that its tables claim."""

from benchmarks.mutations import mutate, mutations
from tests.shaders import program_of, shader

BODY = """if i >= 100u { return; }
var n = 0; if t < 3u { n = 1; }
if t < 8u && i <= 9u { y[i] = x[i]; }
storageBarrier();"""


def test_each_guard_and_barrier_gives_one_mutant():
    program = program_of(shader(BODY), 128)
    lines = set(program.steps[0].shader.code.split("\n"))
    mutants = [mutate(program, mutation).steps[0].shader.code for mutation in sorted(mutations(program))]
    assert [line.strip() for code in mutants for line in code.split("\n") if line not in lines] == [
        "if i > 100u { return; }",
        "if t <= 8u && i <= 9u { y[i] = x[i]; }",
        "if t < 8u && i <= 1 + 9u { y[i] = x[i]; }",
    ]
    assert [("Barrier" in code) for code in mutants] == [True, True, True, False]
