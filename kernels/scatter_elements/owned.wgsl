// A workgroup owns a tile of the output, ROWS x SEGMENT x COLUMNS, and keeps its states in workgroup memory.
// It reads every update of its rows and columns, and skips those that aim at another segment. So copying,
// scattering and narrowing are one dispatch, with no atomic in device memory.
// With CHUNKS above 1, workgroups share out the updates and write their states for sweep.wgsl to combine.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
{{ tensor.input("indices", 0, VECTOR) }}
{{ tensor.input("updates", 1, VECTOR) }}
# if CHUNKS == 1
{{ tensor.input("data", 2, DATA_VECTOR) }}
{{ tensor.output("output", 3, DATA_VECTOR) }}
# else
{{ tensor.output("partials", 2, DATA_VECTOR) }}
# endif

const TILE = ROWS * SEGMENT * COLUMNS;
// Threads lie ACROSS the columns, then DOWN the updates of a row, then over the rows.
// A vector lies along the axis if there is only one column, and else across the columns.
const ACROSS = COLUMNS / SLOTS;
const POSITIONS = COUNT / (VECTOR / SLOTS);

// The elements of a vector lie in separate planes, and a small tile is kept REPLICAS times over, side by side.
// Both let neighbouring threads use different banks.
const PLANE = (TILE + PLANES - 1u) / PLANES * REPLICAS;
const SLOT_COUNT = PLANES * PLANE;
var<workgroup> states: array<atomic<u32>, WORDS * SLOT_COUNT>;
# include "reduction.wgsl"
# include "states.wgsl"
# include "pending.wgsl"

fn slot_in_plane(plane: u32, line: u32, replica: u32, across: u32) -> u32 {
    return plane * PLANE + line * (REPLICAS * ACROSS) + (replica * ACROSS + across);
}

// For the element `part` of an update vector that aims `along` the segment of `row`.
fn slot_of(row: u32, along: u32, part: u32, thread: u32) -> u32 {
    let line = row * SEGMENT + along;
# if INNER == 1
    return slot_in_plane(line % PLANES, line / PLANES, thread % REPLICAS, 0u);
# else
    return slot_in_plane(part, line, thread / ACROSS % REPLICAS, thread % ACROSS);
# endif
}

// The state of the element `part` of the tile's number'th data vector.
fn total_at(number: u32, part: u32) -> State {
# if DATA_VECTOR % PLANES == 0
    let plane = part % PLANES;
    let cell = number * (DATA_VECTOR / PLANES) + part / PLANES;
# else
    let plane = (number * DATA_VECTOR + part) % PLANES;
    let cell = (number * DATA_VECTOR + part) / PLANES;
# endif
    let line = cell / ACROSS;
    var total = get_state(slot_in_plane(plane, line, line % REPLICAS, cell % ACROSS));
# for replica in range(1, REPLICAS)
    total = combine(total, get_state(slot_in_plane(plane, line, (line + {{ replica }}u) % REPLICAS, cell % ACROSS)));
# endfor
    return total;
}

// Where the place'th element of the tile lies in the output, or NOWHERE.
fn output_index(cell: Cell, place: u32) -> u32 {
# if is_contiguous
    let index = cell.block * TILE + place;
    return select(NOWHERE, index, place < TILE && index < OUTER * LENGTH * INNER);
# else
    let outer = cell.block * ROWS + place / (SEGMENT * COLUMNS);
    let along = cell.segment * SEGMENT + place / COLUMNS % SEGMENT;
    let column = cell.tile * COLUMNS + place % COLUMNS;
    let exists = place < TILE && outer < OUTER && along < LENGTH && column < INNER;
    return select(NOWHERE, (outer * LENGTH + along) * INNER + column, exists);
# endif
}

// A row or column of `data` as numbered in `indices`, which may be smaller. `axes` lists both extents.
# macro counterpart(name, axes)
fn {{ name }}(in_data: u32) -> u32 {
    var rest = in_data;
    var number = 0u;
    var exists = true;
#   set stride = namespace(value=1)
#   for ours, theirs in axes
    exists &= rest{{ " %% %du" % theirs if not loop.last }} < {{ ours }}u;
    number += rest{{ " %% %du" % theirs if not loop.last }} * {{ stride.value }}u;
    rest /= {{ theirs }}u;
#     set stride.value = stride.value * ours
#   endfor
    return select(NOWHERE, number, exists);
}
# endmacro
{{ counterpart("update_row", outer_axes) }}
{{ counterpart("update_column", inner_axes) }}

// One step's updates. An index of NOWHERE_ALONG stands where there is none.
struct Batch {
    indices: array<vec4<u32>, ITEMS>,
    updates: array<vec4<u32>, ITEMS>,
}
const NOWHERE_ALONG = 0x7fffffffu;

fn vector_index(origin: u32, position: u32) -> u32 {
    return origin + position * (UPDATE_INNER / SLOTS);
}

fn load_batch(origin: u32, first: u32, end: u32) -> Batch {
    var batch = Batch();
# for item in range(ITEMS)
    batch.indices[{{ item }}] = vec4(NOWHERE_ALONG);
    if IS_EVEN || first + {{ item * DOWN }}u < end {
        batch.indices[{{ item }}] = indices_vector(vector_index(origin, first + {{ item * DOWN }}u));
#   if not seldom_hits
        batch.updates[{{ item }}] = updates_vector(vector_index(origin, first + {{ item * DOWN }}u));
#   endif
    }
# endfor
    return batch;
}

