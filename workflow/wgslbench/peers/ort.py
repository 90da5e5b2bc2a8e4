"""ONNX Runtime's WebGPU provider, with tensors on the device, a captured graph and no CPU fallback."""

import itertools
import os
import time
from functools import cache
from typing import Any

import numpy as np
import onnx
import onnxruntime_ep_webgpu

from wgslbench.errors import UserError
from wgslbench.gpu.device import open_device
from wgslbench.gpu.timing import timer_for
from wgslbench.kernel.op import Array, Tensors
from wgslbench.peers import trial
from wgslbench.peers.onnx_graph import Graph
from wgslbench.store.devices import DeviceInfo
from wgslbench.store.measurements import Outcome
from wgslbench.store.stored_case import StoredCase

BATCH_US = 8000


@cache
def _runtime(software: bool) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = str(int(software))
    import onnxruntime

    onnxruntime.register_execution_provider_library("webgpu", onnxruntime_ep_webgpu.get_library_path())
    return onnxruntime


@trial.traced
def time_webgpu(case: StoredCase, device: DeviceInfo) -> Outcome:
    # Opened first, so that Dawn finds the same driver. Its work also holds the clock, which this peer's would not.
    timer = timer_for(open_device(device.adapter))
    runtime, inputs = _runtime(device.software), case.read_inputs()
    with case.scope().running() as kernel:
        op = kernel.op
        try:
            graph = Graph(op, case.problem)
        except UserError as error:
            return trial.lacking(error)
    model, refusals = None, []
    # A captured graph replays dispatches only, so an op that is a plain buffer copy must run without one.
    for opset, captured in itertools.product(graph.opsets(), (True, False)):
        try:
            tried = _Model(runtime, graph, inputs, opset, 1, captured)
            verdict = trial.judge(case, inputs, tried.replayed_outputs())
        except Exception as error:
            if not type(error).__module__.startswith("onnxruntime") and not isinstance(error, RuntimeError):
                raise
            refusals.append(error)
            continue
        model = tried
        if not verdict.fault:
            break
    if not model:
        return trial.lacking(refusals[0])
    opset, captured = model.opset, model.captured
    calls = min(trial.MAX_CALLS, model.runs_per_batch())
    if calls > 1 and not verdict.fault:
        model = _Model(runtime, graph, inputs, opset, calls, captured)
        model.wall_us(2)
    runs = model.runs_per_batch()

    def sample() -> tuple[float, bool]:
        # Runs do not wait and only a read-back does, so the slope leaves its cost out.
        slope, slowed = timer.watch(lambda: model.wall_us(1 + runs) - model.wall_us(1))
        return max(slope, 0) / runs / calls, slowed

    return trial.timed(verdict, sample, device, f"{'captured graph' if captured else 'no capture'}, slope of wall time")


class _Model:
    """`calls` copies of the op's node. All write to the same tensors, so that they have our footprint in the caches."""

    def __init__(self, runtime: Any, graph: Graph, inputs: Tensors, opset: int, calls: int, captured: bool) -> None:
        self._runtime, self.opset, self.captured = runtime, opset, captured
        model, inputs = graph.model(opset, calls), graph.feeds(inputs, opset)
        options = runtime.SessionOptions()
        options.log_severity_level = 4
        options.enable_mem_pattern = False
        # It would merge the copies into one.
        options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        provider = next(
            item for item in runtime.get_ep_devices() if item.ep_name == onnxruntime_ep_webgpu.get_ep_name()
        )
        options.add_provider_for_devices([provider], {"enableGraphCapture": str(int(captured)), "preserveDevice": "1"})
        self._session = runtime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)
        self._binding = self._session.io_binding()
        self._inputs = {name: self._upload(array) for name, array in inputs.items()}
        for name in inputs:
            self._binding.bind_ortvalue_input(name, self._inputs[name])
        self._outputs: dict[str, Any] = {}
        for output in model.graph.output:
            if (name := graph.outputs[output.name.rpartition(":")[0]]) not in self._outputs:
                tensor = output.type.tensor_type
                dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
                self._outputs[name] = self._allocate([dim.dim_value for dim in tensor.shape.dim], dtype)
            self._binding.bind_ortvalue_output(output.name, self._outputs[name])
        self._flag = self._upload(np.zeros(4, np.float32))

    def replayed_outputs(self) -> dict[str, Array]:
        self.wall_us(2)
        for value in self._outputs.values():
            self._runtime.copy_tensors([self._runtime.OrtValue.ortvalue_from_numpy(self._like(value, 77))], [value])
        self.wall_us(1)
        return {name: self._download(value) for name, value in self._outputs.items()}

    def wall_us(self, runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            self._session.run_with_iobinding(self._binding)
        self._download(self._flag)
        return (time.perf_counter() - start) * 1e6

    def runs_per_batch(self) -> int:
        # One hiccup of the host would make the op seem slow, and leave too few calls to hide the cost of a run.
        short, long = (min(self.wall_us(runs) for _ in range(4)) for runs in (1, 3))
        one_run_us = (long - short) / 2
        return max(1, round(BATCH_US / max(one_run_us, BATCH_US / 100)))

    def _like(self, value: Any, fill: int) -> Array:
        return np.full(value.shape(), fill, onnx.helper.tensor_dtype_to_np_dtype(value.element_type()))

    def _allocate(self, shape: list[int], dtype: np.dtype[Any]) -> Any:
        return self._session.create_ortvalue_from_shape_and_type(shape, dtype.type, "webgpu")

    def _upload(self, array: Array) -> Any:
        value = self._allocate(list(array.shape), array.dtype)
        self._runtime.copy_tensors([self._runtime.OrtValue.ortvalue_from_numpy(array)], [value])
        return value

    def _download(self, value: Any) -> Array:
        array = self._like(value, 0)
        self._runtime.copy_tensors([value], [self._runtime.OrtValue.ortvalue_from_numpy(array)])
        return array
