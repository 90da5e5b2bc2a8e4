"""Other vendors' devices, made from the real one."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from wgslbench.gpu.device import Device, open_device


class Emulated:
    """A backend whose timestamps go through `ticks`, and whose shaders through `code`."""

    def __init__(self, ticks=lambda ticks: ticks, code=lambda code: code, **info):
        self._real, self._ticks, self._code = open_device().backend, ticks, code
        self.info = replace(self._real.info, **info)
        self.workgroups = []

    def __getattr__(self, name):
        return getattr(self._real, name)

    @contextmanager
    def read(self, buffer, offset, size):
        with self._real.read(buffer, offset, size) as data:
            is_ticks = buffer is self._real.timestamps()
            yield np.array(self._ticks(data.view(np.int64).copy())).view(np.uint8) if is_ticks else data

    def compile(self, steps):
        return self._real.compile(self._edited(steps))

    def bind(self, steps, buffers):
        self.workgroups += [np.prod(step.workgroups) for step in steps]
        return self._real.bind(self._edited(steps), buffers)

    def _edited(self, steps):
        return [replace(step, shader=replace(step.shader, code=self._code(step.shader.code))) for step in steps]


def emulated(**options):
    return Device(Emulated(**options))
