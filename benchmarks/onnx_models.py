"""Import public models, run their cases, and compare each node's shapes with those that ONNX Runtime sees.

It downloads them, and needs `pip install onnxruntime huggingface_hub torch 'transformers==4.46.*'`.
"""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workspace import Workspace

Shapes = list[tuple[int, ...]]
DECODER_LAYERS = 6


def _download(repository: str, file: str) -> Callable[[Path], Path]:
    def fetch(folder: Path) -> Path:
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(repository, file, local_dir=folder))

    return fetch


def _export_decoder(folder: Path) -> Path:
    """distilgpt2 with its cache, and top-50 and greedy sampling after it."""
    import torch
    import transformers

    def forward(self: Any, ids: Any, *past: Any) -> Any:
        logits = self.decoder(ids, past_key_values=tuple(zip(past[::2], past[1::2], strict=True))).logits[:, -1]
        values, places = torch.topk(logits, 50)
        return torch.zeros_like(logits).scatter(1, places, values.softmax(-1)), logits.argmax(-1)

    sampler = type("Sampler", (torch.nn.Module,), {"forward": forward})()
    sampler.decoder = transformers.AutoModelForCausalLM.from_pretrained(
        "distilbert/distilgpt2", attn_implementation="eager"
    )
    cache = {f"past_{number}": torch.zeros(2, 12, 5, 64) for number in range(2 * DECODER_LAYERS)}
    axes = {"input_ids": {0: "batch", 1: "sequence"}} | {name: {0: "batch", 2: "past"} for name in cache}
    example, path = (torch.ones(2, 3, dtype=torch.long), *cache.values()), folder / "distilgpt2.onnx"
    torch.onnx.export(
        sampler.eval(), example, path, input_names=list(axes), dynamic_axes=axes, opset_version=17, dynamo=False
    )
    return path


# Each model's source, its sizes, and the inputs that are not all ones.
MODELS: dict[str, tuple[Callable[[Path], Path], dict[str, int], dict[str, Any]]] = {
    "all-MiniLM-L6-v2": (
        _download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
        {"batch_size": 2, "sequence_length": 37},
        {},
    ),
    "distilgpt2": (_export_decoder, {"batch": 2, "sequence": 7, "past": 23}, {}),
    "piper-ljspeech": (
        _download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
        {"batch_size": 1, "phonemes": 29},
        {"input_lengths": [29], "scales": [0, 1, 0]},
    ),
}


def imported_models(folder: Path) -> str:
    workspace = Workspace(folder)
    lines = [
        "| Model | Sizes given | Of them, from the data | Import, s | Cases | Calls | Passing | Nodes that agree |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for suite, (fetch, sizes, values) in MODELS.items():
        path = fetch(folder)
        seen = _seen_by_runtime(path, sizes, values, folder)
        given, agreeing, compared = _compare(path, sizes, seen)
        start = time.perf_counter()
        workspace.command(
            "import", str(path), "--suite", suite, *(f"--dim={name}={size}" for name, size in given.items())
        )
        seconds = time.perf_counter() - start
        cases = [
            case for file in folder.glob(f"cases/{suite}/*.json") for case in json.loads(file.read_text())["cases"]
        ]
        for case in cases:
            shapes = [tuple(tensor["shape"]) for tensor in case["inputs"].values()]
            if wrong := [node for node in case["nodes"] if seen[node][0][: len(shapes)] != shapes]:
                raise SystemExit(f"{case['name']} does not have the shapes of {wrong[0]}")
        workspace.run(suite, "budget=1")
        passing = {name for (name,) in workspace.rows("SELECT case_name FROM best WHERE status = 'pass'")}
        lines.append(
            f"| {suite} | {len(given)} | {len(given) - len(sizes)} | {seconds:.1f} | {len(cases)} "
            f"| {sum(case['occurrences'] for case in cases)} | {sum(case['name'] in passing for case in cases)} "
            f"| {agreeing:,} of {compared:,} |"
        )
    return "\n".join(lines)


def _seen_by_runtime(
    path: Path, sizes: dict[str, int], values: dict[str, Any], folder: Path
) -> dict[str, list[Shapes]]:
    """Each node's input and output shapes, from the profile of an unoptimised run on the CPU."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "profile")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feeds = {
        each.name: np.full(
            [sizes.get(extent, extent) for extent in each.shape],
            values.get(each.name, 1),
            np.int64 if "int64" in each.type else np.float32,
        )
        for each in session.get_inputs()
    }
    session.run(None, feeds)
    return {
        event["name"].removesuffix("_kernel_time"): [
            [tuple(*tensor.values()) for tensor in event["args"][f"{side}_type_shape"]] for side in ("input", "output")
        ]
        for event in json.loads(Path(session.end_profiling()).read_text())
        if event["name"].endswith("_kernel_time")
    }


def _compare(path: Path, sizes: dict[str, int], seen: dict[str, list[Shapes]]) -> tuple[dict[str, int], int, int]:
    """The sizes, with those that depend on the data as that run had them; the nodes whose outputs agree; all nodes."""
    from wgslbench.onnx_cases.model import load
    from wgslbench.onnx_cases.walk import Walk

    model, given = load(path), dict(sizes)
    while True:
        visits = [visit for visit in Walk(model, path.parent, given).visits.values() if visit.name in seen]
        found = {
            dim.dim_param: extent
            for visit in visits
            for value, shape in zip(filter(None, visit.outputs), seen[visit.name][1], strict=False)
            for dim, extent in zip(value.type.tensor_type.shape.dim, shape, strict=False)
            if value.gap and dim.dim_param in value.gap.dims
        }
        if not found:
            break
        given |= found
    ours = ([value.tensor and value.tensor.shape for value in visit.outputs if value] for visit in visits)
    return given, sum(shapes == seen[visit.name][1] for shapes, visit in zip(ours, visits, strict=True)), len(visits)
