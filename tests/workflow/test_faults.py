"""Faults, each with the real thing."""

import html
import os
import signal
import time

import duckdb
import psutil
import pytest

from tests.support import NOTHING, floats

DOUBLES = {"seeded", "stored"}
HANG = """
    var state = bitcast<u32>(value) | 1u;
    while COUNT == 6u && state != 0u {
        state = (state ^ (state >> 7u)) * 2654435761u;
        y[state % 6u] = value;
    }
    return 2.0 * value;
"""


def workers(project):
    return [process for process in psutil.process_iter(["cmdline", "cwd"]) if process.info["cwd"] == str(project.root)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_wrong_shader_fails_on_a_cached_run_too(project):
    project.edit("kernels/double/twice.wgsl", "2.0", "3.0")
    assert "wrong: Double stored: y[1] is 3.0, expected 2.0 (5 of 6 wrong)" in project.run(expect=1).output
    assert project.sql("SELECT status, failed_points, time_us FROM best WHERE case_name = 'stored'") == [
        ("wrong", 1, None)
    ]
    assert "2 of 3 cases fail" in project.read("reports/smoke.html")
    assert project.run(expect=1).work == NOTHING
    assert project.run("ops=topk").work == NOTHING


def test_a_compile_error_names_the_source_line_wherever_it_moves(project):
    project.edit("kernels/double/twice.wgsl", "2.0 * value", "2.0 * valeu")
    assert "kernels/double/twice.wgsl:3: " in project.run(expect=1).output
    project.edit("kernels/double/twice.wgsl", "// Doubles.", "// Doubles,\n// or\n// tries to.")
    run = project.run(expect=1)
    assert run.work == NOTHING
    assert "kernels/double/twice.wgsl:5: " in run.output


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("twice.wgsl", "2.0", "{{ missing }}", "kernels/double/twice.wgsl:3: UndefinedError: 'missing' is undefined"),
        ("twice.wgsl", "// Doubles.", "\n# if", "kernels/double/twice.wgsl:2: TemplateSyntaxError"),
        ("plan.py", "ceil_div(count, threads)", "count // 0", "kernels/double/plan.py:9: ZeroDivisionError"),
        ("plan.py", "def plan(", "def plan((", "kernels/double/plan.py:6: SyntaxError"),
        ("reference.py", '"x"', '"z"', "kernels/double/reference.py:2: KeyError"),
        ("check.py", 'actual["y"]', 'actual["z"]', "kernels/double/check.py:6: KeyError"),
    ],
)
def test_broken_kernel_code_fails_only_its_cases(project, file, old, new, words):
    project.edit(f"kernels/double/{file}", old, new)
    assert words in project.run(expect=1).output
    assert project.statuses() == {"seeded": "error", "stored": "error", "top": "pass"}


@pytest.mark.parametrize(
    ("file", "fault", "status", "words"),
    [
        ("reference.py", "raise SystemExit(0)", "error", "SystemExit"),
        ("reference.py", "while True: pass", "timeout", "not finished after 4 s"),
        ("reference.py", "__import__('os')._exit(3)", "error", "the worker process exited with status 3"),
        ("reference.py", "bytearray(2**60)", "error", "MemoryError"),
        ("plan.py", "__import__('ctypes').string_at(0)", "error", "the worker process died of SIGSEGV"),
        ("plan.py", "__import__('time').sleep(600)", "timeout", "not finished after 4 s"),
        ("check.py", "raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
        ("check.py", "__import__('re').match('(a*)*b', 'a' * 99)", "timeout", "not finished after 4 s"),
    ],
)
def test_python_that_never_returns_costs_its_own_case_a_row_with_its_line(project, file, fault, status, words):
    lines = project.read(f"kernels/double/{file}").splitlines()
    at = next(number for number, line in enumerate(lines, 1) if line.startswith("def "))
    lines[at:at] = ['    if problem.inputs["x"].size == 6:', f"        {fault}"]
    project.write(f"kernels/double/{file}", "\n".join(lines))
    project.run("timeout=4", expect=1)
    assert project.statuses() == {"seeded": "pass", "stored": status, "top": "pass"}
    assert f"kernels/double/{file}:{at + 2}: {words}" in html.unescape(project.read("reports/smoke.html"))


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("kernels/double/__init__.py", "def ("),
        ("kernels/double/plan.py", "while True: pass"),
        ("cases/double.json", "{"),
    ],
)
def test_a_broken_op_that_is_not_selected_disturbs_nothing(project, file, text):
    project.write(file, text)
    assert project.run("ops=topk").work == NOTHING
    assert project.statuses() == {"top": "pass"}
    assert "Nothing to be done" in project.run("ops=topk").output
    assert file in project.run("timeout=4", expect=1).output