fn store_results(cell: Cell, number: u32, index: u32, originals: vec4<u32>) {
    if index == NOWHERE {
        return;
    }
    let totals = array({% for part in range(DATA_VECTOR) %}total_at(number, {{ part }}u), {% endfor %});
# if CHUNKS == 1
    var results = vec4(0u);
#   for part in range(DATA_VECTOR)
    {{ tensor.put("output", "results", part, "finish(%s, totals[%d])" % (tensor.low("data", "originals", part), part)) }}
#   endfor
    store_output(index / DATA_VECTOR, results);
# else
#   for word in range(WORDS)
    let start{{ word }} = ({{ word }}u * CHUNKS + cell.chunk) * OUTER * LENGTH * INNER;
    store_partials((start{{ word }} + index) / DATA_VECTOR, vec4({% for part in range(4) %}totals[{{ part % DATA_VECTOR }}][{{ word }}], {% endfor %}));
#   endfor
# endif
}

fn load_originals(index: u32) -> vec4<u32> {
# if CHUNKS == 1
    if index != NOWHERE {
        return data_vector(index / DATA_VECTOR);
    }
# endif
    return vec4(0u);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
# if pair_distances
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
# endif
) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let row = thread / (ACROSS * DOWN);
    let outer = update_row(cell.block * ROWS + row);
    let inner = update_column(cell.tile * COLUMNS + thread % ACROSS * SLOTS);
    let origin = (outer * COUNT * UPDATE_INNER + inner) / VECTOR;
    let end = select(0u, POSITIONS, row < ROWS && outer != NOWHERE && inner != NOWHERE);
    let segment_start = cell.segment * SEGMENT;
    var first = cell.chunk * STEPS * ITEMS * DOWN + thread / ACROSS % DOWN;

    // Loads start before the states are cleared.
    var batch = load_batch(origin, first, end);
# set data_turns = (ROWS * SEGMENT * COLUMNS - 1) // (WORKGROUP_SIZE * DATA_VECTOR) + 1
# for turn in range(data_turns) if data_turns <= 4
    let index{{ turn }} = output_index(cell, ({{ turn }}u * WORKGROUP_SIZE + thread) * DATA_VECTOR);
    let originals{{ turn }} = load_originals(index{{ turn }});
# endfor
# for slot in range(0, PLANES * ((ROWS * SEGMENT * COLUMNS - 1) // PLANES + 1) * REPLICAS, WORKGROUP_SIZE)
    {{ "if %du + thread < SLOT_COUNT" % slot if loop.last }} {
        set_state({{ slot }}u + thread, EMPTY);
    }
# endfor
    workgroupBarrier();

    var pending = array<Pending, SLOTS>();
# for slot in range(SLOTS)
    let aim{{ slot }} = wrapped(batch.indices[0][{{ slot }}]) - segment_start;
    pending[{{ slot }}] = Pending(select(NOWHERE, slot_of(row, aim{{ slot }}, {{ slot }}u, thread), aim{{ slot }} < SEGMENT), EMPTY);
# endfor
    {{ "for (var step = 1u; step <= STEPS; step++)" if STEPS > 1 }} {
        let current = batch;
# if STEPS > 1
        if step < STEPS {
            batch = load_batch(origin, first + ITEMS * DOWN, end);
        }
# endif
# if seldom_hits
        // Some thread of a subgroup hits at most places, but each hits at few. So mark them, and go back to those.
        var hits = 0u;
#   for item in range(ITEMS)
#     for part in range(VECTOR)
        hits |= select(0u, {{ 2 ** (item * VECTOR + part) }}u, wrapped(current.indices[{{ item }}][{{ part }}]) - segment_start < SEGMENT);
#     endfor
#   endfor
        while hits != 0u {
            let hit = firstTrailingBit(hits);
            hits &= hits - 1u;
            let number = vector_index(origin, first + hit / VECTOR * DOWN) * VECTOR + hit % VECTOR;
            let slot = slot_of(row, wrapped(indices_element(number)) - segment_start, 0u, thread);
            pending[0].state = hold_or_apply(pending[0], slot, state_of(updates_element(number), number));
        }
# else
#   for item in range(ITEMS)
#     for part in range(VECTOR)
        {
            let along = wrapped(current.indices[{{ item }}][{{ part }}]) - segment_start;
            if along < SEGMENT {
                let number = vector_index(origin, first + {{ item * DOWN }}u) * VECTOR + {{ part }}u;
                let state = state_of({{ tensor.low("updates", "current.updates[%d]" % item, part) }}, number);
                pending[{{ part % SLOTS }}].state = hold_or_apply(pending[{{ part % SLOTS }}], slot_of(row, along, {{ part }}u, thread), state);
            }
        }
#     endfor
#   endfor
# endif
        first += ITEMS * DOWN;
    }
# for slot in range(SLOTS)
    flush(paired_up(pending[{{ slot }}], lane, lanes));
# endfor
    workgroupBarrier();

# if data_turns <= 4
#   for turn in range(data_turns)
    store_results(cell, {{ turn }}u * WORKGROUP_SIZE + thread, index{{ turn }}, originals{{ turn }});
#   endfor
# else
    for (var number = thread; number * DATA_VECTOR < TILE; number += WORKGROUP_SIZE) {
        let index = output_index(cell, number * DATA_VECTOR);
        store_results(cell, number, index, load_originals(index));
    }
# endif
}
