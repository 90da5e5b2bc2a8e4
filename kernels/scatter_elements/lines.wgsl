// A line is a strip's updates at one position along the axis. Where whole feature vectors move together, its indices
// are equal. Then one record stands for the line, and collect.wgsl reads it straight from `updates`.
//
// A bundle is BUNDLE consecutive chunks. Its lines are sorted as a chunk's updates are, into room for BUNDLE_LINES
// records of one word each, in `line_records`. If the indices of any line differ, all of the bundle's spans are MIXED,
// and its chunks have a record for each update.
//
// Threads lie LINE_ACROSS a line's vectors of LINE_VECTOR updates, and LINE_DOWN the lines.
// Needs records.wgsl, load_indices, update_row, and sizes.count and sizes.pitch as in updates.wgsl.

const MIXED = 0xffffffffu;
const BUNDLE_LINES = BUNDLE * CHUNK / COLUMNS;
const LINE_ACROSS = COLUMNS / LINE_VECTOR;
const LINE_DOWN = WORKGROUP_SIZE / LINE_ACROSS;

// A guess that all workgroups share, so that other indices pay nothing for the search: the first, middle and last
// lines each begin with two equal indices. If all three aim at one place, records of updates combine better.
fn expects_lines() -> bool {
    var firsts = vec3(0u);
    var seconds = vec3(0u);
    @unroll for (var sample = 0u; sample < 3u; sample++) {
        let start = sample * (sizes.count - 1u) / 2u * sizes.pitch;
        firsts[sample] = load_indices(start);
        seconds[sample] = load_indices(start + 1u);
    }
    return all(firsts == seconds) && any(firsts != firsts.yzx);
}

// A segment's spans of bundles follow those of chunks.
fn bundle_span_index(cell: Coordinates, segment: u32, bundle: u32) -> u32 {
    return span_index(cell, segment, sizes.chunks + bundle);
}

// `number` counts from the strip's first record. A record has the line's number in the bundle in its high half, and
// the place where it begins in the low one.
fn line_record_index(cell: Coordinates, number: u32) -> u32 {
    return (cell.block * sizes.strips + cell.strip) * sizes.bundles * BUNDLE_LINES + number;
}

// The index in `updates` at which a line begins.
fn line_start(cell: Coordinates, line: u32) -> u32 {
    return (update_row(cell.block) * sizes.count + line) * sizes.pitch + cell.strip * COLUMNS;
}

// `indices` may be smaller than `data`.
fn has_column(cell: Coordinates, column: u32) -> bool {
    return update_row(cell.block) != NOWHERE && cell.strip * COLUMNS + column < sizes.pitch;
}
