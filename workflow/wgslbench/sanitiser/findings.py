"""Read a step's log, and put what it shows into words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wgslbench.sanitiser import races
from wgslbench.sanitiser.accessors import LOADS, Site
from wgslbench.sanitiser.places import name_at
from wgslbench.sanitiser.races import Column
from wgslbench.wgsl import types

_VERBS = ("reads", "writes", "updates")


def marker(step: int, line: int) -> str:
    """Stands for a line of a step's plain WGSL, whose place in the sources can move under the same cache key."""
    return f"<<{step}:{line}>>"


@dataclass
class Findings:
    faults: list[str] = field(default_factory=list)
    """Each makes the program wrong, whatever its answer."""
    stray_loads: list[str] = field(default_factory=list)
    unordered_atomics: list[str] = field(default_factory=list)
    """These two are legal, but may explain a wrong answer."""
    cut_loops: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Accesses:
    """A row for each access that a watched thread logged."""

    site: Column
    barriers: Column
    offset: Column
    value: Column
    workgroup: Column
    thread: Column

    def __getitem__(self, rows: Column) -> "Accesses":
        return Accesses(*(column[rows] for column in vars(self).values()))


class Reader:
    """For step number `step`."""

    def __init__(self, step: int, sites: Sequence[Site], loop_lines: Sequence[int]) -> None:
        self._step, self._sites, self._loop_lines = step, sites, loop_lines

    def add_notes(self, noted: Column, findings: Findings) -> None:
        """There is a word for each site, with a stray index, and then one for each loop."""
        cut = np.flatnonzero(noted[len(self._sites) :]).tolist()
        findings.cut_loops += [marker(self._step, self._loop_lines[number]) for number in cut]
        for number in np.flatnonzero(noted[: len(self._sites)]).tolist():
            site, index = self._sites[number], 0x7FFFFFFF - int(noted[number])
            assert site.dimension
            what = f"{site.dimension.text}[{index}]" if site.place.dimensions else site.place.text
            end = f"the last is [{site.dimension.count - 1}]" if site.dimension.count else "the tensor ends before it"
            if 0 <= index < (site.dimension.count or 0):
                end = "the tensor ends inside it"
            verb, found = ("loads", findings.stray_loads) if site.operation in LOADS else ("stores to", findings.faults)
            found.append(f"{self._line(site)} {verb} {what}, which is out of bounds: {end}")

    def add_races(self, log: Accesses, findings: Findings) -> None:
        in_storage = self._each(log, lambda site: site.place.space == "storage").astype(bool)
        is_atomic = self._each(log, lambda site: site.operation.startswith("atomic")).astype(bool)
        for chosen, search, found in (
            (~in_storage & ~is_atomic, self._workgroup_race, findings.faults),
            (in_storage, self._storage_race, findings.faults),
            (is_atomic, self._unordered_atomics, findings.unordered_atomics),
        ):
            if chosen.any() and (message := search(log[chosen])):
                found.append(message)

    def _workgroup_race(self, log: Accesses) -> str | None:
        # Each variable of each workgroup between two barriers has addresses of its own.
        start = races.numbered(log.workgroup, log.barriers, self._variables(log)) << 32 | log.offset
        end = start + self._each(log, lambda site: site.touched.size)
        is_store = self._each(log, lambda site: site.operation == "store").astype(bool)
        pair = races.overlapping(start, end, log.thread, is_store)
        return pair and f"race on {self._describe(log, pair)}, with no workgroupBarrier between"

    def _unordered_atomics(self, log: Accesses) -> str | None:
        place = races.numbered(log.workgroup, log.barriers, self._variables(log), log.offset)
        pair = races.disagreeing(place, log.thread, self._each(log, lambda site: _VERBS.index(_verb(site))))
        return pair and f"no workgroupBarrier orders the atomics on {self._describe(log, pair)}"

    def _storage_race(self, vectors: Accesses) -> str | None:
        strides = self._each(vectors, lambda site: types.scalar_of(site.touched).size)
        sizes = self._each(vectors, lambda site: site.touched.size)
        rows, parts = np.nonzero(np.arange(4) * strides[:, None] < sizes[:, None])
        offsets = vectors.offset[rows] + parts * strides[rows]
        place = self._variables(vectors)[rows] << 32 | offsets
        if np.diff(np.sort(place)).all():
            return None
        log = replace(vectors[rows], offset=offsets, value=vectors.value[rows, parts])
        # A storageBarrier orders the stores of one workgroup, and nothing those of two.
        pair = races.disagreeing(place, log.workgroup, log.value) or races.disagreeing(
            races.numbered(self._variables(log), offsets, log.workgroup, log.barriers), log.thread, log.value
        )
        return pair and f"race on {self._describe(log, pair)}, with different values"

    def _each(self, log: Accesses, of_site: Callable[[Site], int]) -> Column:
        return np.array([of_site(site) for site in self._sites], np.int64)[log.site]

    def _variables(self, log: Accesses) -> Column:
        """A number for each access's variable."""
        return np.unique([site.place.variable for site in self._sites], return_inverse=True)[1][log.site]

    def _describe(self, log: Accesses, pair: races.Pair) -> str:
        sites = [self._sites[log.site[row]] for row in pair]
        element = name_at(sites[0].place.variable, sites[0].place.root, int(max(log.offset[row] for row in pair)))
        one, other = (
            f"thread {log.thread[row]} of workgroup {log.workgroup[row]} {_verb(site)} it at {self._line(site)}"
            for row, site in zip(pair, sites, strict=True)
        )
        return f"{element}: {one} and {other}"

    def _line(self, site: Site) -> str:
        return marker(self._step, site.line)


def _verb(site: Site) -> str:
    return _VERBS[0 if site.operation in LOADS else 1 if site.operation in ("store", "atomicStore") else 2]
