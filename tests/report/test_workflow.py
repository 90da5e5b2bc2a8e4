"""The report in Chromium, after real runs."""

import re
import subprocess

from tests.support import NOTHING, ROOT

TWICE = "kernels/double/twice.wgsl"
SLOWLY = """var sum = 0.0;
    for (var i = 0u; i < 30000u; i++) { sum = sin(sum + value); }
    return 2.0 * value + f32(sum > 2.0);"""
FAKE_PEER = """
from wgslbench.peers.trial import judge, timed, traced

@traced
def time(case, device):
    inputs = case.read_inputs()
    time_us = 1e-3 if inputs["x"].size > 6 else 1e6
    return timed(judge(case, inputs, {"y": 2 * inputs["x"]}), lambda: (time_us, False), device, "made up")
"""
ITS_ENTRY = """from wgslbench.catalog import PEERS, Peer
PEERS["torch_eager"] = Peer("Fake", "torch", ("numpy",), "fake_peer:time")
"""


def git(project, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=project.root, check=True, capture_output=True, text=True).stdout.strip()


def regressions(project):
    query = re.search(r"Regressions.*?```sql(.*?)```", (ROOT / "docs/database.md").read_text(), re.DOTALL)[1]
    return {name for _, _, name, ratio in project.sql(query) if ratio > 5}


def test_the_history_of_a_case_has_each_edit_and_its_undo(page, project):
    report, original = project.root / "reports/smoke.html", project.read(TWICE)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(project, *arguments)
    commit = git(project, "rev-parse", "--short=8", "HEAD")

    project.edit("kernels/double/double.wgsl", "index < COUNT", "index < COUNT - 2")
    assert "y[98] was never written" in project.run(expect=1).output
    page.open(report, "#Double/seeded")
    assert page.value("all('.cells i').map((cell) => cell.className)") == ["right"] * 49 + ["never-written"]

    git(project, "checkout", "kernels")
    project.edit(TWICE, "return 2.0 * value;", SLOWLY)
    assert "fixed, slower: Double seeded" in project.run().output
    assert "seeded" in regressions(project)
    assert project.run(preset="all").work == NOTHING
    assert "Double seeded fixed, slower" in page.open(report.with_stem("all")).text("#changes")

    project.write(TWICE, original)
    assert project.run().work == NOTHING
    assert not regressions(project)
    page.open(report, "#Double/seeded").click(".dispatch summary")
    assert page.texts(".timeline td:nth-child(2)") == [commit, f"{commit} + edits", f"{commit} + edits", ""]
    assert page.texts(".timeline .status") == ["pass", "pass", "wrong", "pass"]
    undone, slow, _, first = page.texts(".timeline td.number")
    assert undone == first != slow
    assert all(re.fullmatch(r"20\d\d-\d\d-\d\d [\d:]{8}", date) for date in page.texts(".timeline td:first-child"))
    assert TWICE in page.texts(".listing .file")
    assert page.value("one('.line', 'fn twice').dataset.number") == "2"


def test_a_rebuild_keeps_the_peers_times(page, project, monkeypatch):
    project.write("fake/fake_peer.py", FAKE_PEER)
    project.write("Snakefile", ITS_ENTRY + project.read("Snakefile"))
    monkeypatch.setenv("PYTHONPATH", str(project.root / "fake"), prepend=":")
    project.run("ops=double", "peers=torch_eager")
    theirs = project.sql("FROM peers")
    project.edit(TWICE, "2.0 * value", "value + value")
    assert project.run("ops=double", "peers=torch_eager").measured == {"seeded", "stored"}
    assert project.sql("FROM peers") == theirs and len(theirs) == 2
    page.open(project.root / "reports/smoke.html", "#Double/stored")
    assert page.texts("#peers a") == ["Double seeded"]
    assert page.text(".peers tbody") == "Fake pass 1,000,000"
