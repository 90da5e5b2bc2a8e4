// A workgroup moves one box of the tensor through workgroup memory, so that both its loads and its stores
// run along memory. Narrow types move as whole words, also where a run begins or ends inside one.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
{{ tensor.input("x", 0, LOAD_VECTOR) }}
{{ tensor.shared_output("y", 1) if ragged_stores else tensor.output("y", 1, STORE_VECTOR) }}

const BITS = 32u / PER_WORD;
var<workgroup> tile: array<u32, SOURCE_ROWS * PITCH + SOURCE_ROWS / 32u>;

// An odd pitch spreads neighbouring rows over the banks, and the extra word does so for every second or fourth.
fn row_start(row: u32) -> u32 {
    return row * PITCH + row / 32u;
}

// A box that sticks out loads elements that are never stored.
fn load(origin: u32, number: u32) -> vec4<u32> {
    let row = number / LOADS;
    let element = origin + {{ tensor.offset("row", source_rows) }} + number % LOADS * LOAD_VECTOR;
    let index = element / LOAD_VECTOR;
# if ragged_loads
    let shift = element % PER_WORD * BITS;
    let next = x_word(min(index + 1u, LAST_LOAD));
    return vec4((x_word(min(index, LAST_LOAD)) >> shift) | (next << 1u << (31u - shift)));
# else
    return x_vector({{ "min(index, LAST_LOAD)" if cut_run or cut_rows else "index" }});
# endif
}

fn keep(number: u32, vector: vec4<u32>) {
    let start = row_start(number / LOADS) + number % LOADS * (LOAD_VECTOR / PER_WORD);
# for word in range(LOAD_VECTOR // PER_WORD)
    tile[start + {{ word }}u] = vector[{{ word }}];
# endfor
}

// The element at `place` in a run of the output.
fn element_at(target_row: u32, place: u32) -> u32 {
    let row = {{ tensor.offset("target_row", rows_to_row) }} + {{ tensor.offset("place", run_to_row) }};
    let column = {{ tensor.offset("target_row", rows_to_column) }} + {{ tensor.offset("place", run_to_column) }};
    return (tile[row_start(row) + column / PER_WORD] >> (column % PER_WORD * BITS)) & (0xffffffffu >> (32u - BITS));
}

fn store(cell: Cell, origin: u32, number: u32) {
    let row = number / STORES;
# for name, box, extent, step in cut_rows
    if cell.{{ name }} * {{ box }}u + row / {{ step }}u % {{ box }}u >= {{ extent }}u {
        return;
    }
# endfor
    var run = TARGET_RUN;
# for name, box, extent, step in cut_run
    run = min(run, ({{ extent }}u - cell.{{ name }} * {{ box }}u) * {{ step }}u);
# endfor
    let start = origin + {{ tensor.offset("row", target_rows) }};
    let first = number % STORES * STORE_VECTOR;
    var vector = vec4(0u);
# if ragged_stores
    var mask = vec4(0u);
#   for part in range(PER_WORD)
    let place{{ part }} = first + {{ part }}u - start % PER_WORD;
    {{ tensor.put("y", "vector", part, "element_at(row, min(place%d, TARGET_RUN - 1u))" % part) }}
    {{ tensor.put("y", "mask", part, "select(0u, 0xffffffffu >> (32u - BITS), place%d < run)" % part) }}
#   endfor
    store_y_bits((start + first) / PER_WORD, vector.x, mask.x);
# else
#   for part in range(STORE_VECTOR)
    {{ tensor.put("y", "vector", part, "element_at(row, first + %du)" % part) }}
#   endfor
    if first < run {
        store_y((start + first) / STORE_VECTOR, vector);
    }
# endif
}

// Runs the body for each of `count` things, which the threads take in turn.
# macro shared_out(count)
#   for first in range(0, count, WORKGROUP_SIZE)
    {{ "if own < %du" % (count - first) if count - first < WORKGROUP_SIZE }} {
        {{ caller(loop.index0, "own + %du" % first) }}
    }
#   endfor
# endmacro

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let source = {% for name, stride, _ in origins %}{{ " + " if not loop.first }}cell.{{ name }} * {{ stride }}u{% endfor %};
    let destination = {% for name, _, stride in origins %}{{ " + " if not loop.first }}cell.{{ name }} * {{ stride }}u{% endfor %};
    // The bound lets the compiler work out each item's addresses from the first's.
    let own = thread % WORKGROUP_SIZE;

    var items = array<vec4<u32>, (SOURCE_ROWS * LOADS + WORKGROUP_SIZE - 1u) / WORKGROUP_SIZE>();
# call(item, number) shared_out(SOURCE_ROWS * LOADS)
        items[{{ item }}] = load(source, {{ number }});
# endcall
# call(item, number) shared_out(SOURCE_ROWS * LOADS)
        keep({{ number }}, items[{{ item }}]);
# endcall
    workgroupBarrier();
# call(item, number) shared_out(TARGET_ROWS * STORES)
        store(cell, destination, {{ number }});
# endcall
}
