// Reading a row: single elements, and vectors without their padding. Needs common/rows.wgsl and common/keys.wgsl.

# include "common/extremes.wgsl"

// Past either end of the row it is padding.
fn element_in_row(slice: Slice, index: u32) -> u32 {
    let element = load_x((slice.outer * sizes.length + min(index, sizes.length - 1u)) * inner() + slice.column);
    return select(PADDING >> SPARE_BITS, element, index < sizes.length);
}

// The element at `index`, whose key is known. Most keys tell their element, which saves a trip to memory.
fn element_with(slice: Slice, key: u32, index: u32) -> u32 {
    if names_one_element(key) {
        return element_of(key);
    }
    return element_in_row(slice, index);
}

// As it lies in memory, so a ragged row's first and last vector hold elements of its neighbours.
// Past the row's end it is the last vector again.
fn vector_at(slice: Slice, position: u32) -> vec4<u32> {
    return load_x_vector(vector_index(slice, min(position, slice.last)));
}

// Whether the vector holds only the row's own elements. A ragged row's first and last count as if they did not.
fn is_interior(slice: Slice, position: u32) -> bool {
    return select(position <= slice.last, position - 1u < max(slice.last, 1u) - 1u, IS_RAGGED);
}

// Among all rows of the tensor.
fn row_number(slice: Slice) -> u32 {
    return slice.outer * inner() + slice.column;
}
