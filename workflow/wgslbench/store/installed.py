"""Tell the files of installed packages, which count by their version, from the user's, which count by their bytes."""

import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib import machinery, metadata
from pathlib import Path

from wgslbench.locations import PACKAGE

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def distributions_of(path: Path) -> list[str] | None:
    """Those that a file belongs to: none for Python's and wgslbench's own files, and None for the user's."""
    if path.is_relative_to(PACKAGE):
        return []
    for site in map(Path, sys.path):
        if path.is_relative_to(site) and path != site and (owners := _owners(site, path.relative_to(site).parts[0])):
            return owners
    return [] if path.is_relative_to(_STANDARD_LIBRARY) and "site-packages" not in path.parts else None


def has_native_code(package: str) -> bool:
    """Among the modules of it that are loaded."""
    return any(
        isinstance(getattr(module, "__loader__", None), machinery.ExtensionFileLoader)
        for name, module in list(sys.modules.items())
        if name == package or name.startswith(f"{package}.")
    )


@cache
def _owners(site: Path, entry: str) -> list[str]:
    """Reading every distribution's list of files is slow, so first try the one of the entry's name."""
    namesakes = metadata.distributions(name=re.split(r"[.-]", entry)[0] or entry, path=[str(site)])
    return _by_entry(namesakes).get(entry) or _all_entries(site).get(entry, [])


@cache
def _all_entries(site: Path) -> dict[str, list[str]]:
    return _by_entry(metadata.distributions(path=[str(site)]))


def _by_entry(distributions: Iterable[metadata.Distribution]) -> dict[str, list[str]]:
    """For each file or folder at the top of a site, the distributions that installed it."""
    owners = defaultdict(list)
    for distribution in distributions:
        name = distribution.name
        for entry in set(re.findall(r"(?m)^[^/,\n]+", distribution.read_text("RECORD") or "")):
            owners[entry].append(name)
    return dict(owners)
