"""Break each barrier and each bounds guard in turn, and count what the sanitiser makes of it.

python -m benchmarks.mutants [--ops OP,...] [--preset NAME] [--programs N] [WORKSPACE ...]
"""

import argparse
import multiprocessing
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

from wgslbench.gpu.checker import Checker
from wgslbench.gpu.device import open_device
from wgslbench.gpu.measure import explain_hang, measure
from wgslbench.gpu.sanitising import Sanitiser
from wgslbench.kernel import Capabilities
from wgslbench.kernel.check import Verdict, judge
from wgslbench.kernel.op import Array, Problem, Tensors
from wgslbench.kernel.plugin import Library
from wgslbench.kernel.points import plan_points
from wgslbench.kernel.program import Program
from wgslbench.locations import SHIPPED
from wgslbench.spec.cases import Case, resolve
from wgslbench.spec.data import expected_outputs, input_arrays
from wgslbench.spec.listing import list_cases

from benchmarks.mutations import REACHED, Mutation, mutate, mutations, probe

MAX_CASE_BYTES = 8 * 2**20
# A mutant is tried in so many of the programs whose run it changes.
PROGRAMS = 8
TIMEOUT_S = 45
ENDLESS = "it never ends"
LOCATED, WRONG, HARMLESS, MISSED = "Caught with a line", "Caught by its answer alone", "Harmless", "Missed"
_MARKER = re.compile(r"<<(\d+):(\d+)>>")


@dataclass(frozen=True)
class Trial:
    workspace: Path
    op: str
    case: str
    program: Program


def shipped(folder: Path) -> str:
    return report([SHIPPED], "correctness")


def report(workspaces: list[Path], preset: str, ops: Collection[str] = (), most: int = PROGRAMS) -> str:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    notes = []
    with closing(_Runner(most)) as runner:
        for workspace in workspaces:
            for mutation, trials in sorted(_trials(workspace, preset, ops).items()):
                result, reason = runner.judge(mutation, [trial for trial, matters in trials if matters], len(trials))
                print(f"{mutation}: {result}: {reason}", file=sys.stderr, flush=True)
                counts[f"{Path(mutation.file).parent.name} | {'barriers' if mutation.is_barrier else 'guards'}"][
                    result
                ] += 1
                notes += [f"| {mutation} | {result} | {reason} |"] * (result != LOCATED)
        checked = len(runner.sound)
    results = LOCATED, WRONG, HARMLESS, MISSED
    return "\n".join(
        [
            f"| Folder | Mutants | {' | '.join(results)} |\n|---|---|---|---|---|---|",
            *(f"| {name} | {' | '.join(str(row[item]) for item in results)} |" for name, row in sorted(counts.items())),
            f"\nThe {checked} programs that were mutated raise no alarm unchanged.\n",
            "| Mutant | Result | Why |\n|---|---|---|",
            *notes,
        ]
    )


def _trials(workspace: Path, preset: str, ops: Collection[str]) -> dict[Mutation, list[tuple[Trial, bool]]]:
    """For each mutant, the programs that have its line, and whether it would change their run."""
    # Some barriers stand only where a device has no subgroups.
    devices, trials = (open_device().info.capabilities, Capabilities()), []
    for case in _cases(workspace, preset, ops):
        points = [point for device in devices for point in plan_points(case.kernel, case.problem, device, case.space)]
        programs = {point.program.digest: point.program for point in points if point.program}
        trials += [Trial(workspace, case.kernel.folder, case.name, program) for program in programs.values()]
    found = defaultdict(list)
    with multiprocessing.get_context("spawn").Pool() as pool:
        for trial, reached in zip(trials, pool.imap(_reached, trials, chunksize=8), strict=True):
            for mutation, matters in reached.items():
                found[mutation].append((trial, matters))
    return found


def _cases(workspace: Path, preset: str, ops: Collection[str]) -> list[Case]:
    listed = [item for item in list_cases(workspace).cases if not ops or item.folder in ops]
    cases = [resolve(item, _library(workspace).kernels[item.folder]) for item in listed if item.spec.preset == preset]
    return [case for case in cases if case.problem.nbytes <= MAX_CASE_BYTES]


@cache
def _library(workspace: Path) -> Library:
    return Library(workspace)


