"""Render a dispatch's shader, and only once for all shapes that it cannot tell apart."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from wgslbench.kernel.capabilities import Capabilities
from wgslbench.kernel.dtypes import TensorType
from wgslbench.kernel.plan import Dispatch
from wgslbench.kernel.program import Shader
from wgslbench.kernel.render import Renderer
from wgslbench.kernel.symbolic import Symbolic, plain

MAX_KEPT = 1024
_kept: WeakKeyDictionary[Renderer, dict[object, Shader]] = WeakKeyDictionary()


class _Watched:
    """Stands for a template's variable, and notes when it is asked for what depends on the shape."""

    def __init__(self, get: Callable[[], Any], asked: list[str], fixed: tuple[str, ...] = ()) -> None:
        self._get, self._asked, self._fixed = get, asked, fixed

    def __getattr__(self, name: str) -> Any:
        self._asked += [name] * (name not in self._fixed and not name.startswith(("_", "jinja")))
        return getattr(self._get(), name)

    def __eq__(self, other: object) -> bool:
        self._asked.append("==")
        return isinstance(other, _Watched) and bool(self._get() == other._get())


def render(
    renderer: Renderer,
    file: str,
    dispatch: Dispatch,
    device: Capabilities,
    tensors: Mapping[str, TensorType],
    of_launch: Mapping[str, Any],
    launch: Callable[[], Any] | None,
) -> Shader:
    """`of_launch` are plain variables. `launch` makes the variable of that name, which holds the launch's numbers."""
    constants = {name: plain(value) for name, value in dispatch.constants.items()}
    defines = None if dispatch.defines is None else {name: plain(value) for name, value in dispatch.defines.items()}
    kept, dtypes = _kept.setdefault(renderer, {}), [(name, tensor.dtype) for name, tensor in tensors.items()]
    key = (file, device, repr((constants, defines, of_launch, dtypes))) if _is_data(constants) else None
    if not (shader := kept.get(key)):
        asked: list[str] = []
        watched = {name: _watch(tensor, asked) for name, tensor in tensors.items()}
        variables = {"device": device, "tensors": watched, **of_launch}
        variables |= {"launch": _Watched(launch, asked)} if launch else {}
        shader = renderer.shader(file, variables | constants, defines)
        if key and not asked:
            if len(kept) == MAX_KEPT:
                del kept[next(iter(kept))]
            kept[key] = shader
    for kind, given in (("constant", dispatch.constants), ("define", dispatch.defines or {})):
        for name, value in given.items():
            if isinstance(value, Symbolic) and name in _words(renderer, shader.files):
                value.pin(f"the {kind} {name} of {file}")
    return shader


def _watch(tensor: TensorType, asked: list[str]) -> _Watched:
    return _Watched(lambda: tensor, asked, fixed=("dtype", "itemsize", "bits"))


def _is_data(value: Any) -> bool:
    """Whether its `repr` says all about it."""
    if type(value) in (list, tuple):
        return all(map(_is_data, value))
    if type(value) is dict:
        return _is_data(list(value.items()))
    return value is None or type(value) in (bool, int, float, str)


@lru_cache(maxsize=64)
def _words(renderer: Renderer, files: tuple[str, ...]) -> frozenset[str]:
    return frozenset(word for file in files for word in re.findall(r"\w+", renderer.sources.text(file)))
