// The part of collect.wgsl that applies whole lines. See lines.wgsl.
//
// Spans of lines are short and uneven. So BUNDLE_THREADS threads queue the records of each, and then all threads share
// out the queue, which holds QUEUE at a time. A thread has LINE_ITEMS vectors in flight.

# include "indices.wgsl"
# from "indices.wgsl" import renumbering
# from "common/buffers.wgsl" import input with context
# include "lines.wgsl"
{{ input("indices", binding=6) }}
@group(0) @binding(7) var<storage, read> line_records: array<u32>;
{{ renumbering("update_row", update_row_rank) }}

// The numbers of records, from the strip's first.
var<workgroup> queue: array<u32, QUEUE>;
var<workgroup> line_count: atomic<u32>;
var<workgroup> has_mixed_bundle: atomic<u32>;

// Those two, in a form that all threads can branch on together.
struct Summary {
    line_count: u32,
    has_mixed_bundle: u32,
}
var<workgroup> summary: Summary;

// A thread combines successive vectors for one place. That spares most atomics in the tile of a frequent token.
var<private> held_place: u32 = NOWHERE;
var<private> held: array<State, LINE_VECTOR>;

// The lines of a subgroup each begin with another part of their vectors, and so use different banks.
fn rotation_of(thread: u32) -> u32 {
    return thread / LINE_ACROSS % LINE_VECTOR;
}

fn flush_held(thread: u32) {
    @unroll for (var turn = 0u; turn < LINE_VECTOR; turn++) {
        if held_place != NOWHERE {
            apply(slot_of(held_place + (turn + rotation_of(thread)) % LINE_VECTOR, 0u), held[turn]);
        }
        held[turn] = EMPTY;
    }
}

// `number` is that of the vector's first update.
fn take_vector(vector: vec4<u32>, place: u32, number: u32, thread: u32) {
    if place != held_place {
        flush_held(thread);
        held_place = place;
    }
    var elements = vec4(0u);
    @unroll for (var part = 0u; part < 4u; part++) {
        elements[part] = element_at(vector, part % LINE_VECTOR, BITS);
    }
    let rotation = rotation_of(thread);
    elements = select(elements, elements.yzwx, (rotation & 1u) != 0u);
    elements = select(elements, elements.zwxy, (rotation & 2u) != 0u);
    @unroll for (var turn = 0u; turn < LINE_VECTOR; turn++) {
        held[turn] = combine(held[turn], state_of(elements[turn], number + (turn + rotation) % LINE_VECTOR));
    }
}

fn take_queue(cell: Coordinates, count: u32, thread: u32) {
    let column = thread % LINE_ACROSS * LINE_VECTOR;
    if thread >= LINE_ACROSS * LINE_DOWN || !has_column(cell, column) {
        return;
    }
    for (var first = thread / LINE_ACROSS; first < count; first += LINE_ITEMS * LINE_DOWN) {
        var places = array<u32, LINE_ITEMS>();
        var numbers = array<u32, LINE_ITEMS>();
        var vectors = array<vec4<u32>, LINE_ITEMS>();
        @unroll for (var item = 0u; item < LINE_ITEMS; item++) {
            let queued = queue[min(first + item * LINE_DOWN, count - 1u)];
            let record = line_records[line_record_index(cell, queued)];
            places[item] = (record & 0xffffu) + column;
            numbers[item] = line_start(cell, queued / BUNDLE_LINES * BUNDLE_LINES + (record >> 16u)) + column;
        }
        // Without the test, NVIDIA's compiler puts off each load until its vector is taken.
        @unroll for (var item = 0u; item < LINE_ITEMS; item++) {
            if numbers[item] != NOWHERE {
                vectors[item] = load_updates_vector(numbers[item] / LINE_VECTOR);
            }
        }
        @unroll for (var item = 0u; item < LINE_ITEMS; item++) {
            if first + item * LINE_DOWN < count {
                take_vector(vectors[item], places[item], numbers[item], thread);
            }
        }
    }
}

// A thread's share of a span: `count` records, BUNDLE_THREADS apart from `first` on. They are the tile's lines from
// number `start` on.
struct Claim {
    first: u32,
    count: u32,
    start: u32,
}

fn claim_lines(cell: Coordinates, bundle: u32, thread: u32) -> Claim {
    if bundle >= sizes.bundles {
        return Claim();
    }
    let span = spans[bundle_span_index(cell, cell.segment, bundle)];
    if span == MIXED {
        atomicStore(&has_mixed_bundle, 1u);
        return Claim();
    }
    let skipped = thread % BUNDLE_THREADS;
    let count = ((span >> 16u) + BUNDLE_THREADS - 1u - skipped) / BUNDLE_THREADS;
    if count == 0u {
        return Claim();
    }
    return Claim(bundle * BUNDLE_LINES + (span & 0xffffu) + skipped, count, atomicAdd(&line_count, count));
}

// Returns whether any bundle is mixed.
fn apply_lines(cell: Coordinates, thread: u32) -> bool {
    var found = Summary();
    var done = 0u;
    for (var first = 0u; first < sizes.bundles; first += WORKGROUP_SIZE / BUNDLE_THREADS) {
        let claim = claim_lines(cell, first + thread / BUNDLE_THREADS, thread);
        loop {
            // After it all claims are counted, and the last queue is taken.
            workgroupBarrier();
            for (var line = max(claim.start, done); line < min(claim.start + claim.count, done + QUEUE); line++) {
                queue[line - done] = claim.first + (line - claim.start) * BUNDLE_THREADS;
            }
            if thread == 0u {
                summary = Summary(atomicLoad(&line_count), atomicLoad(&has_mixed_bundle));
            }
            found = workgroupUniformLoad(&summary);
            let queued = min(found.line_count - done, QUEUE);
            take_queue(cell, queued, thread);
            done += queued;
            if done == found.line_count {
                break;
            }
        }
    }
    flush_held(thread);
    return found.has_mixed_bundle != 0u;
}
