// Short lines and small k. Each thread sorts its best DEPTH elements in registers, and then the team takes
// the best of all their heads, K times over. A team of one, for tiny lines, is done after sorting.

# import "common/tensor.wgsl" as tensor with context
# import "common/team.wgsl" as team with context
# include "common/lines.wgsl"
# include "entry.wgsl"
# include "recover.wgsl"
{{ tensor.output("values", 1, STORE_VECTOR) }}
{{ tensor.output("indices", 2, STORE_VECTOR) }}
{{ team.declare_lanes() }}
{{ team.reduction("best_key", "u32", "Max", repeated=true) }}
{{ team.reduction("least_index", "u32", "Min", repeated=true) }}

# set DEPTH = min(K, ITEMS * VECTOR)
var<private> keys: array<u32, {{ DEPTH }}>;
var<private> places: array<u32, {{ DEPTH }}>;

// Elements come in the order of their indices, so one that only ties stays behind.
# for held in range(DEPTH + 1)
fn insert_among_{{ held }}(key: u32, index: u32) {
#   for slot in range(min(held + 1, DEPTH)) | reverse
#     if slot == held
    keys[{{ slot }}] = key;
    places[{{ slot }}] = index;
#     else
    places[{{ slot }}] = select(places[{{ slot }}], index, key > keys[{{ slot }}]);
    keys[{{ slot }}] = max(keys[{{ slot }}], key);
#     endif
#     if slot
    places[{{ slot }}] = select(places[{{ slot }}], places[{{ slot - 1 }}], key > keys[{{ slot - 1 }}]);
    keys[{{ slot }}] = min(keys[{{ slot }}], keys[{{ slot - 1 }}]);
#     endif
#   endfor
}
# endfor

fn take_best(thread: u32, lanes: u32) -> Entry {
    let key = best_key(array(keys[0]), thread, lanes)[0];
    let index = least_index(array(select(NOBODY.y, places[0], keys[0] == key)), thread, lanes)[0];
    let was_mine = places[0] == index;
# for slot in range(DEPTH)
    keys[{{ slot }}] = select(keys[{{ slot }}], {{ "NOBODY.x" if loop.last else "keys[%d]" % (slot + 1) }}, was_mine);
    places[{{ slot }}] = select(places[{{ slot }}], {{ "NOBODY.y" if loop.last else "places[%d]" % (slot + 1) }}, was_mine);
# endfor
    return Entry(key, index);
}

fn store(seat: Seat, rank: u32, entries: array<Entry, STORE_VECTOR>) {
    var elements = vec4(0u);
    var numbers = vec4(0u);
# for part in range(STORE_VECTOR)
    {{ tensor.put("values", "elements", part, "element_of(entries[%d], seat.outer, seat.column) >> SPARE_BITS" % part) }}
    numbers[{{ part }}] = entries[{{ part }}].y;
# endfor
    if seat.exists {
        let place = ((seat.outer * K + rank) * INNER + seat.column) / STORE_VECTOR;
        store_values(place, elements);
        store_indices(place, numbers);
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ team.parameters() }}) {
    if is_past_grid(group) {
        return;
    }
    let seat = seat_of(cell_of(group), thread);
    let items = load_items(seat, seat.first);
# for item in range(ITEMS)
#   for part in range(VECTOR)
    insert_among_{{ min(item * VECTOR + part, DEPTH) }}(order_key({{ tensor.top("x", "items[%d]" % item, part) }}), index_in_line(seat, seat.first + {{ item * TEAM }}u, {{ part }}u));
#   endfor
# endfor

# if TEAM == 1
#   for rank in range(0, K, STORE_VECTOR)
    store(seat, {{ rank }}u, array({% for slot in range(rank, rank + STORE_VECTOR) %}Entry(keys[{{ slot }}], places[{{ slot }}]), {% endfor %}));
#   endfor
# else
    // Members keep a result each, so that they store side by side.
    var kept = NOBODY;
#   for rank in range(K)
    kept = select(kept, take_best(thread, lanes), seat.member == {{ rank % TEAM }}u);
#     if loop.last or (rank + 1) % TEAM == 0
    if seat.member <= {{ rank % TEAM }}u {
        store(seat, {{ rank - rank % TEAM }}u + seat.member, array(kept));
    }
#     endif
#   endfor
# endif
}
