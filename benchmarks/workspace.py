"""Throwaway workspaces, and the commands in them."""

import json
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb
from wgslbench.commands.create import init


class Workspace:
    def __init__(self, folder: Path) -> None:
        init(folder)
        self.folder = folder

    def start(self, preset: str, *config: str, cores: str = "all") -> "subprocess.Popen[bytes]":
        settings = ["--config", *config] if config else []
        command = [sys.executable, "-m", "snakemake", "--cores", cores, f"reports/{preset}.html", *settings]
        return subprocess.Popen(command, cwd=self.folder)

    def run(self, preset: str, *config: str, cores: str = "all") -> float:
        """The seconds that it took."""
        start = time.perf_counter()
        succeed(self.start(preset, *config, cores=cores))
        return time.perf_counter() - start

    def figures(self, suite: str) -> str:
        command = [sys.executable, "-m", "wgslbench", "figures", "--suite", suite]
        return subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, text=True, check=True).stdout

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with duckdb.connect(self.folder / "artifacts" / "results.duckdb", read_only=True) as connection:
            return connection.execute(sql).fetchall()

    def device(self) -> str:
        ((label,),) = self.rows("SELECT device FROM devices")
        return str(label)

    def cases(self, op: str) -> list[dict[str, Any]]:
        return list(json.loads((self.folder / "cases" / f"{op}.json").read_text())["cases"])

    def write_cases(self, path: str, cases: Iterable[dict[str, Any]], **settings: Any) -> None:
        """Other settings of a file that exists are kept."""
        file = self.folder / "cases" / path
        file.parent.mkdir(exist_ok=True)
        before = json.loads(file.read_text()) if file.exists() else {}
        file.write_text(json.dumps(before | settings | {"cases": list(cases)}))


def succeed(process: "subprocess.Popen[bytes]") -> None:
    if process.wait():
        sys.exit("The run failed, so its figures would mean nothing.")
