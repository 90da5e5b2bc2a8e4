"""Given measurements, taken through the record, the timeline and the database into a report."""

import json

from wgslbench import report
from wgslbench.kernel import Capabilities
from wgslbench.kernel.program import Binding, Program, Shader, Step
from wgslbench.store import database, timeline
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import SCHEMA, now
from wgslbench.store.workspace import Workspace

GPU = DeviceInfo("NVIDIA H200", "Vulkan", "", "wgpu", "0.33.0", False, True, Capabilities())
ORIGINS = ("kernels/common/grid.wgsl:7", "kernels/softmax/softmax.wgsl:41", "kernels/softmax/softmax.wgsl:43")
SHADER = Shader("kernels/softmax/softmax.wgsl", "fn included() {}\nfn main() {\n} // </script>\n", ORIGINS, ())
PROGRAM = Program((Step(SHADER, (Binding(0, "x", 0, 4, False),), (8, 1, 1), label="rows"),), {})
BLANK = dict.fromkeys(SCHEMA.names) | {"device": GPU.label, "status": "pass", "suspect": False}


def point(name, time_us=None, route="whole", size=64, **columns):
    """The first of a case that has a time is its winner. Equal times stand for equal plans."""
    own = {"point": json.dumps({"ROUTE": route, "WORKGROUP_SIZE": size}), "route": route, "plan": f"{route}{time_us}"}
    figures = {"time_us": time_us, "cold_us": time_us and time_us + 2, "copy_us": time_us and 2.5, "bytes": 2**20}
    return BLANK | {"op": "Softmax", "case_name": name, "method": "timestamps"} | own | figures | columns


def peer(name, time_us, which="torch_eager", **columns):
    return point(name, time_us, peer=which, **columns)


class Builds:
    def __init__(self, root):
        self.root, self.path, self._measured_at = root, root / "reports" / "smoke.html", {}

    def build(self, *rows, **scope):
        """Gives the report's path. A row that an earlier build had is not measured again."""
        workspace, winners, moment = Workspace(self.root), {}, now()
        for row in (row for row in rows if row["time_us"] and not row["peer"]):
            winners.setdefault(_key(row), row["plan"])
        rows = [
            row
            | {"is_winner": row["plan"] == winners.get(_key(row)), "is_default": '": 64' in row["point"]}
            | {"measured_at": self._measured_at.setdefault(repr(row), moment)}
            for row in rows
        ]
        workspace.history.add(workspace.artifacts / "results", [row for row in rows if row["measured_at"] == moment])
        results = [row for row in rows if not row["peer"]]
        about = {"suite": "main", "file": "cases/softmax.json", "spec": '{"inputs": {}}'}
        cases = list({(row["op"], row["case_name"]): about | row for row in results}.values())
        tables = {"results": results, "peers": [row for row in rows if row["peer"]], "cases": cases}
        timeline.extend(workspace, results)
        database.build(workspace.database, workspace.history.table(), tables | {"devices": [GPU.row]})
        keys = list(dict.fromkeys(map(_key, results)))
        whole = report.Scope("smoke", {}, len(cases), keys, workspace.context.run, len(keys), **scope)
        self.summary, _ = report.write(self.path, workspace.database, whole, lambda key, plan: PROGRAM)
        return self.path


def _key(row):
    return row["device"], row["op"], row["case_name"], row["bucket"]