def test_what_a_reference_prints_is_shown(project):
    project.edit("kernels/double/reference.py", "    return", "    print('size', inputs['x'].size)\n    return")
    assert "size 100\n" in project.run().output


def test_a_hanging_point_leaves_the_cases_others_their_results(project):
    project.edit(
        "kernels/double/twice.wgsl", "return 2.0 * value;", HANG.replace("COUNT == 6u", "WORKGROUP_SIZE == 32u")
    )
    project.change_case("double", "stored", lambda case: case.update(tunableSpace={"WORKGROUP_SIZE": [32, 64]}))
    project.run("timeout=8", "cases=stored", expect=1)
    statuses = project.sql("SELECT point ->> 'WORKGROUP_SIZE', status FROM results WHERE case_name = 'stored'")
    assert dict(statuses) == {"32": "timeout", "64": "pass", "256": "pass"}
    [(message,)] = project.sql("SELECT message FROM results WHERE status = 'timeout'")
    assert "the loop at kernels/double/twice.wgsl:" in message


def test_an_endless_loop_times_out_and_is_tried_again(project):
    project.edit("kernels/double/twice.wgsl", "return 2.0 * value;", HANG)
    project.run("cases=seeded")
    assert "not finished after 3 s" in project.run("timeout=3", expect=1).output
    assert project.statuses() == {"seeded": "pass", "stored": "timeout", "top": "pass"}
    assert project.run("timeout=1", expect=1).measured == {"stored"}
    assert not workers(project)


def test_cases_that_are_measured_side_by_side_keep_their_faults_to_themselves(project):
    project.edit("kernels/double/twice.wgsl", "return 2.0 * value;", HANG)
    crash = "    if actual['y'].size == 9:\n        __import__('os').abort()\n    return"
    project.edit("kernels/double/check.py", "    return", crash)
    cases = [{"name": str(size), "inputs": {"x": floats(size)}} for size in range(3, 11)]
    project.set_cases("double", cases, tunableSpace={"WORKGROUP_SIZE": [256]})
    project.run("timeout=10", expect=1)
    faults = {name: status for name, status in project.statuses().items() if status != "pass"}
    assert faults == {"6": "timeout", "9": "error"}
    assert not workers(project)


@pytest.mark.parametrize(
    ("sabotage", "words"),
    [
        ("__import__('os').abort()", "died of SIGABRT"),
        (
            "__import__('wgslbench.gpu.device').gpu.device.open_device('', frozenset()).backend.close()",
            "error: Double stored",
        ),
    ],
    ids=["abort", "lost device"],
)
def test_a_crash_fails_one_case_and_is_tried_again(project, sabotage, words):
    project.edit(
        "kernels/double/check.py", "    return", f'    if actual["y"].size == 6:\n        {sabotage}\n    return'
    )
    assert words in project.run("remeasure=1", expect=1).output
    assert project.statuses() == {"seeded": "pass", "stored": "error", "top": "pass"}
    assert project.run(expect=1).measured == {"stored"}


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill -9"])
def test_an_interrupted_run_resumes_and_leaves_no_worker(project, ending):
    # The second case stays in its check. It asks `posix`, which is not watched, so that disarming it changes no key.
    stall = """
    import posix, time
    if actual["y"].size == 6 and posix.access("armed", 0):
        open("stalled", "w").close()
        time.sleep(600)
    return"""
    project.edit("kernels/double/check.py", "\n    return", stall)
    project.write("armed", "")
    process = project.start()
    wait_until((project.root / "stalled").exists)
    os.killpg(process.pid, ending)
    process.communicate(timeout=60)
    assert process.returncode != 0
    wait_until(lambda: not workers(project))

    (project.root / "armed").unlink()
    assert project.run().measured == {"stored"}
    assert project.sql("SELECT DISTINCT status FROM history") == [("pass",)]


