"""Read a step's log, and put what it shows into words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wgslbench.sanitiser import races
from wgslbench.sanitiser.accessors import LOADS, Site
from wgslbench.sanitiser.places import name_at
from wgslbench.sanitiser.races import Column
from wgslbench.wgsl import types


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


class Reader:
    """For step number `step`, whose workgroups have `threads` threads."""

    def __init__(self, step: int, sites: Sequence[Site], threads: int) -> None:
        self._step, self._sites, self._threads = step, sites, threads

    def add_strays(self, noted: Column, findings: Findings) -> None:
        for number in np.flatnonzero(noted).tolist():
            site, index = self._sites[number], 0x7FFFFFFF - int(noted[number])
            assert site.dimension
            what = f"{site.dimension.text}[{index}]" if site.place.dimensions else site.place.text
            end = f"the last is [{site.dimension.count - 1}]" if site.dimension.count else "the tensor ends before it"
            verb, found = ("loads", findings.stray_loads) if site.operation in LOADS else ("stores to", findings.faults)
            found.append(f"{self._line(site)} {verb} {what}, which is out of bounds: {end}")

    def add_races(self, records: Column, findings: Findings) -> None:
        sites = self._sites
        numbers = records[:, 0] // self._threads
        in_storage = np.array([site.place.space == "storage" for site in sites], bool)[numbers]
        is_atomic = np.array([site.operation.startswith("atomic") for site in sites], bool)[numbers]
        for chosen, search, found in (
            (~in_storage & ~is_atomic, self._workgroup_race, findings.faults),
            (in_storage, self._storage_race, findings.faults),
            (is_atomic, self._unordered_atomics, findings.unordered_atomics),
        ):
            if chosen.any() and (message := search(records[chosen])):
                found.append(message)

    def _workgroup_race(self, records: Column) -> str | None:
        numbers, thread = np.divmod(records[:, 0], self._threads)
        # Each variable of each workgroup between two barriers has addresses of its own.
        start = races.numbered(records[:, 1], records[:, 2], self._variables()[numbers]) << 32 | records[:, 3]
        end = start + np.array([site.touched.size if site.touched else 0 for site in self._sites])[numbers]
        is_store = np.array([site.operation == "store" for site in self._sites])[numbers]
        if not (pair := races.overlapping(start, end, thread, is_store)):
            return None
        one, other = records[list(pair)]
        element = self._element(one, max(one[3], other[3]))
        return f"race on {element}: {self._access(one)} and {self._access(other)}, with no workgroupBarrier between"

    def _unordered_atomics(self, records: Column) -> str | None:
        numbers, thread = np.divmod(records[:, 0], self._threads)
        place = races.numbered(records[:, 1], records[:, 2], self._variables()[numbers], records[:, 3])
        kinds = np.array([("atomicLoad", "atomicStore", site.operation).index(site.operation) for site in self._sites])
        if not (pair := races.disagreeing(place, thread, kinds[numbers])):
            return None
        one, other = records[list(pair)]
        accesses = f"{self._access(one)} and {self._access(other)}"
        return f"no workgroupBarrier orders the atomics on {self._element(one, one[3])}: {accesses}"

    def _storage_race(self, records: Column) -> str | None:
        touched = [site.touched or types.U32 for site in self._sites]
        widths = np.array([kind.count if isinstance(kind, types.Vector) else 1 for kind in touched])
        strides = np.array([types.scalar_of(kind).size for kind in touched])
        rows, parts = np.nonzero(np.arange(4) < widths[records[:, 0] // self._threads, None])
        (numbers, thread), values = np.divmod(records[rows, 0], self._threads), records[rows, 4 + parts]
        offsets, workgroup = records[rows, 3] + parts * strides[numbers], records[rows, 1]
        place = self._variables()[numbers] << 32 | offsets
        if np.diff(np.sort(place)).all():
            return None
        # A storageBarrier orders the stores of one workgroup, and nothing those of two.
        pair = races.disagreeing(place, workgroup, values) or races.disagreeing(
            races.numbered(self._variables()[numbers], offsets, workgroup, records[rows, 2]), thread, values
        )
        if not pair:
            return None
        one, other = records[rows[list(pair)]]
        element = self._element(one, offsets[pair[0]])
        return f"race on {element}: {self._access(one)} and {self._access(other)}, with different values"

    def _variables(self) -> Column:
        """For each site, a number for its variable."""
        return np.unique([site.place.variable for site in self._sites], return_inverse=True)[1]

    def _element(self, record: Column, offset: int) -> str:
        place = self._sites[record[0] // self._threads].place
        return name_at(place.variable, place.root, int(offset))

    def _access(self, record: Column) -> str:
        number, thread = divmod(int(record[0]), self._threads)
        site = self._sites[number]
        verb = "reads" if site.operation in LOADS else "writes" if "store" in site.operation.lower() else "updates"
        return f"thread {thread} of workgroup {record[1]} {verb} it at {self._line(site)}"

    def _line(self, site: Site) -> str:
        return marker(self._step, site.line)
