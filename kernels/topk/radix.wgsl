// Radix select: keeps exactly the best sizes.k elements of each row, in the order of their indices, for sorting.
// A workgroup takes one chunk of a row. `count` runs once for each byte of the keys, from the top, and finds how often
// each digit occurs among the elements that agree with the k-th best so far. `keep` then knows the k-th best key, and
// how many elements each earlier chunk keeps. Needs PASS: the number of `count` dispatches before this one.

# from "common/buffers.wgsl" import input, output with context
# include "common/workgroup.wgsl"
# include "common/rows.wgsl"
# include "common/keys.wgsl"
# include "elements.wgsl"
# include "scan.wgsl"
{{ input("earlier_counts", binding=1) }}
{{ output("counts", binding=2) }}
{{ output("values", binding=3) }}
{{ output("indices", binding=4) }}

// A thread for each digit.
const_assert WORKGROUP_SIZE == 256u;

struct Progress {
    prefix: u32,  // the digits of the k-th best key that are known
    wanted: u32,  // of the row's elements with that prefix
    earlier_above: u32,  // the elements of earlier chunks with a greater prefix,
    earlier_equal: u32,  // and with that prefix
}

// For each chunk, a pass leaves a count for each digit, the greatest first, and then the progress that it began with.
fn record_of(slice: Slice, chunk: u32) -> u32 {
    return (row_number(slice) * sizes.chunks + chunk) * RECORD_WORDS;
}

// The chunks' counts are loaded so many at a time.
const CHUNKS_AT_ONCE = 16u;

// The part of the progress that the thread of the k-th best key's digit knows, and the part that those before it do.
var<workgroup> found_digit: u32;
var<workgroup> found_wanted: u32;
var<workgroup> found_equal: u32;
var<workgroup> found_above: atomic<u32>;

fn progress_so_far(slice: Slice, chunk: u32, thread: u32, lanes: u32) -> Progress {
    var in_row = 0u;
    var in_earlier = 0u;
    for (var first = 0u; first < sizes.chunks; first += CHUNKS_AT_ONCE) {
        @unroll for (var other = 0u; other < CHUNKS_AT_ONCE; other++) {
            let count = load_earlier_counts(record_of(slice, min(first + other, sizes.chunks - 1u)) + thread);
            in_row += select(0u, count, first + other < sizes.chunks);
            in_earlier += select(0u, count, first + other < chunk);
        }
    }
    let before = record_of(slice, chunk) + WORKGROUP_SIZE;
    let wanted = load_earlier_counts(before + 1u);
    let above = sum_before(in_row, thread, lanes);
    if above + in_row < wanted {
        atomicAdd(&found_above, in_earlier);
    } else if above < wanted {
        found_digit = 255u - thread;
        found_wanted = wanted - above;
        found_equal = in_earlier;
    }
    workgroupBarrier();
    let prefix = (load_earlier_counts(before) << 8u) | found_digit;
    return Progress(prefix, found_wanted, load_earlier_counts(before + 2u) + atomicLoad(&found_above), found_equal);
}

var<workgroup> histogram: array<atomic<u32>, WORKGROUP_SIZE>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn count(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    var progress = Progress(0u, sizes.k, 0u, 0u);
# if PASS
    progress = progress_so_far(slice, cell.chunk, thread, lanes_of(group));
# endif
    for (var step = 0u; step < sizes.steps; step++) {
        let first = slice.first + step * STEP;
        let items = load_items(slice, first);
        @unroll for (var item = 0u; item < ITEMS; item++) {
            let digits = key_of(items[item].x) >> (KEY_BITS - min(8u * PASS + 8u, KEY_BITS));
            if (digits >> 8u) == progress.prefix && first + item * THREADS_PER_ROW < sizes.length {
                atomicAdd(&histogram[255u - digits % 256u], 1u);
            }
        }
    }
    workgroupBarrier();
    let record = record_of(slice, cell.chunk);
    store_counts(record + thread, atomicLoad(&histogram[thread]));
    if thread == 0u {
        store_counts(record + WORKGROUP_SIZE, progress.prefix);
        store_counts(record + WORKGROUP_SIZE + 1u, progress.wanted);
        store_counts(record + WORKGROUP_SIZE + 2u, progress.earlier_above);
    }
}

var<workgroup> passed_after: vec2<u32>;

@compute @workgroup_size(WORKGROUP_SIZE)
fn keep(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let slice = slice_of(cell, thread);
    let progress = progress_so_far(slice, cell.chunk, thread, lanes_of(group));
    // How many elements before the step are above the k-th best key, and equal to it.
    var passed = vec2(progress.earlier_above, progress.earlier_equal);
    for (var step = 0u; step < sizes.steps; step++) {
        // Here a thread's elements are consecutive. It counts both kinds in the halves of one word.
        let first = (cell.chunk * sizes.steps + step) * STEP + thread * ITEMS;
        var elements = array<u32, ITEMS>();
        var counted = 0u;
        @unroll for (var item = 0u; item < ITEMS; item++) {
            elements[item] = element_in_row(slice, first + item);
            let key = key_of(elements[item]);
            counted += u32(key > progress.prefix) + (u32(key == progress.prefix) << 16u);
        }
        let in_step = sum_before(counted, thread, lanes_of(group));
        var before = passed + vec2(in_step & 0xffffu, in_step >> 16u);
        @unroll for (var item = 0u; item < ITEMS; item++) {
            let key = key_of(elements[item]);
            if key > progress.prefix || (key == progress.prefix && before.y < progress.wanted) {
                let kept_before = before.x + min(before.y, progress.wanted);
                let place = (slice.outer * sizes.k + kept_before) * inner() + slice.column;
                store_values(place, elements[item]);
                store_indices(place, first + item);
            }
            before += vec2(u32(key > progress.prefix), u32(key == progress.prefix));
        }
        if thread == WORKGROUP_SIZE - 1u {
            passed_after = before;
        }
        workgroupBarrier();
        passed = passed_after;
    }
}
