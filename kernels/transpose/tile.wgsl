// A workgroup moves one box of the tensor through workgroup memory, so that both its loads and its stores
// run along memory. Narrow types move as whole words, also where a run begins or ends inside one.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
{{ tensor.input("x", 0, LOAD_VECTOR) }}
{{ tensor.shared_output("y", 1) if ragged_stores else tensor.output("y", 1, STORE_VECTOR) }}

const BITS = 32u / PER_WORD;
const ELEMENT_MASK = 0xffffffffu >> (32u - BITS);
const LOAD_WORDS = LOAD_VECTOR / PER_WORD;

// Each dynamic index costs a bounds check, which nested arrays let many accesses share.
// An odd pitch spreads neighbouring rows over the banks, and the skew does so for every second or fourth.
struct Row {
    vectors: array<array<u32, LOAD_WORDS>, LOADS>,
    {{ "spare: u32," if (LOADS * LOAD_VECTOR // PER_WORD) is even }}
}
struct Band {
    rows: array<Row, {{ min(SOURCE_ROWS, 32) }}>,
    skew: array<u32, SKEW>,
}
var<workgroup> tile: array<Band, (SOURCE_ROWS + 31u) / 32u>;

// A box that sticks out loads elements that are never stored.
fn load(origin: u32, row: u32, number: u32) -> vec4<u32> {
# if ragged_loads
    let element = origin + {{ tensor.offset("row", source_rows) }} + number * PER_WORD;
    let shift = element % PER_WORD * BITS;
    let next = x_word(min(element / PER_WORD + 1u, LAST_LOAD));
    return vec4((x_word(min(element / PER_WORD, LAST_LOAD)) >> shift) | ((next << 1u) << (31u - shift)));
# else
    let index = (origin + {{ tensor.offset("row", source_rows) }}) / LOAD_VECTOR + number;
    return x_vector({{ "min(index, LAST_LOAD)" if cut_run or cut_rows else "index" }});
# endif
}

// The element at `place` in a run of the output. The GANG rows from `gang * GANG` on share its word.
fn element_at(gang: u32, member: u32, place: u32) -> u32 {
    let target_row = gang * GANG;
    let row = {{ tensor.offset("target_row", rows_to_row) }} + {{ tensor.offset("place", run_to_row) }};
    let column = {{ tensor.offset("target_row", rows_to_column) }} + {{ tensor.offset("place", run_to_column) }};
    let word = tile[row / 32u].rows[row % 32u].vectors[column / LOAD_VECTOR][column / PER_WORD % LOAD_WORDS];
    return (word >> ({{ "member" if GANG > 1 else "column % PER_WORD" }} * BITS)) & ELEMENT_MASK;
}

fn store(cell: Cell, origin: u32, gang: u32, member: u32, number: u32) {
    let row = gang * GANG + member;
    var run = TARGET_RUN;
# for name, box, extent, step in cut_run
    run = min(run, ({{ extent }}u - cell.{{ name }} * {{ box }}u) * {{ step }}u);
# endfor
# for name, box, extent, step in cut_rows
    run = select(0u, run, cell.{{ name }} * {{ box }}u + row / {{ step }}u % {{ box }}u < {{ extent }}u);
# endfor
    let start = origin + {{ tensor.offset("row", target_rows) }};
    let first = number * STORE_VECTOR;
    var vector = vec4(0u);
# if ragged_stores
    var mask = vec4(0u);
#   for part in range(PER_WORD)
    let place{{ part }} = first + {{ part }}u - start % PER_WORD;
    {{ tensor.put("y", "vector", part, "element_at(gang, member, min(place%d, TARGET_RUN - 1u))" % part) }}
    {{ tensor.put("y", "mask", part, "select(0u, ELEMENT_MASK, place%d < run)" % part) }}
#   endfor
    store_y_bits(start / PER_WORD + number, vector.x, mask.x);
# else
#   for part in range(STORE_VECTOR)
    {{ tensor.put("y", "vector", part, "element_at(gang, member, first + %du)" % part) }}
#   endfor
    {{ "if first < run" if cut_run or cut_rows }} {
        store_y(start / STORE_VECTOR + number, vector);
    }
# endif
}

// Runs the body for each of `rows` x `numbers` vectors. Threads lie `across` to a row, and step over both.
# macro shared_out(rows, numbers, across)
#   set down = WORKGROUP_SIZE // across
#   set count = namespace(value=0)
#   for row in range(0, rows, down)
#     for number in range(0, numbers, across)
#       set is_full = row + down <= rows and number + across <= numbers and down * across == WORKGROUP_SIZE
    {{ "" if is_full else "if thread / %du < %du && thread %% %du < %du" % (across, min(rows - row, down), across, numbers - number) }} {
        {{ caller(count.value, "(thread / %du + %du)" % (across, row), "(thread %% %du + %du)" % (across, number)) }}
    }
#       set count.value = count.value + 1
#     endfor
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

    var items = array<vec4<u32>, ITEMS>();
# call(item, row, number) shared_out(SOURCE_ROWS, LOADS, loads_across)
        items[{{ item }}] = load(source, {{ row }}, {{ number }});
# endcall
# call(item, row, number) shared_out(SOURCE_ROWS, LOADS, loads_across)
#   for word in range(LOAD_VECTOR // PER_WORD)
        tile[{{ row }} / 32u].rows[{{ row }} % 32u].vectors[{{ number }}][{{ word }}] = items[{{ item }}][{{ word }}];
#   endfor
# endcall
    workgroupBarrier();
# call(item, gang, number) shared_out(TARGET_ROWS // GANG, STORES, stores_across)
#   for member in range(GANG)
        store(cell, destination, {{ gang }}, {{ member }}u, {{ number }});
#   endfor
# endcall
}
