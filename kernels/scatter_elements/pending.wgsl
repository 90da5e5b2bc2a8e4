// Atomics on one address queue up, so colliding updates are combined first: a thread holds back those that aim
// where its first one did, and at the end its subgroup combines what its threads hold.
//
// Needs reduction.wgsl, and the constants that `pairing` in geometry.py gives: threads that may aim at one slot are
// a multiple of PAIR_STRIDE apart, among PAIR_SPAN consecutive threads.

# if PAIR_SPAN > PAIR_STRIDE
// `paired_up` branches on subgroupAny, which is the same for a whole subgroup. Chrome's analysis does not know that.
diagnostic(off, subgroup_uniformity);
# endif

// With `state` added if it aims at the same slot.
fn joined(pending: Pending, slot: u32, state: State) -> Pending {
    return Pending(pending.slot, select(pending.state, combine(pending.state, state), slot == pending.slot));
}

// Of two threads that hold the same slot, the first takes both states. All threads must call it.
fn paired_up(own: Pending, thread: u32, lanes: u32) -> Pending {
    var pending = own;
# if PAIR_SPAN > PAIR_STRIDE
    // Where no neighbours collide, more distant threads are unlikely to.
    let neighbour = subgroupShuffleXor(own.slot, PAIR_STRIDE % lanes);
    if subgroupAny(neighbour == own.slot && own.slot != NOWHERE) {
        @unroll for (var distance = PAIR_STRIDE; distance < PAIR_SPAN; distance *= 2u) {
            if distance < lanes {
                let slot = subgroupShuffleXor(pending.slot, distance);
                var state = EMPTY;
                @unroll for (var word = 0u; word < WORDS; word++) {
                    state[word] = subgroupShuffleXor(pending.state[word], distance);
                }
                pending = joined(pending, slot, state);
                pending.slot = select(pending.slot, NOWHERE, slot == pending.slot && (thread & distance) != 0u);
            }
        }
    }
# endif
    return pending;
}
