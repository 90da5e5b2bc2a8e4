// A workgroup applies the records that partition.wgsl left for its tile, which are one span of each chunk.
// SPAN_THREADS threads share a span, and they take ITEMS spans at a time. With IS_ONE_STEP, that is all of them.
// With FINDS_LINES, whole lines may take the place of most chunks: see lines.wgsl.

# from "common/buffers.wgsl" import input with context
# include "cells.wgsl"
# include "common/packed.wgsl"
# include "reduction.wgsl"
# include "tile.wgsl"
# include "records.wgsl"
@group(0) @binding(0) var<storage, read> records: array<PackedRecord>;
@group(0) @binding(1) var<storage, read> spans: array<u32>;
@group(0) @binding(4) var<storage, read> combined: array<State>;
{{ input("updates", binding=5, width=LINE_VECTOR) }}
# if FINDS_LINES
#   include "collect_lines.wgsl"
# endif

// How far apart the chunks of a thread's spans are.
const STRIDE = WORKGROUP_SIZE / SPAN_THREADS;

alias Spans = array<u32, ITEMS>;

fn has_records(cell: Coordinates, chunk: u32, has_lines: bool) -> bool {
# if FINDS_LINES
    if has_lines && chunk < sizes.chunks {
        return spans[bundle_span_index(cell, cell.segment, chunk / BUNDLE)] == MIXED;
    }
# endif
    return chunk < sizes.chunks;
}

fn load_spans(cell: Coordinates, first_chunk: u32, has_lines: bool) -> Spans {
    var found = Spans();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        if has_records(cell, first_chunk + item * STRIDE, has_lines) {
            found[item] = spans[span_index(cell, cell.segment, first_chunk + item * STRIDE)];
        }
    }
    return found;
}

alias Loaded = array<PackedRecord, ITEMS>;

fn states_of(loaded: Loaded, first_chunk: u32) -> array<State, ITEMS> {
    var found = array<State, ITEMS>();
    var has_combined = false;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        let record = unpack_record(loaded[item]);
        // `state_of` reads the number for NONE and else the bits, and the payload is whichever it reads.
        found[item] = state_of(record.payload, record.payload);
        has_combined |= record.is_combined;
    }
    if has_combined {
        @unroll for (var item = 0u; item < ITEMS; item++) {
            let record = unpack_record(loaded[item]);
            if record.is_combined {
                found[item] = combined[(first_chunk + item * STRIDE) * PARTITION_THREADS + record.payload];
            }
        }
    }
    return found;
}

fn apply_spans(found: Spans, first_chunk: u32, thread: u32) {
    var starts = Spans();
    var counts = Spans();
    var longest = 0u;
    @unroll for (var item = 0u; item < ITEMS; item++) {
        starts[item] = (first_chunk + item * STRIDE) * CHUNK + (found[item] & 0xffffu);
        counts[item] = found[item] >> 16u;
        longest = max(longest, counts[item]);
    }
    for (var number = thread % SPAN_THREADS; number < longest; number += SPAN_THREADS) {
        var loaded = Loaded();
        @unroll for (var item = 0u; item < ITEMS; item++) {
            if number < counts[item] {
                loaded[item] = records[starts[item] + number];
            }
        }
        let updates = states_of(loaded, first_chunk);
        @unroll for (var item = 0u; item < ITEMS; item++) {
            if number < counts[item] {
                apply(slot_of(unpack_record(loaded[item]).place, 0u), updates[item]);
            }
        }
    }
}

// `loaded` is what `load_spans` gave for the thread's first chunks.
fn apply_chunks(cell: Coordinates, loaded: Spans, has_lines: bool, thread: u32) {
    var next = loaded;
    var chunk = thread / SPAN_THREADS;
    loop {
        let found = next;
        let following = chunk + ITEMS * STRIDE;
        if !IS_ONE_STEP {
            next = load_spans(cell, following, has_lines);
        }
        apply_spans(found, chunk_number(cell, chunk), thread);
        if IS_ONE_STEP || following >= sizes.chunks {
            break;
        }
        chunk = following;
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = coordinates_of(group);
    let tile = tile_of(cell);

    // The loads are on their way while the states are cleared.
    let originals = load_originals(tile, thread);
    let has_lines = {{ "expects_lines()" if FINDS_LINES else "false" }};
    var found = Spans();
    if !has_lines {
        found = load_spans(cell, thread / SPAN_THREADS, false);
    }
    clear_tile(thread);

    var has_chunks = !has_lines;
# if FINDS_LINES
    if has_lines {
        has_chunks = apply_lines(cell, thread);
        found = Spans();
        if has_chunks {
            found = load_spans(cell, thread / SPAN_THREADS, true);
        }
    }
# endif
    if has_chunks {
        apply_chunks(cell, found, has_lines, thread);
    }
    store_tile(tile, thread, originals);
}
