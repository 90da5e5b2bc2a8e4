"""Prove that workgroup variables are written before they are read, by following all threads of a workgroup in step.

A store counts only if it surely happens and its place is known. A load at an unknown index may read any element.
A barrier is taken to be reached by all threads or by none, as WGSL demands.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wgslbench.wgsl import builtins, tree, types, uses
from wgslbench.wgsl.module import EntryPoint
from wgslbench.wgsl.scope import component
from wgslbench.wgsl.thread_values import Locals, ThreadValues, unknown

Mask = NDArray[np.bool_]
# What is known of two bytes, where it is not the number of the only thread that can see them written.
_UNWRITTEN, _SEEN_BY_ALL = -1, -2
# Zeroing is always right, so a long proof is given up.
_MAX_STATEMENTS = 5000


class _Settled(Exception):
    """Nothing that follows can change the answer."""


def written_first(entry: EntryPoint) -> set[str]:
    return _Proof(entry).run()


class _Proof:
    def __init__(self, entry: EntryPoint) -> None:
        self._entry, self._values, self._scope = entry, ThreadValues(entry), entry.names.scope(entry.name)
        self._types = {variable.name: variable.type for variable in entry.variables("workgroup")}
        self._state = {name: np.full(kind.size // 2, _UNWRITTEN, np.int32) for name, kind in self._types.items()}
        """Of the variables that are still in question."""
        self._proven: set[str] = set()
        self._relevant = entry.reaching({*self._types, *builtins.BARRIERS})
        self._budget, self._doubts = _MAX_STATEMENTS, 0

    def run(self) -> set[str]:
        main = self._entry.function
        names = {parameter.name: self._values.built_in(parameter) for parameter in main.parameters}
        try:
            with np.errstate(all="ignore"):
                self._block(main.body.statements, names, np.ones(self._values.threads.size, bool))
        except (_Settled, RecursionError):
            return self._proven
        return self._proven | set(self._state)

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        """For code that may not run, or not to its end: its stores count only inside it."""
        before = {name: state.copy() for name, state in self._state.items()}
        self._doubts += 1
        yield
        self._doubts -= 1
        self._state = {name: before[name] for name in self._state}

    def _block(self, statements: tuple[tree.Statement, ...], names: Locals, mask: Mask) -> Locals:
        for statement in statements:
            self._budget -= 1
            if not self._state or self._budget < 0:
                raise _Settled
            if not self._relevant.isdisjoint(uses.names_in(statement)):
                self._statement(statement, names, mask)
            if isinstance(statement, tree.Declare):
                lazy = unknown if statement.kind == "var" else self._values.bind(statement, statement.value, names)
                names = {**names, statement.name: lazy}
        return names

    def _statement(self, node: tree.Statement, names: Locals, mask: Mask) -> None:
        match node:
            case tree.Block():
                self._block(node.statements, names, mask)
            case tree.If():
                self._branch(node, names, mask)
            case tree.For():
                self._for(node, names, mask)
            case tree.Loop():
                self._loop(node.body.statements, names, mask)
            case tree.Switch():
                self._expression(node.value, names, mask)
                for case in node.cases:
                    with self._perhaps():
                        self._statement(case.body, names, mask)
            case tree.Assign(target=target, operator="") if target:
                self._expression(node.value, names, mask)
                self._access(target, names, mask, is_store=True)
            case _:
                self._expression(node, names, mask)

    def _branch(self, node: tree.If, names: Locals, mask: Mask) -> None:
        self._expression(node.condition, names, mask)
        condition = self._values.of(node.condition, names)
        for branch, wanted in ((node.then, True), (node.otherwise, False)):
            if branch and condition is None:
                with self._perhaps():
                    self._statement(branch, names, mask)
            elif branch and (taking := mask & (condition == wanted)).any():
                self._statement(branch, names, taking)

    def _loop(self, statements: tuple[tree.Statement, ...], names: Locals, mask: Mask) -> None:
        """One turn stands for all, since no variable's value is followed and the first turn has seen least written."""
        last = statements[-1] if statements else None
        with self._perhaps():
            names = self._block(statements[: -1 if isinstance(last, tree.Continuing) else None], names, mask)
        if isinstance(last, tree.Continuing):
            with self._perhaps():
                self._statement(last.body, names, mask)

    def _for(self, node: tree.For, names: Locals, mask: Mask) -> None:
        inside = self._block((node.start,) if node.start else (), names, mask)
        if node.condition:
            self._expression(node.condition, inside, mask)
        start, update = node.start, node.update
        if node.condition and isinstance(start, tree.Declare) and _counts(start.name, update, node.body):
            assert isinstance(update, tree.Assign) and update.target
            step = tree.Binary(0, update.operator, update.target, update.value) if update.operator else update.value
            counted = {**names, start.name: self._values.bind(start, start.value, names)}
            while (condition := self._values.of(node.condition, counted)) is not None:
                if not (mask := mask & condition).any():
                    return
                self._block((node.body, update), counted, mask)
                # A counter keeps its type, which a bare literal would not tell.
                following, dtype = self._values.of(step, counted), getattr(counted[start.name](), "dtype", None)
                value = None if following is None or dtype is None else following.astype(dtype)
                counted = {**names, start.name: lambda value=value: value}  # type: ignore[misc]
        self._loop((node.body, tree.Continuing(0, tree.Block(0, (update,) if update else ()))), inside, mask)

    def _expression(self, node: tree.Node, names: Locals, mask: Mask) -> None:
        match node:
            case tree.Name() | tree.Index() | tree.Access():
                self._access(node, names, mask, is_store=False)
            case tree.Binary(operator="&&" | "||"):
                self._expression(node.left, names, mask)
                with self._perhaps():
                    self._expression(node.right, names, mask)
            case tree.Call():
                self._call(node, names, mask)
            case _:
                # Taking an address counts as a load, since the pointer is not followed.
                for child in tree.children(node):
                    self._expression(child, names, mask)

    def _call(self, call: tree.Call, names: Locals, mask: Mask) -> None:
        name, arguments = call.callee.name, call.arguments
        is_built_in = name not in self._entry.module.named
        if is_built_in and name in builtins.BARRIERS and mask.all():
            self._barrier()
        if is_built_in and name == "atomicStore" and len(arguments) == 2 and isinstance(arguments[0], tree.Unary):
            self._expression(arguments[1], names, mask)
            self._access(arguments[0].operand, names, mask, is_store=True)
            return
        for argument in arguments:
            self._expression(argument, names, mask)
        if name in self._relevant and (function := self._values.function(call)):
            inside, statements = self._values.parameters(function, call, names), function.body.statements
            if _returns_early(function):
                with self._perhaps():
                    self._block(statements, inside, mask)
            else:
                self._block(statements, inside, mask)

    def _barrier(self) -> None:
        for name, state in list(self._state.items()):
            state[state != _UNWRITTEN] = _SEEN_BY_ALL
            if not self._doubts and (state[_scalars(self._types[name])] == _SEEN_BY_ALL).all():
                self._proven.add(name)
                del self._state[name]

    def _access(self, node: tree.Expression, names: Locals, mask: Mask, *, is_store: bool) -> None:
        path: list[tree.Index | tree.Access] = []
        while isinstance(node, tree.Index | tree.Access):
            path.insert(0, node)
            node = node.base
        if not isinstance(node, tree.Name):
            self._expression(node, names, mask)
        for step in path:
            if isinstance(step, tree.Index):
                self._expression(step.index, names, mask)
        if not isinstance(node, tree.Name) or node.name in names or node.name not in self._state:
            return
        state, threads = self._state[node.name], self._values.threads[mask, None]
        places, is_exact = self._places(self._types[node.name], path, names, mask)
        found = state[places]
        if is_store and is_exact:
            state[places] = np.where(found == _SEEN_BY_ALL, found, threads.astype(np.int32))
        elif not is_store and not ((found == _SEEN_BY_ALL) | (is_exact and found == threads)).all():
            del self._state[node.name]

    def _places(
        self, kind: types.Type, path: list[tree.Index | tree.Access], names: Locals, mask: Mask
    ) -> tuple[NDArray[Any], bool]:
        """The scalars that an access may touch, and whether those are known: then each thread has a row."""
        starts, spread, is_exact = np.zeros(mask.size, np.int64), np.zeros(1, np.int64), True
        for step in path:
            part = self._scope.part_type(kind, step)
            if isinstance(step, tree.Index):
                assert isinstance(kind, types.Indexable) and kind.count
                index = self._values.of(step.index, names)
                if index is None or (mask & ((index < 0) | (index >= kind.count))).any():
                    spread, is_exact = np.add.outer(spread, np.arange(kind.count) * kind.stride).ravel(), False
                else:
                    starts += index.astype(np.int64) * kind.stride
            elif isinstance(kind, types.Struct):
                starts += next(member.offset for member in kind.members if member.name == step.member)
            elif isinstance(part, types.Scalar):
                starts += component(step.member) * part.size
            else:
                is_exact = False
                break
            kind = part
        starts = starts[mask] if is_exact else np.unique(starts[mask])
        return np.add.outer(starts // 2, np.add.outer(spread // 2, _scalars(kind)).ravel()), is_exact


@lru_cache(maxsize=256)
def _scalars(kind: types.Type) -> NDArray[np.int64]:
    """Where the scalars of a type begin, in units of two bytes."""
    if isinstance(kind, types.Struct):
        return np.concatenate([member.offset // 2 + _scalars(member.type) for member in kind.members])
    if isinstance(kind, types.Indexable):
        return np.add.outer(np.arange(kind.count or 1) * kind.stride // 2, _scalars(kind.element)).ravel()
    return np.zeros(1, np.int64)


@lru_cache(maxsize=1024)
def _returns_early(function: tree.Function) -> bool:
    returns = [node for node in tree.walk(function.body) if isinstance(node, tree.Keyword) and node.word == "return"]
    return any(node is not function.body.statements[-1] for node in returns)


def _counts(counter: str, update: tree.Statement | None, body: tree.Block) -> bool:
    """Whether only `update` changes the counter, and every turn runs to its end."""
    if not (isinstance(update, tree.Assign) and isinstance(update.target, tree.Name) and update.target.name == counter):
        return False
    for node in tree.walk(body):
        changed = node.target if isinstance(node, tree.Assign) else None
        if isinstance(node, tree.Unary) and node.operator == "&":
            changed = node
        if changed and isinstance(start := tree.root(changed), tree.Name) and start.name == counter:
            return False
    return not tree.has_keyword(body, "return", "break", "continue")
