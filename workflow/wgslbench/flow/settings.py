"""What `--config` may set, and which cases that selects."""

import os
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from wgslbench import catalog
from wgslbench.errors import UserError, unknown
from wgslbench.spec.cases import Case
from wgslbench.store.workspace import Workspace

RESTRICTIONS = ("subgroups", "f16", "limits", "timestamps")
_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Settings:
    ops: list[str]
    cases: str
    suite: list[str]
    adapter: str
    without: frozenset[str]
    peers: list[str]
    remeasure: bool
    timeout: float | None

    @staticmethod
    def parse(config: dict[str, Any]) -> "Settings":
        known = [field.name for field in fields(Settings)]
        for name in config:
            if name not in known:
                raise UserError(f"--config: {unknown('setting', name, known)}")
        # Snakemake has already guessed types: `cases=512` arrives as a number, and `ops=[a,b]` as a list.
        text = {
            name: ",".join(map(str, value)) if isinstance(value, list) else str(value)
            for name, value in config.items()
            if value is not None
        }

        def words(name: str) -> list[str]:
            return [word.strip() for word in text.get(name, "").split(",") if word.strip()]

        for word in words("without"):
            if word not in RESTRICTIONS:
                raise UserError(f"--config without: {unknown('capability', word, RESTRICTIONS)}")
        if (remeasure := _SWITCH.get(text.get("remeasure", "0").lower())) is None:
            raise UserError(f"--config remeasure: must be 1 or 0, not {text['remeasure']!r}")
        return Settings(
            ops=words("ops"),
            cases=text.get("cases", ""),
            suite=words("suite"),
            adapter=text.get("adapter", os.environ.get("WGSLBENCH_ADAPTER", "")),
            without=frozenset(words("without")),
            peers=catalog.resolve(words("peers")),
            remeasure=remeasure,
            timeout=_seconds(text["timeout"]) if "timeout" in text else None,
        )

    @property
    def filters(self) -> dict[str, str]:
        given = {"ops": ",".join(self.ops), "cases": self.cases, "suite": ",".join(self.suite)}
        return {name: value for name, value in given.items() if value}

    def select(self, workspace: Workspace, preset: str) -> list[Case]:
        if preset not in workspace.presets:
            raise UserError(unknown("preset", preset, workspace.presets))
        suites = sorted({case.suite for case in workspace.cases})
        for suite in self.suite:
            if suite not in suites:
                raise UserError(f"--config suite: {unknown('suite', suite, suites)}")
        kernels = [workspace.library.find(name) for name in self.ops]
        patterns = [self.cases, *filter(None, map(str.strip, self.cases.split(",")))] if self.cases else ["*"]
        selected = [
            case
            for case in in_preset(workspace, preset)
            if (not kernels or case.kernel in kernels)
            and (not self.suite or case.suite in self.suite)
            and any(case.name == pattern or fnmatchcase(case.name, pattern) for pattern in patterns)
        ]
        if not selected:
            filters = " ".join(f"{name}={value}" for name, value in self.filters.items())
            raise UserError(f"no case of the preset {preset!r} matches {filters}" if filters else "cases/ has no cases")
        return selected


def in_preset(workspace: Workspace, preset: str) -> list[Case]:
    return [case for case in workspace.cases if preset in ("all", case.spec.preset)]


def _seconds(text: str) -> float:
    try:
        if 0 < float(text) <= 10**6:
            return float(text)
    except ValueError:
        pass
    raise UserError(f"--config timeout: must be a number of seconds above 0 and up to 1,000,000, not {text!r}")
