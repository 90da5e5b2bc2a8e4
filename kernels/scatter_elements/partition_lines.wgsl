// The part of partition.wgsl that sorts the lines of a bundle, for which it reads no updates. See lines.wgsl.

# from "common/buffers.wgsl" import input with context
# include "lines.wgsl"
// `indices` once more, in wider vectors.
{{ input("line_indices", binding=5, width=LINE_VECTOR) }}
@group(0) @binding(6) var<storage, read_write> line_records: array<u32>;

// The lines whose records a thread makes.
const OWN_LINES = (BUNDLE_LINES + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE;

var<workgroup> has_mixed_line: atomic<u32>;
// The same, in a form that all threads can branch on together.
var<workgroup> is_mixed: bool;

// Whether any of the thread's vectors holds an index other than the first of its line.
fn finds_mixed_line(cell: Coordinates, first_line: u32, thread: u32) -> bool {
    let column = thread % LINE_ACROSS * LINE_VECTOR;
    var differences = 0u;
    if has_column(cell, column) {
        @unroll for (var line = 0u; line < BUNDLE_LINES; line += LINE_DOWN) {
            // Loads that no branch guards can all be in flight at once.
            let start = line_start(cell, min(first_line + line + thread / LINE_ACROSS, sizes.count - 1u));
            let leading = load_indices(start);
            let vector = load_line_indices_vector((start + column) / LINE_VECTOR);
            @unroll for (var part = 0u; part < LINE_VECTOR; part++) {
                differences |= vector[part] ^ leading;
            }
        }
    }
    return differences != 0u;
}

// Returns false if the bundle is mixed.
fn partition_lines(cell: Coordinates, bundle: u32, thread: u32) -> bool {
    let first_line = bundle * BUNDLE_LINES;
    var indices = array<u32, OWN_LINES>();
    @unroll for (var turn = 0u; turn < OWN_LINES; turn++) {
        let line = turn * WORKGROUP_SIZE + thread;
        indices[turn] = NO_INDEX;
        if line < BUNDLE_LINES && first_line + line < sizes.count && has_column(cell, 0u) {
            indices[turn] = load_indices(line_start(cell, first_line + line));
        }
    }
    if finds_mixed_line(cell, first_line, thread) {
        atomicStore(&has_mixed_line, 1u);
    }
    var ranks = array<u32, OWN_LINES>();
    @unroll for (var turn = 0u; turn < OWN_LINES; turn++) {
        ranks[turn] = rank_in_segment(wrapped(indices[turn]), thread);
    }
    workgroupBarrier();

    let mixed = atomicLoad(&has_mixed_line) != 0u;
    @unroll for (var first = 0u; first < MAX_SEGMENTS; first += WORKGROUP_SIZE) {
        let segment = first + thread;
        if segment < sizes.segments {
            spans[bundle_span_index(cell, segment, bundle)] = select(allot_span(segment), MIXED, mixed);
        }
    }
    if thread == 0u {
        is_mixed = mixed;
    }
    if workgroupUniformLoad(&is_mixed) {
        return false;
    }
    @unroll for (var turn = 0u; turn < OWN_LINES; turn++) {
        let along = wrapped(indices[turn]);
        if along < sizes.length {
            let record = along % SEGMENT * COLUMNS + ((turn * WORKGROUP_SIZE + thread) << 16u);
            line_records[line_record_index(cell, first_line + span_start(along, thread) + ranks[turn])] = record;
        }
    }
    return true;
}
