"""Find out whether a device's subgroups are what kernels assume, and remember that in the workspace."""

from contextlib import suppress

import numpy as np

from wgslbench.errors import UserError
from wgslbench.gpu.backend import PAGE_BYTES, Backend, Pass
from wgslbench.kernel.subgroups import probe
from wgslbench.locations import find_workspace
from wgslbench.store.files import digest, read_json, write_json

# A driver lays out its subgroups by the size of the workgroup. Those that use subgroups are powers of two.
SIZES = (32, 64, 128, 256, 512, 1024)


def are_full(backend: Backend) -> bool:
    """Whether each is a full run of consecutive threads. Probing opens the device, which a cached run need not."""
    limits = backend.info.capabilities
    probes = [probe(size) for size in SIZES if size <= min(limits.max_invocations, limits.max_workgroup_size[0])]
    workspace = find_workspace()
    note = None
    if workspace and (workspace / "artifacts").is_dir():
        note = workspace / "artifacts" / "subgroups" / f"{digest(backend.info.key, repr(probes))}.json"
        with suppress(OSError):
            if isinstance(known := read_json(note), bool):
                return known
    steps, buffer = [step for step, _ in probes], backend.buffer(PAGE_BYTES)
    full = not any(backend.compile(steps))
    if full:
        backend.write(buffer, 0, np.zeros(4, np.uint8))
        backend.submit(backend.encode([Pass(backend.bind(steps, {"agreeing": buffer}))]))
        with backend.read(buffer, 0, 4) as agreeing:
            full = int(agreeing.view(np.uint32)[0]) == sum(count for _, count in probes)
    buffer.destroy()
    if note:
        with suppress(OSError, UserError):
            write_json(note, full)
    return full
