// Updates that collide are combined before they reach an atomic: first within a thread, which holds one
// update back until the next goes elsewhere, and at the end within its subgroup.

const NOWHERE = 0xffffffffu;

struct Pending {
    slot: u32,
    state: State,
}

const NOTHING = Pending(NOWHERE, EMPTY);

// Negative indices wrap. One that is out of range stays out of range.
fn wrapped(index: u32) -> u32 {
    return min(index, index + LENGTH);
}

fn flush(pending: Pending) {
    if pending.slot != NOWHERE {
        apply(pending.slot, pending.state);
    }
}

fn hold(pending: Pending, slot: u32, state: State) -> Pending {
    if slot == pending.slot {
        return Pending(slot, combine(pending.state, state));
    }
    flush(pending);
    return Pending(slot, state);
}

// `pair_distances` are how far apart the threads are that may aim at one slot.
fn flush_together(own: Pending, lane: u32, lanes: u32) {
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
    flush(pending);
}

# if not pair_distances
const lane = 0u;
const lanes = 1u;
# endif
