"""`sizes` in both of its forms, and the tuning profile."""

from dataclasses import replace

import numpy as np
import pytest
from wgslbench.gpu.device import open_device
from wgslbench.gpu.executor import execute
from wgslbench.kernel import Capabilities, Profile
from wgslbench.kernel.points import default_program, plan_points

from tests.own_op import shader, tensor

WINDOWED = """let at = (sizes.grid_start_part + i / 64u) * 64u + i % 64u;
if at < sizes.length { y[at - sizes.word_offset_y] = 2.0 * x[at - sizes.word_offset_x]; }"""


def program_of(own, length, is_general, device=Capabilities()):  # noqa: B008
    case = own.case(inputs={"x": tensor(shape=[length])})
    return case.problem, default_program(case.kernel, replace(case.problem, is_general=is_general), device)


@pytest.mark.parametrize("is_general", [False, True])
@pytest.mark.parametrize("limit", [2**20, 2048])
def test_one_source_serves_both_forms_also_in_windows(own, is_general, limit):
    own.write("k.wgsl", shader(WINDOWED, size="64"))
    keywords = 'sizes={"length": problem.inputs["x"].size}, reach=dict.fromkeys("xy", Reach({"part": 64}, 64))'
    own.dispatch(keywords, launch='{"part": ceil_div(problem.inputs["x"].size, 64)}')
    codes = set()
    for length in (1000, 1001):
        problem, program = program_of(own, length, is_general, Capabilities(max_binding_bytes=limit))
        x = np.arange(length, dtype="float32")
        np.testing.assert_array_equal(execute(open_device(), program, problem, {"x": x})["y"], 2 * x)
        codes |= {step.shader.code for step in program.steps}
    assert (len(codes) == 1) == is_general


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("{}", "k.wgsl:6: sizes: unknown size 'length'"),
        ('{"lenght": 4}', "k.wgsl:6: sizes: unknown size 'length'; did you mean 'lenght'?"),
        ('{"length": -1}', "sizes: length: -1 does not fit in u32"),
        ('{"length": 4.5}', "sizes: length: 4.5 does not fit in u32"),
        ('{"length": 4, "word_offset_x": 0}', "the harness gives word_offset_x itself"),
    ],
)
def test_a_bad_size_is_named(own, sizes, message):
    own.write("k.wgsl", shader("if i < sizes.length { y[i] = 2.0 * x[i]; }"))
    own.dispatch(f"sizes={sizes}")
    assert message in own.error()


@pytest.mark.parametrize(("local", "module"), [("let sizes = vec2(2.0);", ""), ("", "const sizes = vec2(2.0);")])
def test_a_shader_may_have_sizes_of_its_own(own, local, module):
    own.write("k.wgsl", shader(local + "y[i] = sizes.x * x[i];", module))
    assert own.faults() == []


@pytest.mark.parametrize(
    ("wanted", "points"),
    [
        (Profile(), [("a", 132), ("b", 132)]),
        (Profile(adapter="NVIDIA H200"), [("a", 132)]),
        (Profile(adapter="Apple M4"), [("a", 10)]),
        (Profile("m4", "NVIDIA H200"), [("a", 10), ("b", 10)]),
    ],
)
def test_a_profile_prunes_only_on_the_device_that_it_was_measured_for(own, wanted, points):
    own.write("../profiles/default/device.toml", 'adapters = ["H200"]\ncores = 132')
    own.write("../profiles/default/own.toml", "waves = 1")
    own.write("../profiles/m4/device.toml", '\ufeffadapters = ["apple m4"]\r\ncores = 10')
    own.write(
        "plan.py",
        """
        def plan(problem, device, point):
            return Plan([Dispatch("k.wgsl", workgroups=device.profile.cores * device.profile.waves)])

        ROUTES = [Route("a", plan), Route("b", plan, promising=lambda problem, device: False)]
        """,
    )
    case = own.case()
    planned = plan_points(case.kernel, case.problem, Capabilities(profile=wanted), case.space)
    assert [(point.values["ROUTE"], point.program.steps[0].workgroups[0]) for point in planned] == points


def test_a_software_adapter_runs_a_route_that_may_be_spared_at_its_defaults_only(own):
    own.write(
        "plan.py",
        """
        def plan(problem, device, point):
            return Plan([Dispatch("k.wgsl", workgroups=point.choose("N", 1))])

        TUNABLES = {"N": (1, 2)}
        ROUTES = [Route(name, plan, promising=lambda problem, device: True) for name in "ab"] + [Route("c", plan)]
        """,
    )
    case = own.case()
    planned = plan_points(case.kernel, case.problem, Capabilities(profile=Profile(is_software=True)), case.space)
    assert [tuple(point.values.values()) for point in planned] == [("a", 1), ("a", 2), ("b", 1), ("c", 1), ("c", 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cors = 10", "mine/device.toml: unknown figure 'cors'; did you mean 'cores'?"),
        ('cores = "10"', "mine/device.toml: cores: '10' is not of the same type as the default, 132"),
        ("cores: 10", "mine/device.toml: Expected '='"),
        ('adapters = "M4"', "mine/device.toml: adapters must be a list of names"),
    ],
)
def test_a_bad_profile_is_named(own, text, message):
    own.write("../profiles/default/device.toml", "cores = 132")
    own.write("../profiles/mine/device.toml", text)
    (point,) = own.points(Capabilities(profile=Profile("mine")))
    assert message in point.message
