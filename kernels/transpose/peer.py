from collections.abc import Callable
from typing import Any

from wgslbench.kernel import Problem

from . import permutation


def torch_function(problem: Problem) -> Callable[..., dict[str, Any]]:
    import torch

    perm = permutation(problem)
    # Unlike `contiguous`, this copies even when the permutation moves nothing.
    return lambda x: {"y": x.permute(perm).clone(memory_format=torch.contiguous_format)}
