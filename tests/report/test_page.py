"""The report in Chromium, from given measurements."""

import json

import numpy as np
import pytest
from wgslbench.kernel import compare
from wgslbench.report.gate import Verdicts
from wgslbench.stages.gate import Comparison

from tests.report.builds import Builds, peer, point

HOSTILE = '</script><img src=x onerror=alert(1)> ../../\'; "a+b&c" 100% #{x} $(é)'
LONG = "softmax-f16-attention-scores-batch8-heads32-2048x2048"
NAMES = ".summary .name"
TAIL = compare("y", np.tile(np.arange(8) > 5, (3, 1)), np.zeros((3, 8), bool)).mismatches[0]
CHECKS = json.dumps([{"sizes": '{"n": 1}', "bytes": 4, "time_us": 2, "copy_us": 1}])
ROWS = [
    *(point("tuned", time_us, size=size) for time_us, size in ((10, 128), (100, 1024), (9.5, 256), (10, 32), (20, 64))),
    point("half-broken", 10),
    point("half-broken", route="split", status="wrong", message=str(TAIL), picture=TAIL.picture(), max_error=np.inf),
    point(LONG, 40, dispatch_us=[39.5]),
    point(HOSTILE, 8, op="<b>Op", flops=1e6, peak_gflops=1000),
    point("ranged", 6, op="TopK", bucket="n=1..16", sizes='{"n": 16}', checks=CHECKS),
    point("ranged", 9, op="TopK", bucket="n=17..99", sizes='{"n": 99}'),
    peer("tuned", 30),
    peer("tuned", None, "ort_webgpu", status="wrong", message="y[0] is 1"),
    peer(LONG, 10),
    peer(LONG, 20, "ort_webgpu"),
    peer(HOSTILE, 4, op="<b>Op"),
]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    return Builds(tmp_path_factory.mktemp("sample")).build(*ROWS)


def row_of(page, name):
    (text,) = (text for text in page.texts(".summary") if name in text)
    return text


def test_losses_to_peers_are_marked_and_sort_across_ops(page, sample):
    page.open(sample).click("#cases th", "Speed-up")
    assert page.texts(NAMES)[:3] == [LONG, HOSTILE, "tuned"]
    assert [text[:10] for text in page.texts("[data-label=Speed-up].bad")] == ["loses 0.25", "loses 0.50"]
    assert "In 2 of 3 cases" in page.text("#peers") and len(page.texts("#peers a")) == 2
    page.click("#cases th", "Speed-up")
    assert page.texts(NAMES)[:3] == ["tuned", HOSTILE, LONG]
    page.filter("loses")
    assert page.texts(NAMES) == [HOSTILE, LONG]


def test_the_address_of_an_open_row_survives_a_rebuild(page, builds):
    page.open(builds.build(*ROWS)).click(NAMES, HOSTILE)
    fragment = page.value("location.hash")
    page.open(builds.build(*(point(f"new-{number}", 5) for number in range(60)), *ROWS[::-1]), fragment)
    assert page.texts("[aria-expanded=true] .name") == [HOSTILE]
    header, row = (page.value(f"one('{part}').getBoundingClientRect().toJSON()") for part in ("#cases thead", ":focus"))
    assert header["top"] == 0 and header["bottom"] - 1 <= row["top"] < 700
    page.value("location.hash = 'Softmax/gone'")
    assert page.text("#lost") == "This report has no case Softmax/gone."


def test_a_link_opens_a_row_that_was_closed_or_filtered_out(page, sample):
    page.open(sample, "#Softmax/half-broken")
    for hide in (lambda: page.click(NAMES, "half-broken"), lambda: page.filter("tuned")):
        hide()
        assert not page.texts(".detail")
        page.click("#verdict a")
        assert len(page.texts(".detail")) == 1 and page.value("location.hash") == "#Softmax/half-broken"


