"""Dawn against wgpu, and the exported module against WebGPU calls written by hand."""

import json
import queue
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from wgslbench.commands.figures import table
from wgslbench.dawn.install import find_dawn
from wgslbench.gpu.browser.chromium import Chromium, find_chromium

from benchmarks.workspace import Workspace

# One small case of each op. A plan of one dispatch leaves the library the least to hide behind.
LIBRARY_CASES = (
    "argmax-logits-f32-1x131072",
    "axis1_reduction_add",
    "softmax-f32-256x1024",
    "topk-axis1-f32-512x128-k8",
    "transpose-f32-1024x1024",
)
_IN_NODE = """
    const [dawn, folder] = process.argv.slice(1);
    const { readFileSync } = await import("node:fs");
    const { compare } = await import(`${folder}/library_call.mjs`);
    globalThis.gpu = (await import(`${dawn}/index.js`)).create(["backend=null"]);
    const rows = await compare(gpu, (path) => readFileSync(new URL(`${folder}/${path}`), "utf8"));
    process.stdout.write(JSON.stringify(rows), () => process.exit());
"""
_IN_A_PAGE = """<script type="module">
    import { compare } from "./library_call.mjs";
    const rows = await compare(navigator.gpu, async (path) => (await fetch(path)).text()).catch(String);
    fetch("/", { method: "POST", body: JSON.stringify(rows) });
</script>"""


def dawn_against_wgpu(folder: Path) -> str:
    return compare_runtimes(Workspace(folder), "all")


def compare_runtimes(workspace: Workspace, preset: str) -> str:
    """What the workspace has measured already is not measured again."""
    for runtime in ("wgpu", "dawn"):
        workspace.run(preset, "suite=main", f"runtime={runtime}")
    pairs = """
        WITH timed AS (FROM best JOIN devices USING (device) WHERE suite = 'main' AND status = 'pass'),
        pairs AS (
            SELECT op, case_name, dawn.time_us AS dawn_us, wgpu.time_us AS wgpu_us, dawn_us / wgpu_us AS ratio,
                dawn.copy_us / wgpu.copy_us AS copy_ratio, dawn.suspect OR wgpu.suspect AS suspect
            FROM timed dawn JOIN timed wgpu USING (op, case_name)
            WHERE dawn.runtime = 'dawn' AND wgpu.runtime = 'wgpu'
        )
    """
    means = workspace.rows(f"""{pairs}
        SELECT coalesce(op, 'All'), count(*), geomean(ratio), min(ratio), max(ratio), geomean(copy_ratio),
            count_if(suspect)
        FROM pairs GROUP BY ROLLUP (op) ORDER BY op NULLS LAST
    """)
    worst = workspace.rows(f"{pairs} SELECT op, case_name, wgpu_us, dawn_us, ratio FROM pairs ORDER BY 5 DESC LIMIT 5")
    devices = " against ".join(label for (label,) in workspace.rows("SELECT device FROM devices ORDER BY runtime"))
    return "\n\n".join(
        [
            f"{devices}, each tuned by itself.",
            table(["Op", "Cases", "Dawn / wgpu", "Least", "Most", "The copy's Dawn / wgpu", "Suspect"], means),
            table(["Op", "Case that loses most", "wgpu (us)", "Dawn (us)", "Dawn / wgpu"], worst),
        ]
    )


def library_call(folder: Path) -> str:
    workspace, out = Workspace(folder), folder.resolve() / "out"
    workspace.run("smoke", f"cases={','.join(LIBRARY_CASES)}", "without=subgroups,f16,limits")
    subprocess.run([sys.executable, "-m", "wgslbench", "export", out], cwd=folder, check=True)
    shutil.copy(Path(__file__).with_name("library_call.mjs"), out)
    hosts = {"Dawn in Node": _in_node(out)}
    if program := find_chromium():
        hosts["Chromium"] = _in_chromium(out, program)
    rows = [
        (host, op, dispatches, float(by_hand), float(by_library), by_library / by_hand)
        for host, plans in hosts.items()
        for op, dispatches, by_hand, by_library in plans
    ]
    return table(["Host", "Op", "Dispatches", "By hand (us)", "Library (us)", "Library / by hand"], rows)


def _in_node(out: Path) -> Any:
    dawn = find_dawn()
    command = [str(dawn.node), "--input-type=module", "--eval", _IN_NODE, dawn.package.as_uri(), out.as_uri()]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _in_chromium(out: Path, program: str) -> Any:
    (out / "index.html").write_text(_IN_A_PAGE)
    rows = json.loads(posted_by_page(out, program))
    return sys.exit(rows) if isinstance(rows, str) else rows


def posted_by_page(folder: Path, program: str) -> str:
    """Open the folder's index.html in a headless Chromium, and give the first thing that it posts."""
    posted: queue.SimpleQueue[str] = queue.SimpleQueue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self) -> None:
            posted.put(self.rfile.read(int(self.headers["Content-Length"])).decode())

        def log_message(self, *_: Any) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(folder))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        browser = Chromium(program, f"http://127.0.0.1:{server.server_port}/")
        try:
            return posted.get(timeout=300)
        finally:
            browser.stop()
            server.shutdown()
