// An entry's element, in the top bits. Most keys tell it, which saves a trip to memory.
fn element_of(entry: Entry, outer: u32, column: u32) -> u32 {
    if names_one_element(entry.x) {
        return element_of_rough(entry.x << SPARE_BITS);
    }
    if entry.y >= LENGTH {
        return PADDING;
    }
    return line_element(outer, entry.y, column);
}