def test_a_failing_row_names_its_route_and_pictures_the_fault(page, sample):
    page.open(sample, "#Softmax/half-broken")
    assert "wrong split" in row_of(page, "half-broken") and "whole" not in row_of(page, "half-broken")
    assert page.value("all('.cells i').map((cell) => cell.className)") == (["right"] * 6 + ["all-wrong"] * 2) * 3
    assert page.value("new Set(all('.cells i').map((cell) => cell.offsetTop)).size") == 3
    assert "wgslbench debug Softmax half-broken" in page.text(".detail")


def test_points_are_sorted_by_time_with_equal_plans_as_one(page, sample):
    page.open(sample, "#Softmax/tuned")
    assert page.texts(".plans td:nth-child(3)") == ["9.50", "10.0", "20.0", "100"]
    assert [text[:4] for text in page.texts(".plans td:nth-child(4)")] == ["0.95", "1.00", "2.00", "10.0"]
    assert page.texts(".plans td.note") == ["not the winner*", "winner", "default", ""]
    assert "and 1 more" in page.texts(".plans tbody tr")[1] and "* The winner was picked" in page.text(".detail")


def test_wgsl_has_line_numbers_and_names_its_includes(page, sample):
    page.open(sample, f"#Softmax/{LONG}").click(".dispatch summary")
    assert page.text(".dispatch summary").endswith("39.5 µs")
    assert page.texts(".listing .file") == ["kernels/common/grid.wgsl", "kernels/softmax/softmax.wgsl"]
    assert page.value("all('.line').map((line) => getComputedStyle(line, '::before').content)") == [
        '"7"',
        '"41"',
        '"43"',
    ]
    assert page.texts(".line")[-1] == "} // </script>"


@pytest.mark.parametrize("width", [1280, 1024, 700, 360])
def test_all_is_readable_in_a_narrow_window(page, sample, width):
    page.open(sample, "#TopK/ranged [n=1..16]", width)
    for name in ("half-broken", "tuned"):
        page.click(NAMES, name)
    assert page.value("document.documentElement.scrollWidth") <= width
    assert page.value("Math.max(...all('td, th, li').map((cell) => cell.getBoundingClientRect().right))") <= width
    assert page.value(f"one('{NAMES}', '{LONG}').offsetHeight") < 60
    plots = page.value("all('.nsewdrag').map((area) => area.getBoundingClientRect().width)")
    assert len(plots) == 3 and min(plots) > 130 and plots[0] > 230


def test_follows_a_dark_system(page, sample):
    def brightness(scheme):
        page.open(sample, scheme=scheme)
        colours = "[getComputedStyle(document.body).backgroundColor, getComputedStyle(one('.gtitle')).fill]"
        return page.value(f"{colours}.map((colour) => colour.match(/\\d+/)[0] > 128)")

    assert (brightness("light"), brightness("dark")) == ([True, False], [False, True])


def test_keys_and_filters(page, sample):
    page.open(sample).value("one('.summary').focus()")
    for key, opened in ((" ", 1), ("Enter", 0)):
        page.press(key)
        assert len(page.texts(".detail")) == opened
    page.filter("WRONG")
    assert page.texts(NAMES) == ["half-broken"]
    page.filter("nonesuch")
    assert (page.texts(NAMES), page.text("#matches")) == ([], "No case matches this filter.")


def test_users_text_stays_text_and_each_op_has_its_charts(page, sample):
    page.open(sample).click(NAMES, HOSTILE)
    page.click("#charts label", "<b>Op")
    assert page.value("all('.gtitle').map((title) => title.textContent)") == ["Bandwidth against size", "Roofline"]
    assert page.value("[document.images.length, all('b').some((each) => each.textContent.includes('Op'))]") == [
        0,
        False,
    ]
    page.click(NAMES, "ranged")
    traces = page.value("one('.sizes').data.map(({ name, x, y }) => [name, x, y])")
    assert traces[1:] == [["n=1..16", [1, 16], [2, 6]], ["n=17..99", [99], [9]]]


