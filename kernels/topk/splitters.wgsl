// A sorted sample of a chunk. Each of GROUPS groups draws DRAWS elements, and its best becomes a splitter. So the
// splitters lie densest among the best elements, and about as many elements fall between any two of those.
// Needs GROUPS, DRAWS and chunk.wgsl, whose `entries` it overwrites.

# include "blocks.wgsl"

// The best first. Splitters 0 and GROUPS only guess where the elements end.
var<workgroup> splitters: array<Entry, GROUPS + 1u>;
var<workgroup> splitter_ranks: array<atomic<u32>, GROUPS>;

const THREADS_PER_GROUP = min(WORKGROUP_SIZE / GROUPS, DRAWS);
// Four neighbouring threads, of different groups, draw from one place in each stratum. That shares a trip to memory.
const STRATA = GROUPS * DRAWS / 4u;

// The place within the stratum is hashed, so that a period in the data does not bias the sample.
fn drawn_offset(draw: u32) -> u32 {
    let stratum = draw / 4u;
    let start = stratum * (CHUNK_LENGTH / STRATA) + stratum * (CHUNK_LENGTH % STRATA) / STRATA;
    return start + ((stratum * 0x9e3779b9u) >> 20u) * (CHUNK_LENGTH / STRATA - 3u) / 4096u + draw % 4u;
}

// Each group's best, as blocks.wgsl counts them.
var<workgroup> sample: array<Block, GROUPS / BLOCK>;

fn draw_sample(slice: Slice, chunk: u32, thread: u32) {
    const THREADS = THREADS_PER_GROUP * GROUPS;
    var best = Entry();
    if thread < THREADS {
        // A group's threads draw from consecutive stretches of the chunk, so that the first of equal draws wins.
        const PER_THREAD = DRAWS / THREADS_PER_GROUP;
        let first = thread / GROUPS * GROUPS * PER_THREAD + thread % GROUPS;
        best = entry_at(slice, chunk, drawn_offset(first));
        @unroll for (var draw = 1u; draw < PER_THREAD; draw++) {
            let later = entry_at(slice, chunk, drawn_offset(first + draw * GROUPS));
            best = select(best, later, overtakes(later, best));
        }
    }
    if THREADS_PER_GROUP > 1u {
        entries[thread] = best;
        workgroupBarrier();
    }
    if thread < GROUPS {
        @unroll for (var first = GROUPS; first < THREADS; first += GROUPS) {
            best = select(best, entries[first + thread], overtakes(entries[first + thread], best));
        }
        sample[thread / BLOCK].entries[thread % BLOCK] = listed(best);
    }
}

// The first and the last splitter are visible only after another barrier.
fn find_splitters(slice: Slice, chunk: u32, thread: u32) {
    draw_sample(slice, chunk, thread);
    workgroupBarrier();

    // Several threads count those that beat a group's best, each in SPAN blocks.
    const SPAN = max(GROUPS * GROUPS / BLOCK / WORKGROUP_SIZE, 1u);
    let own = sample[thread % GROUPS / BLOCK].entries[thread % BLOCK];
    if thread / GROUPS < GROUPS / BLOCK / SPAN {
        var count = 0u;
        @unroll for (var block = 0u; block < SPAN; block++) {
            count += count_in(sample[thread / GROUPS * SPAN + block], own);
        }
        atomicAdd(&splitter_ranks[thread % GROUPS], count);
    }
    workgroupBarrier();
    if thread < GROUPS {
        splitters[atomicLoad(&splitter_ranks[thread]) + 1u] = unlisted(own);
    }
    workgroupBarrier();

    if thread == 0u {
        let high = splitters[1].x;
        let low = splitters[GROUPS - 1u].x;
        splitters[0] = Entry(high + min(TOP_KEY - high, high - splitters[1u + GROUPS / 8u].x), 0u);
        splitters[GROUPS] = Entry(low - min(low, splitters[GROUPS - 1u - GROUPS / 8u].x - low), LAST_OFFSET);
    }
}
