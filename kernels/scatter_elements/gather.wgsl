// Combines what the threads of a whole workgroup hold, for routes where a collision costs more than a barrier.
// Needs pending.wgsl, WORKGROUP_SIZE, and GATHER_STRIDE: threads that far apart may aim at one slot.

var<workgroup> offered: array<u32, (1u + WORDS) * WORKGROUP_SIZE>;

// Each of the first GATHER_STRIDE threads takes the states of the later ones that hold its slot.
// All threads must call it, with a barrier between two calls.
fn gathered(own: Pending, thread: u32) -> Pending {
    offered[thread] = own.slot;
    @unroll for (var word = 0u; word < WORDS; word++) {
        offered[(1u + word) * WORKGROUP_SIZE + thread] = own.state[word];
    }
    workgroupBarrier();
    if thread >= GATHER_STRIDE {
        return Pending(select(own.slot, NOWHERE, own.slot == offered[thread % GATHER_STRIDE]), own.state);
    }
    var pending = own;
    for (var other = thread + GATHER_STRIDE; other < WORKGROUP_SIZE; other += GATHER_STRIDE) {
        var state = EMPTY;
        @unroll for (var word = 0u; word < WORDS; word++) {
            state[word] = offered[(1u + word) * WORKGROUP_SIZE + other];
        }
        pending = joined(pending, offered[other], state);
    }
    return pending;
}