def test_a_second_run_waits_and_repeats_nothing(project):
    project.edit("kernels/double/twice.wgsl", "2.0 * value", "value + value")
    first, second = project.start(), project.start()
    outputs = [process.communicate(timeout=120)[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0)
    assert sorted("ran 2" in output for output in outputs) == [False, True]
    assert project.sql("SELECT count(*) FROM history WHERE case_name = 'seeded'") == [(2,)]


def test_an_open_database_blocks_nothing(project):
    with duckdb.connect(project.root / "artifacts/results.duckdb") as reader:
        assert project.run("remeasure=1", "cases=top").measured == {"top"}
        assert reader.execute("SELECT count(*) FROM best").fetchall() == [(3,)]
    assert project.sql("SELECT count(DISTINCT measured_at) FROM history WHERE case_name = 'top'") == [(2,)]


def test_bad_cases_get_one_message(project):
    indices = {"shape": [2], "dtype": "int32", "values": [1, 7]}
    project.set_cases(
        "scatter_elements", [{"name": "far", "inputs": {"data": floats(4), "indices": indices, "updates": floats(2)}}]
    )
    message = "cases/scatter_elements.json: case 'far': inputs.indices: index 7 at [1] is out of range for an axis of 4"
    assert project.run(expect=1).output.count(message) == 1
    project.edit("cases/topk.json", "float32", "float3")
    assert "unknown dtype 'float3'" in project.run(expect=1).output.splitlines()[-1]


@pytest.mark.parametrize(
    ("config", "preset", "words"),
    [
        ((), "smok", "unknown preset 'smok'; did you mean 'smoke'"),
        (("op=topk",), "smoke", "unknown setting 'op'; did you mean 'ops'"),
        (("cases=absent*",), "smoke", "no case of the preset 'smoke' matches cases=absent*"),
        (("adapter=abacus",), "smoke", "no adapter matches 'abacus'"),
    ],
)
def test_a_bad_command_gets_one_message(project, config, preset, words):
    assert words in project.run(*config, preset=preset, expect=1).output


def test_a_case_beyond_the_device_is_unsupported_and_spends_nothing(project):
    project.change_case("double", "seeded", lambda case: case["inputs"].update(x=floats(2**30 + 2**29)))
    assert project.run().work == (set(), set(), {"seeded"})
    ((status, message),) = project.sql("SELECT status, message FROM best WHERE case_name = 'seeded'")
    assert (status, "maxBufferSize" in message) == ("unsupported", True)
    assert "nothing passed" in project.run("cases=seeded", expect=1).output
    assert "Nothing passed" in project.read("reports/smoke.html")


def test_chromes_compiler_is_asked_later_if_it_is_absent_and_nothing_is_timed_again(project, monkeypatch):
    project.edit(
        "kernels/double/double.wgsl", "    if index < COUNT {", "    if index < COUNT {\n        workgroupBarrier();"
    )
    project.edit("kernels/topk/rounds.wgsl", "fn main(", "fn entry(")
    with monkeypatch.context() as without_dawn:
        without_dawn.setenv("WGSLBENCH_DAWN", "/nonexistent")
        assert "Not checked with Chrome's compiler" in project.run().output
        assert 'id="unchecked"' in project.read("reports/smoke.html")
    times = project.sql("SELECT measured_at FROM history WHERE time_us IS NOT NULL")
    output = project.run(expect=1).output
    assert "kernels/double/double.wgsl:12: Chrome's compiler (Dawn) refuses it" in output
    assert "Not checked" not in output
    assert project.statuses() == {"seeded": "error", "stored": "error", "top": "pass"}
    assert project.sql("SELECT measured_at FROM history WHERE time_us IS NOT NULL") == times
