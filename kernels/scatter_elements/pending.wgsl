// Updates that collide are combined before they reach an atomic: a thread holds back those that
// aim where its first one did, and at the end its subgroup combines what its threads hold.

const NOWHERE = 0xffffffffu;

struct Pending {
    slot: u32,
    state: State,
}

// Negative indices wrap. One that is out of range stays out of range.
fn wrapped(index: u32) -> u32 {
    return min(index, index + LENGTH);
}

// Returns the pending state.
fn hold_or_apply(pending: Pending, slot: u32, state: State) -> State {
    if slot != pending.slot {
        apply(slot, state);
    }
    return select(pending.state, combine(pending.state, state), slot == pending.slot);
}

// `pair_distances` are how far apart the threads are that may aim at one slot.
fn paired_up(own: Pending, lane: u32, lanes: u32) -> Pending {
    var pending = own;
# for distance in pair_distances
    if {{ distance }}u < lanes {
        let collides = subgroupShuffleXor(pending.slot, {{ distance }}u) == pending.slot;
        var other = EMPTY;
#   for number in range(WORDS)
        other[{{ number }}] = subgroupShuffleXor(pending.state[{{ number }}], {{ distance }}u);
#   endfor
        pending.state = select(pending.state, combine(pending.state, other), collides);
        pending.slot = select(pending.slot, NOWHERE, collides && (lane & {{ distance }}u) != 0u);
    }
# endfor
    return pending;
}

fn flush(pending: Pending) {
    if pending.slot != NOWHERE {
        apply(pending.slot, pending.state);
    }
}

# if not pair_distances
const lane = 0u;
const lanes = 1u;
# endif
