"""The `wgslbench` command."""

import argparse
import pkgutil
import sys
from importlib import metadata
from pathlib import Path

from wgslbench.errors import UserError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="wgslbench", epilog="To check and time kernels, run: snakemake --cores 1 reports/smoke.html"
    )
    parser.add_argument("--version", action="version", version=metadata.version("wgslbench"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, function: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.set_defaults(function=f"wgslbench.commands.{function}")
        return sub

    init = command("init", "create:init", "start a workspace with the shipped kernels and cases")
    init.add_argument("folder", type=Path, metavar="DIR")
    command("upgrade", "upgrade:upgrade", "refresh the Snakefile and profiles of a workspace from an earlier release")
    new = command("new", "new:new", "add an op and its cases: from ONNX, around your shader, or as a small example")
    new.add_argument("op", metavar="OP", help="an ONNX name such as Gelu, or one of your own")
    new.add_argument("--from", dest="source", type=Path, metavar="FILE.wgsl", help="a shader, which stays where it is")
    model = command("import", "import_model:import_model", "write an ONNX model's distinct problems as a suite")
    model.add_argument("model", type=Path, metavar="MODEL.onnx")
    about_dims = "a symbolic size, or its range as NAME=LOW:HIGH; once for each"
    model.add_argument("--dim", dest="dims", action="append", default=[], metavar="NAME=N", help=about_dims)
    model.add_argument("--suite", metavar="NAME", help="the folder under cases/; the default is the model's name")
    debug = command("debug", "debug:debug", "run one point of a case, say where it is wrong, and save its tensors")
    debug.add_argument("op", metavar="OP")
    debug.add_argument("case", metavar="CASE")
    debug.add_argument("--point", metavar="JSON", help="tunables' values; the default is the first failing point")
    debug.add_argument("--adapter", metavar="TEXT", help="this and the next three are as a run's settings")
    debug.add_argument("--runtime", default="wgpu", metavar="NAME")
    debug.add_argument("--without", default="", metavar="WORDS")
    debug.add_argument("--timeout", type=float, metavar="SECONDS")
    query = command("query", "query:query", "run SQL on artifacts/results.duckdb")
    query.add_argument("sql", metavar="SQL")
    query.add_argument("--format", dest="style", choices=("table", "csv", "json"), default="table")
    export = command("export", "export:export", "write each case's winning plan as WGSL and JSON")
    export.add_argument("folder", type=Path, metavar="DIR")
    page = command("figures", "figures:figures", "print a suite's geometric means and worst cases as Markdown")
    page.add_argument("--suite", default="main")
    export.add_argument("--device", default="", metavar="TEXT", help="only this device's plans, not those of all")
    page.add_argument("--device", default="", metavar="TEXT", help="needed if several devices have results")
    command("gc", "gc:collect", "delete stale tensors and plans; measurements stay")
    return parser


def main() -> None:
    arguments = vars(_parser().parse_args())
    try:
        # Loaded by name, so that a command imports only what it needs.
        pkgutil.resolve_name(arguments.pop("function"))(**arguments)
    except BrokenPipeError:
        sys.stdout = sys.stderr
    except (UserError, OSError) as error:
        sys.exit(f"error: {error}")
