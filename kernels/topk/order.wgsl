// A counting sort of the workgroup's entries by their bins, of which each BINS_PER_COUNTER count as one.
// Needs chunk.wgsl, hits.wgsl, bins.wgsl and scan.wgsl.

// Entry number `turn * WORKGROUP_SIZE + thread` is a thread's own.
const TURNS = (CAPACITY + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
var<private> own: array<Entry, TURNS>;

// First each holds a count, and then where its entries start. The spare one has where the last end.
const COUNTERS = BINS / BINS_PER_COUNTER;
var<workgroup> counters: array<atomic<u32>, COUNTERS + 1u>;

fn start_of(counter: u32) -> u32 {
    return atomicLoad(&counters[counter]);
}

fn turn_counts_into_starts(thread: u32, lanes: u32) {
    const PER_THREAD = max(COUNTERS / WORKGROUP_SIZE, 1u);
    let takes_part = COUNTERS >= WORKGROUP_SIZE || thread < COUNTERS;
    var counts = array<u32, PER_THREAD>();
    var sum = 0u;
    if takes_part {
        @unroll for (var turn = 0u; turn < PER_THREAD; turn++) {
            counts[turn] = atomicLoad(&counters[thread * PER_THREAD + turn]);
            sum += counts[turn];
        }
    }
    var start = sum_before(sum, thread, lanes);
    if takes_part {
        @unroll for (var turn = 0u; turn < PER_THREAD; turn++) {
            atomicStore(&counters[thread * PER_THREAD + turn], start);
            start += counts[turn];
        }
    }
    if thread == WORKGROUP_SIZE - 1u {
        atomicStore(&counters[COUNTERS], start);
    }
}

// Leaves the threads' own entries, `count` in all, in `entries`.
fn order_by_bin(count: u32, thread: u32, lanes: u32) {
    var places = array<u32, TURNS>();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if turn * WORKGROUP_SIZE + thread < count {
            places[turn] = atomicAdd(&counters[bin_in(own[turn]) / BINS_PER_COUNTER], 1u);
        }
    }
    workgroupBarrier();
    turn_counts_into_starts(thread, lanes);
    workgroupBarrier();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if turn * WORKGROUP_SIZE + thread < count {
            entries[start_of(bin_in(own[turn]) / BINS_PER_COUNTER) + places[turn]] = own[turn];
        }
    }
    if thread < COUNTED_AT_ONCE {
        entries[count + thread] = Entry(0u, 0xffffffffu);
    }
    workgroupBarrier();
}

// Of the hits whose names are in `entries`, or without SELECTS of the whole chunk.
fn take_own(slice: Slice, chunk: u32, count: u32, thread: u32) {
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        let place = turn * WORKGROUP_SIZE + thread;
        if place < count {
            own[turn] = binned_entry_at(slice, chunk, select(place, offset_of_hit(entries[place].y), SELECTS));
        }
    }
}