def test_a_failed_or_an_idle_build_hides_no_slowdown(page, builds):
    builds.build(point("a", 10), point("b", 10))
    typo = {"status": "error", "message": "a typo", "plan": None}
    page.open(builds.build(point("a", **typo), point("b", **typo)))
    assert "2 broke" in page.text("#changes") and page.texts("#changes a") == ["Softmax a", "Softmax b"]
    for time_us, is_told in ((90, True), (90, False), (90.5, True)):
        page.open(builds.build(point("a", time_us, plan="slow"), point("b", 10)))
        assert "fixed, slower +80" in row_of(page, "Softmax a") and row_of(page, "Softmax b").endswith("fixed")
        assert "1 slower, 2 fixed" in page.text("#changes") or time_us == 90.5
        assert ("fixed, slower: Softmax a: 10.0 -> 90" in builds.summary) == is_told
    page.open(builds.build(point("a", 90.5, plan="slow"), point("b", 5)))
    assert page.texts("#changes li") == ["Softmax b faster -50%", "Softmax a still slower +805%"]


def test_says_when_nothing_was_timed_or_passed(page, builds):
    builds.build(point("a"))
    page.open(builds.build(point("a", status="unsupported", message="too large", plan=None), dawn_absence="no Node"))
    assert page.texts(".headline") == ["Nothing passed", "No times to compare", "Nothing was timed"]
    assert "no Node" in page.text("#unchecked")


# Each case's time on an NVIDIA H200 with two versions of its kernels.
RECORDED = {
    "topk-16384x16-k8": (6.575, 5.931, "faster"),
    "topk-4099-k17": (3.700, 3.455, "faster"),
    "argmax-4096x4096": (8.014, 7.636, ""),
    "transpose-1813x384": (3.402, 3.573, ""),
    "topk-8x1024x32-k16": (4.295, 4.526, ""),
    "topk-1x50257-k50": (7.012, 7.512, "slower"),
    "argmax-1x50257": (4.281, 4.641, "slower"),
}


def test_a_real_gpus_threshold_is_6_percent(page, builds):
    for side in (0, 1):
        builds.build(*(point(name, times[side]) for name, (*times, _) in RECORDED.items()))
    page.open(builds.path)
    changes = dict(zip(page.texts(NAMES), page.texts("[data-label=Change]"), strict=True))
    assert {name: text.partition(" ")[0] for name, text in changes.items()} == {
        name: kind for name, (*_, kind) in RECORDED.items()
    }


def test_the_gates_verdicts_are_on_the_first_screen(page, builds):
    comparisons = [Comparison("Softmax", "a", "slower", 10, 12), Comparison("Softmax", HOSTILE, "removed")]
    path = builds.build(point("a", 12), peer("a", 3), against_baseline=Verdicts("main", "0123456789", comparisons))
    page.open(path)
    assert page.texts("#gate li") == ["Softmax a slower +20%", f"Softmax {HOSTILE} removed"]
    assert page.value("one('.answers').getBoundingClientRect().bottom") < 600
    assert "slower +20%" in row_of(page, "Softmax a")


def test_a_models_suite_is_weighed_by_occurrence(page, builds):
    often, once = point("often", 10, occurrences=3), point("once", 20, op="TopK", occurrences=1)
    page.open(builds.build(once | {"suite": "bert"}, often | {"suite": "bert"}, point("other", 1000)))
    assert page.texts(".model li") == [
        *("Softmax 60.0%", "TopK 40.0%", "Softmax often 3 times, 60.0%", "TopK once 1 time, 40.0%")
    ]
    assert "50.0 µs" in page.text(".model") and f"{(4**3 * 8) ** 0.25:.2f}" in page.text(".model")


def test_2000_cases_hold_each_shader_once_and_no_detail_until_opened(page, builds):
    path = builds.build(*(point(f"case-{n}", 5 + size, size=size) for n in range(2000) for size in (64, 128)))
    assert path.read_text().count("fn included") == 1
    page.open(path, "#Softmax/case-1999")
    assert page.value("[cases.tBodies.length, document.querySelectorAll('.detail').length]") == [2000, 1]
