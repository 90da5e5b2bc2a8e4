"""What `--config` may set, and which cases that selects."""

import os
from contextlib import suppress
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from typing import Any

from wgslbench import catalog
from wgslbench.errors import UserError, unknown
from wgslbench.kernel.plugin import find_folder, op_folders, unknown_op
from wgslbench.kernel.profile import profile_names
from wgslbench.spec.listing import ListedCase
from wgslbench.stages.results import Tuning
from wgslbench.store.devices import RESTRICTIONS, RUNTIMES
from wgslbench.store.workspace import Workspace

MAX_BUDGET = 100_000
_SWITCH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@dataclass(frozen=True)
class Settings:
    ops: list[str]
    cases: str
    suite: list[str]
    adapter: str
    runtime: str
    without: frozenset[str]
    peers: list[str]
    remeasure: bool
    timeout: float | None
    budget: int | None
    tune_by: str
    profile: str
    baseline: str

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

        def one_of(name: str, word: str, choices: tuple[str, ...]) -> str:
            if word not in choices:
                raise UserError(f"--config {name}: {unknown('value', word, choices)}")
            return word

        if (remeasure := _SWITCH.get(text.get("remeasure", "0").lower())) is None:
            raise UserError(f"--config remeasure: must be 1 or 0, not {text['remeasure']!r}")
        return Settings(
            ops=words("ops"),
            cases=text.get("cases", ""),
            suite=words("suite"),
            adapter=text.get("adapter", os.environ.get("WGSLBENCH_ADAPTER", "")),
            runtime=one_of("runtime", text.get("runtime", "wgpu").strip().lower(), RUNTIMES),
            without=frozenset(one_of("without", word, RESTRICTIONS) for word in words("without")),
            peers=catalog.resolve(words("peers")),
            remeasure=remeasure,
            timeout=_seconds(text["timeout"]) if "timeout" in text else None,
            budget=_count(text["budget"]) if "budget" in text else None,
            baseline=text.get("baseline", "").strip(),
            tune_by=one_of("tune_by", text.get("tune_by", "warm").strip().lower(), ("warm", "cold")),
            profile=text.get("profile", "").strip(),
        )

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.budget, self.tune_by == "cold", self.profile)

    @property
    def filters(self) -> dict[str, str]:
        given = {"ops": ",".join(self.ops), "cases": self.cases, "suite": ",".join(self.suite)}
        return {name: value for name, value in given.items() if value}

    def select(self, workspace: Workspace, preset: str) -> list[ListedCase]:
        known, cases = op_folders(workspace.root), workspace.listing.cases
        folders = {find_folder(op, known): op for op in self.ops}
        if None in folders:
            raise UserError(unknown_op(folders[None], known))
        workspace.listing.require_sound(list(filter(None, folders)))
        if self.profile and self.profile not in (profiles := profile_names(workspace.root / "kernels")):
            raise UserError(f"--config profile: {unknown('profile', self.profile, profiles)}")
        presets = sorted({"all", *filter(None, (case.spec.preset for case in cases))})
        if preset not in presets:
            raise UserError(unknown("preset", preset, presets))
        suites = sorted({case.suite for case in cases})
        for suite in self.suite:
            if suite not in suites:
                raise UserError(f"--config suite: {unknown('suite', suite, suites)}")
        selected = self.matching(workspace, preset)
        if not selected:
            filters = " ".join(f"{name}={value}" for name, value in self.filters.items())
            raise UserError(f"no case of the preset {preset!r} matches {filters}" if filters else "cases/ has no cases")
        return selected

    def matching(self, workspace: Workspace, preset: str) -> list[ListedCase]:
        patterns = [self.cases, *filter(None, map(str.strip, self.cases.split(",")))] if self.cases else ["*"]
        return [
            case
            for case in in_preset(workspace, preset)
            if (not self.ops or any(find_folder(op, [case.folder]) for op in self.ops))
            and (not self.suite or case.suite in self.suite)
            and any(case.name == pattern or fnmatchcase(case.name, pattern) for pattern in patterns)
        ]


def in_preset(workspace: Workspace, preset: str) -> list[ListedCase]:
    return [case for case in workspace.listing.cases if preset in ("all", case.spec.preset)]


def _count(text: str) -> int:
    with suppress(ValueError):
        if 1 <= float(text) <= MAX_BUDGET and float(text).is_integer():
            return int(float(text))
    raise UserError(f"--config budget: must be a whole number from 1 to {MAX_BUDGET:,}, not {text!r}")


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) <= 10**6:
            return float(text)
    raise UserError(f"--config timeout: must be a number of seconds above 0 and up to 1,000,000, not {text!r}")
