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
// A small tile is kept several times over, so that neighbouring threads do not collide.
const SLOT_COUNT = REPLICAS * PITCH;
var<workgroup> states: array<atomic<u32>, WORDS * SLOT_COUNT>;
# include "reduction.wgsl"
# include "states.wgsl"
# include "pending.wgsl"

// Threads read DATA_VECTOR neighbours each, which would all start in the same few banks.
fn slot_of(place: u32) -> u32 {
    return place ^ (place / 32u % DATA_VECTOR);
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

// Threads lie ACROSS the columns, then DOWN the updates of a row, then over the rows.
// A vector lies along the axis if there is only one column, and else across the columns.
# set SLOTS = 1 if INNER == 1 else VECTOR
const ACROSS = COLUMNS / {{ SLOTS }}u;
const RUN = VECTOR / {{ SLOTS }}u;
const POSITIONS = COUNT / RUN;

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
    let column = thread % ACROSS * {{ SLOTS }}u;
    let outer = update_row(cell.block * ROWS + row);
    let inner = update_column(cell.tile * COLUMNS + column);
    let has_updates = row < ROWS && outer != NOWHERE && inner != NOWHERE;
    let origin = (outer * COUNT * UPDATE_INNER + inner) / VECTOR;
    let replica = thread / ACROSS % REPLICAS * PITCH;
    let tile_start = row * SEGMENT * COLUMNS + column;
    var position = cell.chunk * STEPS * ITEMS * DOWN + thread / ACROSS % DOWN;

    // Loads start before the states are cleared, and a step ahead of their use.
    var next_indices = array<vec4<u32>, ITEMS>();
    var next_updates = array<vec4<u32>, ITEMS>();
# macro load_next(first)
#   for item in range(ITEMS)
    if has_updates && {{ first }} + {{ item * DOWN }}u < POSITIONS {
        let index = origin + ({{ first }} + {{ item * DOWN }}u) * (UPDATE_INNER / {{ SLOTS }}u);
        next_indices[{{ item }}] = indices_vector(index);
        next_updates[{{ item }}] = updates_vector(index);
    }
#   endfor
# endmacro
{{ load_next("position") }}
# set data_items = range(0, ROWS * SEGMENT * COLUMNS, WORKGROUP_SIZE * DATA_VECTOR)
# if prefetches
    var originals = array<vec4<u32>, {{ data_items | length }}>();
#   for first in data_items
    let index{{ loop.index0 }} = output_index(cell, {{ first }}u + thread * DATA_VECTOR);
    if index{{ loop.index0 }} != NOWHERE {
        originals[{{ loop.index0 }}] = data_vector(index{{ loop.index0 }} / DATA_VECTOR);
    }
#   endfor
# endif
# for first in range(0, REPLICAS * PITCH, WORKGROUP_SIZE)
    {{ "if thread < %du" % (REPLICAS * PITCH - first) if REPLICAS * PITCH - first < WORKGROUP_SIZE }} {
        set_state({{ first }}u + thread, EMPTY);
    }
# endfor
    workgroupBarrier();

    var pending = array({{ "NOTHING, " * SLOTS }});
    {{ "for (var step = 1u; step <= STEPS; step++)" if STEPS > 1 }} {
        let these_indices = next_indices;
        let these_updates = next_updates;
# if STEPS > 1
        if step < STEPS {
{{ load_next("position + ITEMS * DOWN") }}
        }
# endif
# for item in range(ITEMS)
        if has_updates && position < POSITIONS {
            let number = (origin + position * (UPDATE_INNER / {{ SLOTS }}u)) * VECTOR;
#   for part in range(VECTOR)
            let along{{ part }} = wrapped(these_indices[{{ item }}][{{ part }}]) - cell.segment * SEGMENT;
            if along{{ part }} < SEGMENT {
                let slot = replica + slot_of(tile_start + along{{ part }} * COLUMNS + {{ part % SLOTS }}u);
                let state = state_of({{ tensor.low("updates", "these_updates[%d]" % item, part) }}, number + {{ part }}u);
                pending[{{ part % SLOTS }}] = hold(pending[{{ part % SLOTS }}], slot, state);
            }
#   endfor
        }
        position += DOWN;
# endfor
    }
# for slot in range(SLOTS)
    flush_together(pending[{{ slot }}], lane, lanes);
# endfor
    workgroupBarrier();

# if prefetches
#   for first in data_items
    store_results(cell, {{ first }}u + thread * DATA_VECTOR, index{{ loop.index0 }}, originals[{{ loop.index0 }}]);
#   endfor
# else
    for (var place = thread * DATA_VECTOR; place < TILE; place += WORKGROUP_SIZE * DATA_VECTOR) {
        let index = output_index(cell, place);
        store_results(cell, place, index, {{ "data_vector(min(index, OUTER * LENGTH * INNER - 1u) / DATA_VECTOR)" if CHUNKS == 1 else "vec4(0u)" }});
    }
# endif
}

fn total_at(place: u32) -> State {
    var total = get_state(slot_of(place));
# for replica in range(1, REPLICAS)
    total = combine(total, get_state({{ replica }}u * PITCH + slot_of(place)));
# endfor
    return total;
}

fn store_results(cell: Cell, place: u32, index: u32, originals: vec4<u32>) {
    if index == NOWHERE {
        return;
    }
# if CHUNKS == 1
    var results = vec4(0u);
#   for part in range(DATA_VECTOR)
    {{ tensor.put("output", "results", part, "finish(%s, total_at(place + %du))" % (tensor.low("data", "originals", part), part)) }}
#   endfor
    store_output(index / DATA_VECTOR, results);
# else
    let totals = array({% for part in range(DATA_VECTOR) %}total_at(place + {{ part }}u), {% endfor %});
#   for number in range(WORDS)
    let plane{{ number }} = ({{ number }}u * CHUNKS + cell.chunk) * OUTER * LENGTH * INNER;
    store_partials((plane{{ number }} + index) / DATA_VECTOR, vec4({% for part in range(4) %}totals[{{ part % DATA_VECTOR }}][{{ number }}], {% endfor %}));
#   endfor
# endif
}
