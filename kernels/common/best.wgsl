// The best element of each line or chunk: ArgMax, and TopK with k = 1.
// A thread notes only which vector held its best key. The element is found in that one vector at the end.
// When lines are split, a second dispatch runs this over the chunks' winners, and `origins` maps them back.

# import "tensor.wgsl" as tensor with context
# import "team.wgsl" as team with context
# include "lines.wgsl"
{{ tensor.output("indices", 1) }}
# if with_values
{{ tensor.output("values", 2) }}
# endif
# if "origins" in tensors
{{ tensor.input("origins", 3) }}
# endif
{{ team.declare_lanes() }}
{{ team.reduction("best_keys", "u32", "Max", SLOTS) }}
{{ team.reduction("best_positions", "u32", "Max" if LAST_WINS else "Min", SLOTS) }}

// Padding wins only where the whole line ranks last, and then the nearest end of the line is the answer.
fn locate(seat: Seat, position: u32, key: u32) -> u32 {
    var part = 0u;
# if VECTOR > SLOTS
    let vector = pad(seat, position, fetch(seat, position));
#   for part in (range(VECTOR) if LAST_WINS else range(VECTOR) | reverse)
    part = select(part, {{ part }}u, order_key({{ tensor.top("x", "vector", part) }}) == key);
#   endfor
# endif
    return min(max(position * RUN + part, seat.head) - seat.head, LENGTH - 1u);
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ team.parameters() }}) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);

    var keys = array<u32, SLOTS>();
    var positions = array({{ "seat.first, " * SLOTS }});
    {{ "for (var step = 0u; step < STEPS; step++)" if STEPS > 1 else "let step = 0u;" }} {
        let first = seat.first + step * TEAM * ITEMS;
        let items = load_items(seat, first);
# for item in range(ITEMS)
        let rough{{ item }} = rough_keys(items[{{ item }}]);
#   for slot in range(SLOTS)
        {
            let key = exact_key(rough{{ item }}[{{ slot }}]);
            let wins = key {{ ">=" if LAST_WINS else ">" }} keys[{{ slot }}];
            positions[{{ slot }}] = select(positions[{{ slot }}], first + {{ item * TEAM }}u, wins);
            keys[{{ slot }}] = max(keys[{{ slot }}], key);
        }
#   endfor
# endfor
    }

    let best = best_keys(keys, thread, lanes);
# for slot in range(SLOTS)
    positions[{{ slot }}] = select({{ "0u" if LAST_WINS else "0xffffffffu" }}, positions[{{ slot }}], keys[{{ slot }}] == best[{{ slot }}]);
# endfor
    positions = best_positions(positions, thread, lanes);

    if seat.member == 0u && seat.exists {
# for slot in range(SLOTS)
        {
            let column = seat.column + {{ slot }}u;
            let index = locate(seat, positions[{{ slot }}], best[{{ slot }}]);
            let place = (seat.outer * CHUNKS + cell.chunk) * INNER + column;
#   if "origins" in tensors
            store_indices(place, vec4(origins_element((seat.outer * LENGTH + index) * INNER + column)));
#   else
            store_indices(place, vec4(index));
#   endif
#   if with_values
            store_values(place, vec4(line_element(seat.outer, index, column) >> {{ 32 - 8 * tensors["values"].itemsize }}u));
#   endif
        }
# endfor
    }
}