class _Runner:
    """Runs programs in a process of its own, since a mutant may never end."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._pool = multiprocessing.get_context("spawn").Pool(1)
        self.sound: set[str] = set()

    def close(self) -> None:
        self._pool.terminate()

    def judge(self, mutation: Mutation, changed: list[Trial], programs: int) -> tuple[str, str]:
        """It is tried in one program after another until its line shows. Neighbours are alike, hence the shuffle."""
        if not changed:
            unreached = MISSED, "no case reaches it"
            return unreached if mutation.is_barrier else (HARMLESS, f"none of its {programs} programs meets the bound")
        trials = random.Random(0).sample(changed, min(len(changed), self._most))
        results = dict(self._results(mutation, trials))
        if best := next((result for result in (LOCATED, WRONG, MISSED) if result in results), None):
            return best, results[best]
        seen = "no two threads meet across it" if mutation.is_barrier else "no store strays or races"
        tried = f"in {len(trials)} of the {len(changed)} programs that it changes"
        return HARMLESS, f"{tried}, {seen}, and the answer is right"

    def _results(self, mutation: Mutation, trials: list[Trial]) -> Iterator[tuple[str, str]]:
        for trial in trials:
            if trial.program.digest not in self.sound and (alarm := self._run(_fault, trial, trial.program)):
                sys.exit(f"{trial.case} fails unchanged: {alarm}")
            self.sound.add(trial.program.digest)
            mutant = mutate(trial.program, mutation)
            if fault := self._run(_fault, trial, mutant):
                yield LOCATED if ".wgsl:" in fault else WRONG, f"{trial.case}: {fault}"
                if ".wgsl:" in fault or fault == ENDLESS:
                    return
            hint = mutation.is_barrier and not fault and self._run(_unordered_atomics, trial, mutant)
            if hint and hint != self._run(_unordered_atomics, trial, trial.program):
                yield MISSED, f"{trial.case} is right on this device, though {hint}"

    def _run(self, task: Callable[[Trial, Program], str | None], trial: Trial, program: Program) -> str | None:
        try:
            message = self._pool.apply_async(task, (trial, program)).get(TIMEOUT_S)
        except multiprocessing.TimeoutError:
            self._pool.terminate()
            self._pool = multiprocessing.get_context("spawn").Pool(1)
            return (task is _fault and self._run(_hang, trial, program)) or ENDLESS
        return message and _MARKER.sub(lambda found: program.origin(int(found[1]), int(found[2])), message)


@lru_cache(maxsize=256)
def _data(workspace: Path, op: str, name: str) -> tuple[Case, Tensors, Tensors]:
    [listed] = [item for item in list_cases(workspace).cases if (item.folder, item.spec.name) == (op, name)]
    case = resolve(listed, _library(workspace).kernels[op])
    inputs = input_arrays(case)
    return case, inputs, expected_outputs(case, inputs)


def _judge(trial: Trial) -> tuple[Problem, Callable[[str], list[Array]], Callable[[Tensors], Verdict]]:
    case, inputs, expected = _data(trial.workspace, trial.op, trial.case)
    return case.problem, lambda name: [inputs[name]], partial(judge, case.kernel.check, case.problem, expected=expected)


def _reached(trial: Trial) -> dict[Mutation, bool]:
    if not (possible := mutations(trial.program)):
        return {}
    with ExitStack() as owner:
        checker = Checker(open_device(), *_judge(trial), owner)
        candidate = checker.prepare(probe(trial.program))
        checker.check_first_run(candidate, candidate.runnable.submit)
        return dict(zip(possible, (checker.read_scratch(candidate)[REACHED] == 1).tolist(), strict=False))


def _fault(trial: Trial, program: Program) -> str | None:
    problem, read_input, check = _judge(trial)
    return measure(open_device(), problem, {"": program}, read_input, check, timed=False)[""].message


def _hang(trial: Trial, program: Program) -> str | None:
    problem, read_input, _ = _judge(trial)
    return explain_hang(open_device(), problem, program, read_input)


def _unordered_atomics(trial: Trial, program: Program) -> str | None:
    """They are no race, but a barrier between them is not harmless to delete."""
    problem, read_input, check = _judge(trial)
    with ExitStack() as owner:
        checker = Checker(open_device(), problem, read_input, check, owner)
        sanitiser = Sanitiser(open_device(), problem, program, thorough=True)
        checker.sanitise(checker.prepare(program), sanitiser, None)
    return "; ".join(sanitiser.findings.unordered_atomics)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.mutants", description=__doc__.splitlines()[0])
    parser.add_argument("workspaces", nargs="*", type=Path, default=[SHIPPED])
    parser.add_argument("--ops", type=lambda text: text.split(","), default=(), help="folders under kernels/")
    parser.add_argument("--preset", default="correctness")
    parser.add_argument("--programs", type=int, default=PROGRAMS, metavar="N", help="try a mutant in at most N")
    arguments = parser.parse_args()
    print(
        report([path.resolve() for path in arguments.workspaces], arguments.preset, arguments.ops, arguments.programs)
    )
