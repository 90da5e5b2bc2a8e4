"""The tensors of a graph. Their contents are computed only when a shape needs them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import onnx

from wgslbench.kernel.dtypes import Array, TensorType
from wgslbench.kernel.onnx_ops.shapes import tensor_type
from wgslbench.kernel.onnx_ops.signature import element_type

# No shape needs more. A larger tensor counts as data, so that no model makes an import take much memory.
MAX_KNOWN_ELEMENTS = 2**22


@dataclass(frozen=True)
class Gap:
    """Why a shape is unknown."""

    cause: str
    dims: tuple[str, ...] = ()
    """The sizes that would settle it."""


@dataclass(eq=False)
class Value:
    type: Any
    """A TypeProto."""
    compute: Callable[..., Array] | None = None
    """Takes the contents of `needs`. None for what depends on the model's inputs."""
    needs: Sequence["Value"] = ()
    gap: Gap | None = None
    hidden_by: Gap | None = None
    """What alone keeps its contents unknown, as for the shape of a tensor with a gap."""
    array: Array | None = None
    is_external: bool = False

    @staticmethod
    def of(tensor: TensorType, compute: Callable[..., Array] | None = None, needs: Sequence["Value"] = ()) -> "Value":
        return Value(onnx.helper.make_tensor_type_proto(element_type(tensor.dtype), tensor.shape), compute, needs)

    @staticmethod
    def constant(array: Array) -> "Value":
        return Value.of(TensorType(array.shape, array.dtype.name), lambda: array)

    @cached_property
    def tensor(self) -> TensorType | None:
        return tensor_type(self.type)

    @property
    def is_known(self) -> bool:
        return bool(self.compute and self.tensor and self.tensor.size <= MAX_KNOWN_ELEMENTS)

    def read(self) -> Array:
        """Without recursion, since a chain of nodes may be long."""
        pending = [self]
        while pending:
            value = pending[-1]
            if missing := [each for each in value.needs if each.array is None]:
                pending += missing
                continue
            if pending.pop().array is None:
                assert value.compute
                value.array = value.compute(*(each.array for each in value.needs))
        assert self.array is not None
        return self.array

    def reshaped(self, shape: Sequence[int]) -> "Value":
        assert self.tensor
        compute = (lambda array: array.reshape(shape)) if self.compute else None
        return Value.of(TensorType(tuple(shape), self.tensor.dtype), compute, [self])

    def reads_weights(self) -> bool:
        """Whether `read` would open a file of external data."""
        pending, seen = [self], {self}
        while pending and not pending[-1].is_external:
            fresh = [each for each in pending.pop().needs if each not in seen]
            pending += fresh
            seen.update(fresh)
        return bool(pending)
