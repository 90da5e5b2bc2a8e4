// Large k: a workgroup sorts up to CAPACITY entries of one chunk of a row.
//   1. A sample of the chunk gives splitters.
//   2. With SELECTS, one of them is a threshold that picks out the best elements. Otherwise all are taken.
//   3. The splitters tell each entry's bin.
//   4. The entries are put in the order of their bins, and ranked within each by counting.
// With IS_SPLIT, filter.wgsl has done steps 1 to 3, and they are repeated only if its threshold missed.
// Several workgroups may take the same chunk. Each then ranks and stores a share of SHARE_LENGTH results.

# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "entry.wgsl"
# include "elements.wgsl"
# include "results.wgsl"
# include "chunk.wgsl"
# include "splitters.wgsl"
# include "hits.wgsl"
# include "select.wgsl"
# include "bins.wgsl"
# include "scan.wgsl"
# if IS_SPLIT
#   include "filtered.wgsl"
# endif

// A thread's own entries, of which there are `count` in the workgroup.
const TURNS = (CAPACITY + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;
var<private> own: array<Entry, TURNS>;

// First each bin's count, and then where it starts. The spare one has where the last ends.
var<workgroup> bins: array<atomic<u32>, BINS + 1u>;

// Steps 1 to 3. Returns the count.
fn take_entries(slice: Slice, chunk: u32, thread: u32) -> u32 {
# if IS_SPLIT
    let filtered_count = lay_out_parts(slice, chunk, thread);
    if filtered_count >= hits_needed() && filtered_count <= CAPACITY {
        @unroll for (var turn = 0u; turn < TURNS; turn++) {
            if turn * WORKGROUP_SIZE + thread < filtered_count {
                own[turn] = filtered_entry(slice, chunk, turn * WORKGROUP_SIZE + thread);
            }
        }
        return filtered_count;
    }
# endif
    find_splitters(slice, chunk, thread);
    var count = CHUNK_LENGTH;
    if SELECTS {
        count = select_hits(slice, thread);
    } else {
        workgroupBarrier();
    }
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        let place = turn * WORKGROUP_SIZE + thread;
        if place < count {
            own[turn] = binned_entry_at(slice, chunk, select(place, offset_of_hit(entries[place].y), SELECTS));
        }
    }
    return count;
}

fn turn_counts_into_starts(thread: u32, lanes: u32) {
    const PER_THREAD = BINS / WORKGROUP_SIZE;
    var counts = array<u32, PER_THREAD>();
    var sum = 0u;
    @unroll for (var bin = 0u; bin < PER_THREAD; bin++) {
        counts[bin] = atomicLoad(&bins[thread * PER_THREAD + bin]);
        sum += counts[bin];
    }
    var start = sum_before(sum, thread, lanes);
    @unroll for (var bin = 0u; bin < PER_THREAD; bin++) {
        atomicStore(&bins[thread * PER_THREAD + bin], start);
        start += counts[bin];
    }
    if thread == WORKGROUP_SIZE - 1u {
        atomicStore(&bins[BINS], start);
    }
}

fn start_of(bin: u32) -> u32 {
    return atomicLoad(&bins[bin]);
}

// Leaves the threads' own entries in `entries`, in the order of their bins.
fn order_by_bin(count: u32, thread: u32, lanes: u32) {
    var places_in_bin = array<u32, TURNS>();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if turn * WORKGROUP_SIZE + thread < count {
            places_in_bin[turn] = atomicAdd(&bins[bin_in(own[turn])], 1u);
        }
    }
    workgroupBarrier();
    turn_counts_into_starts(thread, lanes);
    workgroupBarrier();
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if turn * WORKGROUP_SIZE + thread < count {
            entries[start_of(bin_in(own[turn])) + places_in_bin[turn]] = own[turn];
        }
    }
    if thread < COUNTED_AT_ONCE {
        entries[count + thread] = Entry(0u, 0xffffffffu);
    }
    workgroupBarrier();
}

// Reading past the bin's end is harmless: neither later bins nor the filling after the last beat the entry.
fn rank_of(entry: Entry) -> u32 {
    let end = start_of(bin_in(entry) + 1u);
    var rank = start_of(bin_in(entry));
    for (var first = rank; first < end; first += COUNTED_AT_ONCE) {
        @unroll for (var other = 0u; other < COUNTED_AT_ONCE; other++) {
            rank += u32(beats(entries[first + other], entry));
        }
    }
    return rank;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    order_by_bin(take_entries(slice, cell.chunk, thread), thread, lanes_of(group));

    // The share's ranks lie in these places, which are whole bins.
    let first = cell.share * SHARE_LENGTH;
    let last = min(first + SHARE_LENGTH, sizes.k) - 1u;
    let end = start_of(bin_in(entries[last]) + 1u);
    for (var place = start_of(bin_in(entries[first])) + thread; place < end; place += WORKGROUP_SIZE) {
        let entry = entries[place];
        let rank = rank_of(entry);
        let result = cell.chunk * sizes.k + rank;
        if rank >= first && rank <= last && result < sizes.results {
            store_result(slice, result, Entry(entry.x, index_at(slice, cell.chunk, entry.y & OFFSET_MASK)));
        }
    }
}
