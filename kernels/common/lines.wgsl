// A thread's share of the lines of `x`, as laid out by `Tiling` in lines.py.
// A position counts the vectors of a line. Loads are always aligned, so on a ragged line the first and last
// vector also hold elements of its neighbours: `pad` replaces those with the element that ranks last.

# import "tensor.wgsl" as tensor with context
# include "grid.wgsl"
# include "order.wgsl"
{{ tensor.input("x", 0, VECTOR) }}

// The elements of one line in a vector.
const RUN = VECTOR / SLOTS;

struct Seat {
    outer: u32,
    column: u32,  // the first of this thread's SLOTS columns
    exists: bool,  // false past the tensor's edge, where a thread repeats the last line and stores nothing
    member: u32,
    first: u32,  // the position of this thread's first item
    last: u32,  // the line's last position
    origin: u32,  // the vector at position 0
    head: u32,  // the elements in that vector before the line begins
}

fn seat_of(cell: Cell, thread: u32) -> Seat {
    let outer = cell.block * ROWS + thread / (TEAM * COLUMNS) % ROWS;
    let column = (cell.tile * COLUMNS + thread % COLUMNS) * SLOTS;
    var seat = Seat();
    seat.exists = (OUTER % ROWS == 0u || outer < OUTER) && (INNER % (COLUMNS * SLOTS) == 0u || column < INNER);
    seat.outer = min(outer, OUTER - 1u);
    seat.column = min(column, INNER - SLOTS);
    seat.member = thread / COLUMNS % TEAM;
    seat.first = cell.chunk * TEAM * ITEMS * STEPS + seat.member;
    let start = seat.outer * LENGTH * INNER + seat.column;
    seat.origin = start / VECTOR;
    seat.head = {{ "start % VECTOR" if ragged else "0u" }};
    seat.last = (seat.head + LENGTH - 1u) / RUN;
    return seat;
}

fn vector_index(seat: Seat, position: u32) -> u32 {
    return seat.origin + position * (INNER / SLOTS);
}

// Counts along the line. It is LENGTH or more for padding, at either end.
fn index_in_line(seat: Seat, position: u32, part: u32) -> u32 {
    return position * RUN + part - seat.head;
}

// In the top bits of a word.
fn line_element(outer: u32, index: u32, column: u32) -> u32 {
    return x_element((outer * LENGTH + index) * INNER + column) << {{ 32 - 8 * tensors.x.itemsize }}u;
}

fn fetch(seat: Seat, position: u32) -> vec4<u32> {
    return x_vector(vector_index(seat, min(position, seat.last)));
}

# if ragged
// Ones in the first `elements` of a vector.
fn leading_mask(elements: u32) -> vec4<u32> {
    let starts = vec4(0u, 32u, 64u, 96u);
    let bits = max(vec4(min(elements, VECTOR) * {{ 8 * tensors.x.itemsize }}u), starts) - starts;
    return select((vec4(1u) << (bits % 32u)) - 1u, vec4(0xffffffffu), bits >= vec4(32u));
}

// Ones in the elements that belong to the line.
fn line_mask(seat: Seat, position: u32) -> vec4<u32> {
    let start = position * RUN;
    return leading_mask(max(seat.head + LENGTH, start) - start) & ~leading_mask(max(seat.head, start) - start);
}
# endif

fn pad(seat: Seat, position: u32, vector: vec4<u32>) -> vec4<u32> {
# if ragged
    if position == 0u || position >= seat.last {
        let mask = line_mask(seat, position);
        return (vector & mask) | (vec4(PADDING) & ~mask);
    }
    return vector;
# else
    return select(vector, vec4(PADDING), position > seat.last);
# endif
}

// This thread's items from position `first` on. All loads are issued before any is used.
fn load_items(seat: Seat, first: u32) -> array<vec4<u32>, ITEMS> {
    var items = array<vec4<u32>, ITEMS>();
# for item in range(ITEMS)
#   if inside[item]
    items[{{ item }}] = x_vector(vector_index(seat, first + {{ item * TEAM }}u));
#   else
    items[{{ item }}] = fetch(seat, first + {{ item * TEAM }}u);
#   endif
# endfor
# for item in range(ITEMS) if not inside[item]
    items[{{ item }}] = pad(seat, first + {{ item * TEAM }}u, items[{{ item }}]);
# endfor
    return items;
}

// For each slot, the rough key of the best of its elements in a vector.
fn rough_keys(vector: vec4<u32>) -> array<u32, SLOTS> {
    var keys = array<u32, SLOTS>();
# for part in range(VECTOR)
    keys[{{ part % SLOTS }}] = max(keys[{{ part % SLOTS }}], rough_key({{ tensor.top("x", "vector", part) }}));
# endfor
    return keys;
}
