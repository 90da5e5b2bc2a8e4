// Ordered bins that seldom hold many entries: the splitters cut the entries into rows,
// and each row is cut evenly into ROW_BINS.

// First each bin's count, and then where it starts. The spare one has where the row ends.
var<workgroup> bins: array<array<atomic<u32>, ROW_BINS + 1u>, GROUPS>;
var<workgroup> row_totals: array<u32, GROUPS>;

fn clear_bins(thread: u32) {
# for first in range(0, GROUPS * ROW_BINS, WORKGROUP_SIZE)
    atomicStore(&bins[({{ first }}u + thread) / ROW_BINS % GROUPS][thread % ROW_BINS], 0u);
# endfor
}

fn bin_of(entry: Entry) -> u32 {
    var row = 0u;
# for power in range(GROUPS.bit_length() - 1) | reverse
    row += select(0u, {{ 2 ** power }}u, beats(splitters[row + {{ 2 ** power }}u], entry));
# endfor
    let high = splitters[row];
    let low = splitters[row + 1u];
    let within = select(select(entry, high, entry.x > high.x), low, entry.x < low.x);
    // A row of few keys is cut by offsets too.
    let scale = select(vec2(1u, 0u), vec2(CHUNK_LENGTH, 1u), high.x - low.x < 0xffffffffu / CHUNK_LENGTH - 1u);
    let width = (high.x - low.x) * scale.x + (low.y - high.y) * scale.y;
    let height = (within.x - low.x) * scale.x + (low.y - within.y) * scale.y;
    return (row + 1u) * ROW_BINS - 1u - (height >> firstLeadingBit((width / (ROW_BINS / 2u)) | 1u));
}

// Turns the counts into starts.
fn lay_out_bins(thread: u32) {
    workgroupBarrier();
    if thread < GROUPS {
        row_totals[thread] = 0u{% for bin in range(ROW_BINS) %} + atomicLoad(&bins[thread][{{ bin }}]){% endfor %};
    }
    workgroupBarrier();
    if thread < GROUPS {
        var start = 0u;
# for row in range(GROUPS - 1)
        start += select(0u, row_totals[{{ row }}], {{ row }}u < thread);
# endfor
# for bin in range(ROW_BINS)
        let count{{ bin }} = atomicLoad(&bins[thread][{{ bin }}]);
# endfor
# for bin in range(ROW_BINS)
        atomicStore(&bins[thread][{{ bin }}], start);
        start += count{{ bin }};
# endfor
        atomicStore(&bins[thread][ROW_BINS], start);
    }
    workgroupBarrier();
}

// With `after` = 1, where it ends.
fn start_of(bin: u32, after: u32) -> u32 {
    return atomicLoad(&bins[bin / ROW_BINS][bin % ROW_BINS + after]);
}
