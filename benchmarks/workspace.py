"""Throwaway workspaces, and the commands in them."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb


class Workspace:
    def __init__(self, folder: Path, **variables: str) -> None:
        """`variables` are set for its commands."""
        folder.mkdir(parents=True)
        self.folder = folder
        self._environment = os.environ | {"MESA_SHADER_CACHE_DIR": str(folder.absolute() / "driver-cache"), **variables}
        self.command("init", ".")

    def command(self, *arguments: str) -> str:
        command = [sys.executable, "-m", "wgslbench", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=self._environment, text=True)

    def start(self, preset: str, *config: str, cores: str = "all") -> "subprocess.Popen[bytes]":
        settings = ["--config", *config] if config else []
        command = [sys.executable, "-m", "snakemake", "--cores", cores, f"reports/{preset}.html", *settings]
        return subprocess.Popen(command, cwd=self.folder, env=self._environment)

    def run(self, preset: str, *config: str, cores: str = "all") -> float:
        """The seconds that it took."""
        start = time.perf_counter()
        succeed(self.start(preset, *config, cores=cores))
        return time.perf_counter() - start

    def figures(self, suite: str) -> str:
        return self.command("figures", "--suite", suite)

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
