// What deal.wgsl leaves for collect.wgsl.
// A strip is the tiles of one row that have the same columns. Its updates are cut into DECKS decks of DECK cards.
// Within a deck, the cards for one segment lie together. A span has their start in its low half, and their count above.

// A state with its place in a tile. It sums up at most 256 updates, so that the count and the carry each fit a byte.
alias Card = vec2<u32>;

fn card_of(place: u32, state: State) -> Card {
    return Card(place{{ " | ((state.y - 1u) << 16u)" if WORDS > 1 }}{{ " | (state.z << 24u)" if WORDS > 2 }}, state.x);
}

fn place_on(card: Card) -> u32 {
    return card.x{{ " & 0xffffu" if WORDS > 1 }};
}

fn state_on(card: Card) -> State {
    return State(card.y, extractBits(card.x, 16u, 8u) + 1u, card.x >> 24u);
}

fn strip_of(cell: Cell) -> u32 {
    return cell.block * ((INNER + COLUMNS - 1u) / COLUMNS) + cell.tile;
}

fn span_index(cell: Cell, segment: u32, deck: u32) -> u32 {
    return (strip_of(cell) * SEGMENTS + segment) * DECKS + deck;
}

fn deck_start(cell: Cell, deck: u32) -> u32 {
    return (strip_of(cell) * DECKS + deck) * DECK;
}
