// Gathers a share's entries from what filter.wgsl left for a chunk: the buckets that hold its ranks, from each of the
// PARTS parts. Needs select.wgsl, order.wgsl, BUCKETS, and PART_CAPACITY: the places that each part has.

# from "common/buffers.wgsl" import input with context
{{ input("filtered", binding=3, width=2) }}
{{ input("bucket_starts", binding=4) }}

// For each part, how many entries of all parts before it come before the share's buckets, and before their end.
// The spare one counts all parts.
var<workgroup> skipped: array<u32, PARTS + 1u>;
var<workgroup> passed: array<u32, PARTS + 1u>;

fn first_part(slice: Slice, chunk: u32) -> u32 {
    return (row_number(slice) * sizes.chunks + chunk) * PARTS;
}

// A thread adds up one bucket over the parts, which tells the ranks that it holds.
fn find_buckets(slice: Slice, chunk: u32, share: Ranks, thread: u32) {
    var sums = array<vec2<u32>, PARTS + 1u>();
    @unroll for (var part = 0u; part < PARTS; part++) {
        let bucket = (first_part(slice, chunk) + part) * (BUCKETS + 1u) + thread;
        sums[part + 1u] = sums[part] + vec2(load_bucket_starts(bucket), load_bucket_starts(bucket + 1u));
    }
    if sums[PARTS].x <= share.first && share.first < sums[PARTS].y {
        @unroll for (var part = 1u; part <= PARTS; part++) {
            skipped[part] = sums[part].x;
        }
    }
    if sums[PARTS].x < hits_needed(share) && hits_needed(share) <= sums[PARTS].y {
        @unroll for (var part = 1u; part <= PARTS; part++) {
            passed[part] = sums[part].y;
        }
    }
}

fn filtered_entry(slice: Slice, chunk: u32, place: u32) -> Entry {
    var part = 0u;
    @unroll for (var step = 1u << firstLeadingBit(PARTS - 1u); step > 0u; step /= 2u) {
        let later = min(part + step, PARTS);
        part = select(part, later, passed[later] - skipped[later] <= place);
    }
    let place_in_part = place + skipped[part + 1u] - passed[part];
    return load_filtered_vector((first_part(slice, chunk) + part) * PART_CAPACITY + place_in_part).xy;
}

// The count is 0 if the parts have too few entries, or the buckets too many.
fn gather_own(slice: Slice, chunk: u32, share: Ranks, thread: u32) -> Ranks {
    if thread < BUCKETS {
        find_buckets(slice, chunk, share, thread);
    }
    let end = workgroupUniformLoad(&passed[PARTS]);
    var first = 0u;
    if BUCKETS > 1u {
        first = workgroupUniformLoad(&skipped[PARTS]);
    }
    let count = select(0u, end - first, end - first <= CAPACITY);
    @unroll for (var turn = 0u; turn < TURNS; turn++) {
        if turn * WORKGROUP_SIZE + thread < count {
            own[turn] = filtered_entry(slice, chunk, turn * WORKGROUP_SIZE + thread);
        }
    }
    return Ranks(first, count);
}
