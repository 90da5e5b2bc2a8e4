// The elements of a vector: up to 16 bytes in a vec4<u32>, the first element in the lowest bits.
// `part` counts elements, and `bits` is the size of one: 8, 16 or 32. With constants, a call is a shift or two.
// Needs nothing.

// In the top bits of a word. The bits below it are arbitrary.
fn top_element(vector: vec4<u32>, part: u32, bits: u32) -> u32 {
    return vector[part * bits / 32u] << (32u - bits - part * bits % 32u);
}

// In the low bits of a word, with zeros above.
fn element_at(vector: vec4<u32>, part: u32, bits: u32) -> u32 {
    return top_element(vector, part, bits) >> (32u - bits);
}

// A vector of zeros but for one element, which has zeros above it. `|` puts such vectors together.
fn placed(element: u32, part: u32, bits: u32) -> vec4<u32> {
    return select(vec4(0u), vec4(element << (part * bits % 32u)), vec4(part * bits / 32u) == vec4(0u, 1u, 2u, 3u));
}
