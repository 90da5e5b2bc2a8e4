"""The report in a real browser, and the summary."""

import html
import json
import os
import re
import subprocess

from wgslbench.store.files import read_note, write_note

from tests.support import floats, require

HOSTILE = "</script><img src=x onerror=alert(1)> ../../'; DROP TABLE results; {x} $(é)"
PROBE = """
<script>
addEventListener("load", () => {
  const section = document.querySelector('[data-op="Double"]'), table = section.querySelector(".cases");
  const visible = () => [...table.tBodies].filter((b) => !b.hidden).map((b) => b.rows[0].cells[0].textContent);
  const seen = { errors, images: document.images.length, charts: document.querySelectorAll(".js-plotly-plot").length };
  seen.fetched = performance.getEntriesByType("resource").map((entry) => entry.name);
  seen.answersEnd = document.querySelector(".answers").getBoundingClientRect().bottom;
  table.tHead.rows[0].cells[3].click();
  seen.ascending = visible();
  table.tHead.rows[0].cells[3].click();
  seen.descending = visible();
  Object.assign(section.querySelector("input"), { value: "STORED pass" }).dispatchEvent(new Event("input"));
  seen.filtered = visible();
  const body = [...table.tBodies].find((body) => !body.hidden);
  seen.closed = body.innerText;
  body.rows[0].click();
  body.querySelector("details").open = true;
  seen.opened = body.innerText;
  document.documentElement.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(seen);
});
</script>
"""


def browse(project):
    chromium = require("chromium")
    catcher = (
        '<head><script>const errors = []; addEventListener("error", (event) => errors.push(event.message));</script>'
    )
    project.write("probe.html", project.read("reports/smoke.html").replace("<head>", catcher, 1) + PROBE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
    ]
    flags += [
        "--window-size=1280,800",
        f"--user-data-dir={project.root / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]
    page = subprocess.run(
        [chromium, *flags, "--dump-dom", (project.root / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=120,
    )
    return json.loads(html.unescape(re.search("<pre>(.*)</pre>", page.stdout)[1]))


def test_works_offline_with_any_case_name(project):
    document = json.loads(project.read("cases/double.json"))
    document["cases"].append({"name": HOSTILE, "preset": "smoke", "inputs": {"x": floats(5000)}})
    project.write("cases/double.json", json.dumps(document))
    project.run()
    assert project.statuses()[HOSTILE] == "pass"
    seen = browse(project)
    assert (seen["errors"], seen["fetched"], seen["images"], seen["charts"]) == ([], [], 0, 4)
    assert seen["answersEnd"] < 600
    assert seen["ascending"] == seen["descending"][::-1] == ["stored", "seeded", HOSTILE]
    assert seen["filtered"] == ["stored"]
    for words in ("x.npy", "elementwise", "1 × 1 × 1 workgroups", "fn twice(value: f32)"):  # noqa: RUF001
        assert words in seen["opened"]
    assert "fn twice" not in seen["closed"]


def test_changes_are_against_what_the_last_report_showed(project):
    shown = read_note(project.root / "artifacts/shown.json")
    for key, entry in shown.items():
        entry["now"]["time_us"] *= 1000 if "seeded" in key else 1
    write_note(project.root / "artifacts/shown.json", shown)
    summary = project.run(preset="all").output.partition("3 cases: ")[2]
    assert re.findall(r"(faster|slower): (\w+ \w+)", summary) == [("faster", "Double seeded")]
    assert "1 faster" in project.read("reports/all.html")
    assert "software" in summary
    assert len(summary.splitlines()) < 10
