// Ranking by counting. A standing is an entry spread over two 31-bit words, so that comparing two is four
// additions and shifts: half the instructions of `beats`, on twice the arithmetic units.

alias Standing = vec2<u32>;
const INDEX_MASK = 0x3fffffffu;
const NO_STANDING = Standing(0u);

fn standing_of(entry: Entry) -> Standing {
    return Standing(entry.x >> 1u, ((entry.x & 1u) << 30u) | (~entry.y & INDEX_MASK));
}

fn entry_of(standing: Standing) -> Entry {
    return Entry((standing.x << 1u) | (standing.y >> 30u), ~standing.y & INDEX_MASK);
}

// 1 or 0.
fn outranks(other: Standing, own: Standing) -> u32 {
    return (own.x + u32(bitcast<i32>(own.y - other.y) >> 31u) - other.x) >> 31u;
}

// Each dynamic index into workgroup memory costs a bounds check, and a block is read with one.
// The spare standings keep the blocks that neighbouring threads read in different banks.
const BLOCK = 8u;
struct Block {
    standings: array<Standing, BLOCK>,
    spare: vec4<u32>,
}

# macro count_above(block, own)
{% for other in range(8) %}{{ " + " if other }}outranks({{ block }}.standings[{{ other }}], {{ own }}){% endfor -%}
# endmacro

// A workgroup has LINES lines. While loading, a team's threads lie COLUMNS apart. Afterwards they are consecutive,
// so that a subgroup reads one line's standings together.

// Lets the compiler see that there is only one line, where that is so.
fn line_of(number: u32) -> u32 {
    return {{ "number" if LINES > 1 else "0u" }};
}

fn loaded_line(thread: u32) -> u32 {
    return line_of(thread / (TEAM * COLUMNS) * COLUMNS + thread % COLUMNS);
}

fn seat_of_line(cell: Cell, line: u32) -> Seat {
    return seat_of(cell, line / COLUMNS * TEAM * COLUMNS + line % COLUMNS);
}

// Adds up `count` over `split` neighbouring threads that shared the counting. No subgroup is smaller than four.
# macro add_shares(count, split)
#   for distance in (1, 2) if distance < split
    {{ count }} += subgroupShuffleXor({{ count }}, {{ distance }}u);
#   endfor
# endmacro
