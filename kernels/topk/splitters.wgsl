// A sorted sample of the chunk. Each of GROUPS groups draws DRAWS elements, and its best becomes a splitter.
// So the splitters lie densest among the best elements, and about as many elements fall between any two of those.

// The first and the last only guess where the elements end.
var<workgroup> splitters: array<Entry, GROUPS + 1u>;
var<workgroup> splitter_ranks: array<atomic<u32>, GROUPS>;

// The threads of one group.
# set members = min(WORKGROUP_SIZE // GROUPS, DRAWS)
// Four neighbouring threads, of different groups, draw from one place in each stratum. That shares a trip to memory.
const STRATA = GROUPS * DRAWS / 4u;

// The place within the stratum is hashed, so that a period in the data does not bias the sample.
fn drawn_offset(number: u32) -> u32 {
    let stratum = number / 4u;
    let start = stratum * (CHUNK_LENGTH / STRATA) + stratum * (CHUNK_LENGTH % STRATA) / STRATA;
    return start + ((stratum * 0x9e3779b9u) >> 20u) * (CHUNK_LENGTH / STRATA - 3u) / 4096u + number % 4u;
}

// Borrows `entries`.
fn find_splitters(seat: Seat, chunk: u32, thread: u32) {
    if thread < {{ members * GROUPS }}u {
        var best = entry_at(seat, chunk, drawn_offset(thread));
# for turn in range(1, DRAWS // members)
        best = better(best, entry_at(seat, chunk, drawn_offset(thread + {{ turn * members * GROUPS }}u)));
# endfor
        entries[thread] = best;
    }
    if thread < GROUPS {
        atomicStore(&splitter_ranks[thread], 0u);
    }
    workgroupBarrier();
# if members > 1
    if thread < GROUPS {
        var best = entries[thread];
#   for member in range(1, members)
        best = better(best, entries[thread + {{ member * GROUPS }}u]);
#   endfor
        entries[thread] = best;
    }
    workgroupBarrier();
# endif

# set counters = min(WORKGROUP_SIZE // GROUPS, GROUPS // 8)
    let champion = entries[thread % GROUPS];
    if thread < {{ counters * GROUPS }}u {
        let first = thread / GROUPS * {{ GROUPS // counters }}u;
        var rank = 0u;
# for other in range(GROUPS // counters)
        rank += u32(beats(entries[first + {{ other }}u], champion));
# endfor
        atomicAdd(&splitter_ranks[thread % GROUPS], rank);
    }
    workgroupBarrier();
    if thread < GROUPS {
        splitters[atomicLoad(&splitter_ranks[thread]) + 1u] = champion;
    }
    workgroupBarrier();
    if thread == 0u {
        let high = splitters[1].x;
        let low = splitters[GROUPS - 1u].x;
        splitters[0] = Entry(high + min(TOP_KEY - high, high - splitters[1u + GROUPS / 8u].x), 0u);
        splitters[GROUPS] = Entry(low - min(low, splitters[GROUPS - 1u - GROUPS / 8u].x - low), LAST.y);
    }
    {{ "workgroupBarrier();" if not selects }}
}
