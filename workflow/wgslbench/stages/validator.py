"""Ask Chrome's compiler about each program. Its verdicts are kept apart from the measurements, which need not wait."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from wgslbench.dawn.compiler import Compiler
from wgslbench.dawn.install import DawnUnavailable
from wgslbench.kernel.program import Program
from wgslbench.stages.values import Plans, PointSummary
from wgslbench.store.files import read_note, write_note


class Validator:
    def __init__(self, artifacts: Path, compiler: Compiler | None) -> None:
        """Without a compiler, it knows only what was found earlier."""
        self._folder, self._compiler = artifacts / "cache" / "dawn", compiler

    @property
    def absence(self) -> str | None:
        """Why Dawn cannot be asked."""
        if not self._compiler:
            return "this job does not run it"
        return None if self._compiler.version else self._compiler.absence

    def path(self, plans: Plans) -> Path:
        return self._folder / Path(plans.programs).name

    def known(self, plans: Plans) -> list[PointSummary] | None:
        """The points, with an error for each that Dawn refuses. None if this Dawn has not seen them."""
        stored = read_note(self.path(plans))
        if not stored or (self._compiler and self._compiler.version not in (None, stored["version"])):
            return None
        refusals = stored["refusals"]
        return [
            replace(point, status="error", message=refusals[point.plan]) if point.plan in refusals else point
            for point in plans.points
        ]

    def ask(self, plans: Plans, read: Callable[[Plans], dict[str, Program]]) -> list[PointSummary] | None:
        """Like `known`, but None only where Dawn cannot be had."""
        if not (points := self.known(plans)) and self._compiler and self._compiler.version:
            programs = read(plans)
            try:
                verdicts = self._compiler.check(list(programs.values()))
            except DawnUnavailable:
                return None
            refusals = {
                plan: f"{program.origin(refusal.step, refusal.line)}: {refusal.message}"
                for (plan, program), refusal in zip(programs.items(), verdicts, strict=True)
                if refusal
            }
            write_note(self.path(plans), {"version": self._compiler.version, "refusals": refusals})
            return self.known(plans)
        return points
