"""What the worker process does for the workflow."""

from wgslbench.gpu.device import open_device
from wgslbench.gpu.measure import measure
from wgslbench.kernel.program import Program
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import StoredCase
from wgslbench.store.tensors import read_blocks
from wgslbench.worker.child import announce


def measure_case(
    adapter: str, without: frozenset[str], case: StoredCase, programs: dict[str, Program], timed: bool
) -> dict[str, Outcome]:
    judge = case.judge()
    return measure(
        open_device(adapter, without),
        case.problem,
        programs,
        lambda name: read_blocks(case.inputs[name], name),
        judge,
        timed=timed,
        announce=announce,
    )


def identify(adapter: str, without: frozenset[str]) -> DeviceInfo:
    return open_device(adapter, without).info
