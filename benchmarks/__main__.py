import argparse
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import edit_loop, mutants, onnx_models, onnx_ops, repeatability, runtimes, search, sizes, speed

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
# Each takes an empty folder and gives Markdown. Those up to `gate` need the GPU.
SECTIONS: dict[str, Callable[[Path], str]] = {
    "main": speed.main_suite,
    "models": speed.models,
    "new-shapes": speed.new_shapes,
    "unfriendly": speed.unfriendly_data,
    "repeatability": repeatability.measure_twice,
    "dawn": runtimes.dawn_against_wgpu,
    "general-shaders": sizes.general_shaders,
    "search": search.matmul,
    "gate": repeatability.gate,
    "library-call": runtimes.library_call,
    "new-lengths": sizes.new_lengths,
    "large-tensors": sizes.large_tensors,
    "mutants": mutants.shipped,
    "edit-loop": edit_loop.edits,
    "many-cases": edit_loop.many_cases,
    "memory": edit_loop.memory,
    "onnx-ops": onnx_ops.node_cases_met,
    "onnx-models": onnx_models.imported_models,
}
ON_THE_GPU = list(SECTIONS)[: list(SECTIONS).index("gate") + 1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=f"Measure, and rewrite {PAGE.name}.")
    parser.add_argument("sections", nargs="*", default=ON_THE_GPU, help=f"of {', '.join(SECTIONS)}")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave each section's workspace in this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}")
    for name in arguments.sections:
        with tempfile.TemporaryDirectory() as scratch:
            text = SECTIONS[name]((arguments.keep or Path(scratch)) / name).strip()
        print(text, end="\n\n", flush=True)
        before, _, after = re.split(rf"(?s)(<!-- {name} -->.*?<!-- /{name} -->)", PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}", encoding="utf-8")


main()
