// Updates that collide are combined before they reach an atomic: a thread holds back those that
// aim where its first one did, and at the end its subgroup combines what its threads hold.

// Negative indices wrap. One that is out of range stays out of range.
fn wrapped(index: u32) -> u32 {
    return min(index, index + LENGTH);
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

// The parameters of `main`. They give it `group` and `thread`, and what `paired_up` needs.
# macro parameters()
@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32
{%- if pair_distances %}, @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) lanes: u32{% endif -%}
# endmacro

# if not pair_distances
const lane = 0u;
const lanes = 1u;
# endif
