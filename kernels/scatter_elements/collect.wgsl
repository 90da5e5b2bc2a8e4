// A workgroup applies the cards that deal.wgsl left for its tile. A TEAM of threads takes ITEMS spans at a time.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
# include "reduction.wgsl"
# include "tile.wgsl"
# include "cards.wgsl"
@group(0) @binding(0) var<storage, read> cards: array<Card>;
@group(0) @binding(1) var<storage, read> spans: array<u32>;
{{ tensor.input("updates", 4) if reduction == "none" }}

const TEAMS = WORKGROUP_SIZE / TEAM;

fn load_spans(cell: Cell, first: u32) -> array<u32, ITEMS> {
    var found = array<u32, ITEMS>();
# for item in range(ITEMS)
    if first + {{ item }}u * TEAMS < DECKS {
        found[{{ item }}] = spans[span_index(cell, cell.segment, first + {{ item }}u * TEAMS)];
    }
# endfor
    return found;
}

fn apply_card(card: Card) {
    apply(slot_in_plane(place_on(card) % PLANES, place_on(card) / PLANES, 0u, 0u), state_on(card));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    var next = load_spans(cell, thread / TEAM);
    let originals = load_originals(cell, thread);
    clear_tile(thread);

    {{ "for (var step = 0u; step < STEPS; step++)" if STEPS > 1 else "let step = 0u;" }} {
        let first = step * ITEMS * TEAMS + thread / TEAM;
        let current = next;
        {{ "next = load_spans(cell, first + ITEMS * TEAMS);" if STEPS > 1 }}
        var longest = 0u;
# for item in range(ITEMS)
        let start{{ item }} = deck_start(cell, first + {{ item }}u * TEAMS) + (current[{{ item }}] & 0xffffu);
        let count{{ item }} = current[{{ item }}] >> 16u;
        longest = max(longest, count{{ item }});
# endfor
        for (var number = thread % TEAM; number < longest; number += TEAM) {
            var hand = array<Card, ITEMS>();
# for item in range(ITEMS)
            if number < count{{ item }} {
                hand[{{ item }}] = cards[start{{ item }} + number];
            }
# endfor
# for item in range(ITEMS)
            if number < count{{ item }} {
                apply_card(hand[{{ item }}]);
            }
# endfor
        }
    }
    store_tile(cell, thread, originals);
}
