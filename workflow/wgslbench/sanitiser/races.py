"""Find accesses that conflict. The order of the log plays no part, so neither does that in which the device ran."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any]
Pair = tuple[int, int]


def numbered(*columns: Column) -> Column:
    """For each row, a number below 2**31 that it shares with equal rows only. Columns are of 32 bits."""
    numbers = np.zeros(columns[0].size, np.int64)
    for column in columns:
        numbers = numbers * (int(column.max()) + 1) + column
        if numbers.max() >= 2**31:
            numbers = np.unique(numbers, return_inverse=True)[1]
    return numbers


def overlapping(start: Column, end: Column, thread: Column, is_store: Column) -> Pair | None:
    """A store, and another thread's access to one of its bytes.

    Two accesses are parts of one variable, so if they overlap, one lies within the other.
    """
    stores, loads = np.flatnonzero(is_store), np.flatnonzero(~is_store)
    if not stores.size:
        return None
    stores = stores[np.lexsort((thread[stores], -end[stores], start[stores]))]
    is_outermost = start[stores] >= np.r_[0, np.maximum.accumulate(end[stores])[:-1]]
    outermost = stores[is_outermost]
    around = outermost[np.cumsum(is_outermost) - 1]
    if (clashes := np.flatnonzero(thread[around] != thread[stores])).size:
        return int(around[clashes[0]]), int(stores[clashes[0]])

    first = np.searchsorted(end[outermost], start[loads], "right")
    last = np.searchsorted(start[outermost], end[loads], "left") - 1
    loads, first, last = loads[first <= last], first[first <= last], last[first <= last]
    writers = thread[outermost]
    changes = np.cumsum(np.r_[False, writers[1:] != writers[:-1]])
    clashes = np.flatnonzero((writers[first] != thread[loads]) | (changes[first] != changes[last]))
    if not clashes.size:
        return None
    clash = clashes[np.lexsort((thread[loads[clashes]], start[loads[clashes]]))[0]]
    met = outermost[first[clash] : last[clash] + 1]
    return int(met[thread[met] != thread[loads[clash]]][0]), int(loads[clash])


def disagreeing(place: Column, owner: Column, value: Column) -> Pair | None:
    """Two rows with the same place, and with different owners and different values."""
    order = np.argsort(place)
    is_first = np.diff(place[order], prepend=-1) != 0
    if is_first.all():
        return None
    leader = order[is_first][np.cumsum(is_first) - 1]
    places = [place[order][column[order] != column[leader]] for column in (owner, value)]
    # Where there are two owners and two values, some two rows differ in both.
    if not (contested := np.intersect1d(*places)).size:
        return None
    rows = np.flatnonzero(place == contested[0])
    rows = rows[np.lexsort((value[rows], owner[rows]))]
    other_owner, other_value = owner[rows] != owner[rows[0]], value[rows] != value[rows[0]]
    if (other_owner & other_value).any():
        return int(rows[0]), int(rows[other_owner & other_value][0])
    return int(rows[other_value][0]), int(rows[other_owner][0])
