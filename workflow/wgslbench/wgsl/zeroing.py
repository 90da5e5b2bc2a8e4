"""WGSL promises that workgroup memory starts as zeros, and wgpu-native leaves it as it finds it."""

import math
import re
from collections.abc import Iterator

from wgslbench.wgsl import builtins, tree, types, uses
from wgslbench.wgsl.module import EntryPoint
from wgslbench.wgsl.written_first import written_first

# wgpu gives each loop a counter, which costs more than a store.
_MAX_UNROLLED = 64
_STATEMENT_MARK = re.compile(r"[(){;]|}(?!\s*else\b)|(})")


def zero_workgroup_memory(entry: EntryPoint) -> str:
    """The shader with each variable zeroed that may be read before it is written. Its lines stay where they are."""
    code, variables = entry.module.code, entry.variables("workgroup")
    proven = written_first(entry) if variables else set()
    if not (variables := [variable for variable in variables if variable.name not in proven]):
        return code
    own = "zero_workgroup_memory"
    while own in code:
        own += "_"
    threads = math.prod(entry.workgroup_size)
    stores = [
        _shared_out(store, count, threads, f"{own}thread", f"{own}cell")
        for variable in variables
        for store, count in _stores(variable.name, variable.type, 1, f"{own}cell")
    ]
    main, thread = entry.module.named[entry.name], entry.built_in("local_invocation_index")
    starts = list(_statement_starts(main.text))
    call = starts[_latest_place(entry, {variable.name for variable in variables})]
    edits = [(call, f"{own}({own}thread);")]
    if thread:
        edits.append((starts[0], f"let {own}thread = {thread};"))
    else:
        [opening] = re.finditer(r"\bfn\b[^(]*\(", main.text)
        edits.append((opening.end(), f"@builtin(local_invocation_index) {own}thread: u32, "))
    for offset, text in edits:
        code = code[: main.offset + offset] + text + code[main.offset + offset :]
    return f"{code}\nfn {own}({own}thread: u32) {{ {' '.join(stores)} workgroupBarrier(); }}"


def _latest_place(entry: EntryPoint, variables: set[str]) -> int:
    """Before which of the entry point's statements to zero: late, so that the loads before it are under way."""
    statements = entry.function.body.statements

    def using(names: set[str]) -> list[int]:
        reaching = entry.reaching(names)
        return [number for number, item in enumerate(statements) if not reaching.isdisjoint(uses.names_in(item))]

    place = min(using(variables), default=0)
    # Where a barrier follows, either all threads have returned early or none.
    if max(using(set(builtins.BARRIERS) - set(entry.module.named)), default=-1) >= place:
        return place
    return next((number for number in range(place) if tree.has_keyword(statements[number], "return")), place)


def _statement_starts(function: str) -> Iterator[int]:
    start, depth = function.index("{") + 1, 0
    for mark in _STATEMENT_MARK.finditer(function, start):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if depth == 0 and mark[0] in ";}" and not mark[1]:
            if function[start : mark.start()].strip():
                yield start
            start = mark.end()


def _stores(target: str, kind: types.Type, count: int, cell: str) -> Iterator[tuple[str, int]]:
    """Statements that together zero `target`, each with the number of values of `cell` for which it must run."""
    if isinstance(kind, types.Struct):
        for member in kind.members:
            yield from _stores(f"{target}.{member.name}", member.type, count, cell)
    elif isinstance(kind, types.Array):
        # The innermost index runs fastest, so that neighbouring threads store to different banks.
        extent = kind.count or 1
        outer = target.replace(f"[{cell}", f"[{cell} / {extent}u")
        yield from _stores(f"{outer}[{cell}{f' % {extent}u' * (count > 1)}]", kind.element, count * extent, cell)
    elif isinstance(kind, types.Atomic):
        yield f"atomicStore(&{target}, 0);", count
    else:
        yield f"{target} = {kind}();", count


def _shared_out(store: str, count: int, threads: int, thread: str, cell: str) -> str:
    if count > _MAX_UNROLLED * threads:
        return f"for (var {cell} = {thread}; {cell} < {count}u; {cell} += {threads}u) {{ {store} }}"
    return " ".join(
        f"if {thread} < {count - first}u " * (count - first < threads)
        + f"{{ let {cell} = {thread} + {first}u; {store} }}"
        for first in range(0, count, threads)
    )
