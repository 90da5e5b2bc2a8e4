"""The searches for conflicts agree with trying every pair."""

from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from wgslbench.sanitiser import races

SMALL = st.integers(0, 2)


@given(st.lists(st.tuples(st.integers(0, 15), SMALL, SMALL, st.booleans()), min_size=1, max_size=7))
def test_overlapping(accesses):
    cell, level, thread, is_store = map(np.array, zip(*accesses, strict=True))
    start = cell >> level << level
    end = start + (1 << level)
    pairs = [
        (a, b)
        for a, b in permutations(range(len(accesses)), 2)
        if is_store[a] and thread[a] != thread[b] and start[a] < end[b] and start[b] < end[a]
    ]
    assert races.overlapping(start, end, thread, is_store) in (pairs or [None])


@given(st.lists(st.tuples(SMALL, SMALL, SMALL), min_size=1, max_size=7))
def test_disagreeing(rows):
    place, owner, value = map(np.array, zip(*rows, strict=True))
    pairs = [
        (a, b)
        for a, b in permutations(range(len(rows)), 2)
        if place[a] == place[b] and owner[a] != owner[b] and value[a] != value[b]
    ]
    assert races.disagreeing(place, owner, value) in (pairs or [None])


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**16, 2**32 - 1])] * 3), min_size=1))
def test_numbered(rows):
    numbers = races.numbered(*np.array(rows, np.uint32).T).tolist()
    assert len(set(numbers)) == len(set(rows)) == len(set(zip(numbers, rows, strict=True)))
    assert 0 <= min(numbers) <= max(numbers) < 2**31
