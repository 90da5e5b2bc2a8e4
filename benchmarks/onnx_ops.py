"""How many of ONNX's ops `Op.from_onnx` serves, by ONNX's own node cases."""

from collections import defaultdict
from pathlib import Path

from wgslbench.errors import InvalidProblem
from wgslbench.kernel import Op


def node_cases_met(folder: Path) -> str:
    import onnx
    from wgslbench.kernel.onnx_ops.signature import op_names, refusal
    from wgslbench.onnx_cases.node_cases import attempt, node_cases

    ops: dict[str, list[str]] = defaultdict(list)
    met, count = "Contract and reference meet every node case", 0
    for name in op_names():
        cases = [] if refusal(name) else node_cases().get(name, [])
        try:
            for case in cases:
                attempt(Op.from_onnx(name), case)
        except InvalidProblem as error:
            ops[f"Fails {case.name}: {error}"].append(name)
            continue
        ops[met if cases else "Refused" if refusal(name) else "No node case of our types"].append(name)
        count += len(cases)
    rows = [f"| {met} ({count:,} in all) | {len(ops.pop(met))} |"]
    rows.append(f"| [Refused](onnx.md#ops-that-are-not-served) | {len(ops.pop('Refused'))} |")
    rows += [f"| {outcome}: {', '.join(names)} | {len(names)} |" for outcome, names in ops.items()]
    return "\n".join([f"| Of the {len(op_names())} ops in onnx {onnx.__version__} | Ops |", "|---|---|", *rows])
