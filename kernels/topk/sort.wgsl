// Large k: a workgroup sorts up to CAPACITY entries of one chunk of a row.
//   1. A sample of the chunk gives splitters.
//   2. With SELECTS, one of them is a threshold that picks out the best elements. Otherwise all are taken.
//   3. The splitters tell each entry's bin.
//   4. The entries are put in the order of their bins, and ranked within each by counting.
// With IS_SPLIT, filter.wgsl has done steps 1 to 3, and they are repeated only if what it left cannot serve.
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
# include "order.wgsl"
# if IS_SPLIT
#   include "filtered.wgsl"
# endif

// Steps 1 to 3. Returns the ranks of the entries taken, which include the share's.
fn take_entries(slice: Slice, chunk: u32, share: Ranks, thread: u32) -> Ranks {
# if IS_SPLIT
    let gathered = gather_own(slice, chunk, share, thread);
    if gathered.count > 0u {
        return gathered;
    }
# endif
    find_splitters(slice, chunk, thread);
    var taken = Ranks(0u, CHUNK_LENGTH);
    if SELECTS {
        taken = select_hits(slice, chunk, share, thread);
    } else {
        workgroupBarrier();
    }
    take_own(slice, chunk, taken.count, thread);
    return taken;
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
    let first = cell.share * SHARE_LENGTH;
    let share = Ranks(first, min(SHARE_LENGTH, sizes.k - first));
    let taken = take_entries(slice, cell.chunk, share, thread);
    order_by_bin(taken.count, thread, lanes_of(group));

    // The share's ranks lie in these places, which are whole bins.
    let start = start_of(bin_in(entries[first - taken.first]));
    let end = start_of(bin_in(entries[first - taken.first + share.count - 1u]) + 1u);
    for (var place = start + thread; place < end; place += WORKGROUP_SIZE) {
        let entry = entries[place];
        let rank = taken.first + rank_of(entry);
        let result = cell.chunk * sizes.k + rank;
        if rank - first < share.count && result < sizes.results {
            store_result(slice, result, Entry(entry.x, index_at(slice, cell.chunk, entry.y & OFFSET_MASK)));
        }
    }
}
