"""The key and path of every artifact. Paths hold the keys, so a file that exists is never stale."""

import hashlib
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import xxhash

from wgslbench.kernel.plugin import Kernel, Library, source_digest
from wgslbench.kernel.points import plan_points
from wgslbench.kernel.program import Program
from wgslbench.locations import PACKAGE
from wgslbench.spec.cases import Case, load_cases
from wgslbench.store import plans
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.files import digest, read_json, slug, write_json
from wgslbench.store.plans import PointSummary
from wgslbench.store.stored_case import StoredCase

PLANNING_LIMIT_S = 20


@cache
def harness_digest(*parts: str) -> str:
    """Of the package's own files and folders."""
    return source_digest(*(PACKAGE / part for part in parts))


class Workspace:
    """A workspace's kernels and cases, read once."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.artifacts = root / "artifacts"
        self.database = self.artifacts / "results.duckdb"
        self.library = Library(root)
        self.cases = load_cases(self.library)
        self._by_folder = {_case_folder(case): case for case in self.cases}
        self._programs: dict[Path, dict[str, Program]] = {}
        self._planning = threading.RLock()
        # Each of these is asked many times in a run, and costs a read.
        self.code_digest = cache(Kernel.code_digest)
        self.input_paths = cache(self._input_paths)
        self.reference_path = cache(self._reference_path)
        self.points = cache(self._points)
        self._planner_digest = cache(Kernel.sources_digest)

    def case_at(self, op: str, case: str) -> Case:
        """From the two folder names in an artifact's path."""
        return self._by_folder[f"{op}/{case}"]

    def devices(self) -> list[DeviceInfo]:
        """Every device that has been used here."""
        return list(filter(None, map(DeviceInfo.load, sorted((self.artifacts / "devices").glob("*.json")))))

    def register(self, device: DeviceInfo) -> None:
        path = self.artifacts / "devices" / f"{device.folder}.json"
        if DeviceInfo.load(path) != device:
            device.save(path)

    def _input_paths(self, case: Case) -> dict[str, Path]:
        paths = {}
        for name, recipe in case.recipes.items():
            source = _file_digest(recipe.file) if recipe.file else recipe.settings
            generator = harness_digest("spec/tensors.py", "store/tensors.py"), np.__version__
            key = digest(vars(recipe.type), recipe.dist, source, generator)
            paths[name] = self.artifacts / "inputs" / _case_folder(case) / f"{slug(name)}-{key}.parquet"
        return paths

    def _reference_path(self, case: Case) -> Path:
        inputs = {name: path.name for name, path in self.input_paths(case).items()}
        key = digest(inputs, repr(case.problem), self.code_digest(case.kernel, "reference"))
        return self.artifacts / "references" / _case_folder(case) / f"{key}.parquet"

    def stored(self, case: Case) -> StoredCase:
        return StoredCase(
            self.root, case.kernel.folder, case.problem, self.input_paths(case), self.reference_path(case)
        )

    def templates_path(self, case: Case, device: DeviceInfo) -> Path:
        """Lists the templates that the case's plans asked for last time."""
        sources = self._planner_digest(case.kernel), harness_digest("kernel", "store/plans.py")
        key = digest(sources, repr(case.problem), list(case.space.items()), asdict(device.capabilities))
        return self.artifacts / "plans" / case.kernel.folder / f"{key}.templates.json"

    def plan_path(self, case: Case, device: DeviceInfo) -> Path:
        """Plans change only if one of those templates does, so an edit to any other plans nothing again."""
        listing = self.templates_path(case, device)
        templates = {name: self.library.renderer.digest(name) for name in read_json(listing) or ()}
        return listing.with_name(f"{digest(listing.name, templates)}.json")

    def _points(self, case: Case, device: DeviceInfo) -> list[PointSummary]:
        return plans.read_summaries(self.plan_path(case, device)) or self._plan(case, device)

    def programs(self, case: Case, device: DeviceInfo) -> dict[str, Program]:
        path = self.plan_path(case, device)
        programs = self._programs.get(path) or plans.read_programs(path)
        if programs is None:
            self._plan(case, device)
        return self._programs[self.plan_path(case, device)] if programs is None else programs

    def _plan(self, case: Case, device: DeviceInfo) -> list[PointSummary]:
        with self._planning:
            with _time_limit(PLANNING_LIMIT_S):
                points = plan_points(case.kernel, case.problem, device.capabilities, case.space)
            names = [str(path.relative_to(self.library.path)) for path in self.library.renderer.take_dependencies()]
            write_json(self.templates_path(case, device), names)
            path = self.plan_path(case, device)
            summaries, self._programs[path] = plans.write(path, points)
        return summaries

    def results_folder(self, case: Case, device: DeviceInfo) -> Path:
        return self.artifacts / "results" / device.folder / _case_folder(case)

    def result_key(self, case: Case, device: DeviceInfo) -> str:
        programs = sorted({point.plan or str(point.status) for point in self.points(case, device)})
        method = harness_digest("gpu", "sampling.py", "kernel/check.py"), case.timed
        return digest(
            self.reference_path(case).stem, programs, self.code_digest(case.kernel, "check"), method, device.key
        )

    def peer_folder(self, case: Case, device: DeviceInfo, peer: str) -> Path:
        return self.artifacts / "peers" / device.folder / peer / _case_folder(case)

    def peer_key(self, case: Case, device: DeviceInfo, versions: str) -> str:
        code = [self.code_digest(case.kernel, module) for module in ("check", "peer")]
        method = harness_digest("peers", "sampling.py", "kernel/check.py")
        return digest(self.reference_path(case).stem, code, method, versions, device.key)

    @cached_property
    def presets(self) -> list[str]:
        return sorted({"all", *filter(None, (case.spec.preset for case in self.cases))})


def _case_folder(case: Case) -> str:
    return f"{case.kernel.folder}/{slug(case.name)}"


def _file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


@contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Turn a planner's endless loop into errors. Signals reach only the main thread, where runs are planned."""

    def expire(*_: object) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
        raise TimeoutError(f"planning this case took over {seconds:g} s")

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
