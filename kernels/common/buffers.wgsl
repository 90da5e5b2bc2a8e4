// Declare a buffer, with functions that load from it or store to it. Needs a dispatch with a `grid`.
//
// Buffers are bound as words, so narrow types stay packed, no bit changes in transit, and float16 needs no
// `shader-f16`. An element travels in the low bits of a u32, and a vector of `width` elements in a vec4<u32> (see
// packed.wgsl). Indices count from the start of the tensor, also when only a window of it is bound.

// For "x": load_x(index), where the index counts elements, and load_x_vector(index), where it counts vectors.
# macro input(name, binding, width=1)
#   set size = tensors[name].itemsize
#   set words = max(width * size // 4, 1)
@group(0) @binding({{ binding }}) var<storage, read> {{ name }}: array<{{ _words(words) }}>;

fn load_{{ name }}_word(index: u32) -> u32 {
    let bound = index - {{ _first_word(name) }};
    return {{ name }}[bound / {{ words }}u]{% if words > 1 %}[bound % {{ words }}u]{% endif %};
}

fn load_{{ name }}(index: u32) -> u32 {
    return {{ _piece(name, size) }};
}

fn load_{{ name }}_vector(index: u32) -> vec4<u32> {
#   if width * size < 4
    return vec4({{ _piece(name, width * size) }}, 0u, 0u, 0u);
#   else
    return vec4({{ name }}[index - {{ _first_word(name) }} / {{ words }}u]{{ ", 0u" * (4 - words) }});
#   endif
}
# endmacro

// For "y": store_y_vector(index, vector), and with a width of 1 also store_y(index, element).
// Vectors of less than a word are stored by atomics. With `shared`, a vector is at most a word, always stored so, and
// store_y_bits(word, bits, mask) sets any of a word's bits while other threads set the rest.
# macro output(name, binding, width=1, shared=false)
#   set bytes = width * tensors[name].itemsize
#   if bytes < 4 or shared
@group(0) @binding({{ binding }}) var<storage, read_write> {{ name }}: array<atomic<u32>>;

fn store_{{ name }}_bits(word: u32, bits: u32, mask: u32) {
    let bound = word - {{ _first_word(name) }};
    if mask == 0xffffffffu {
        atomicStore(&{{ name }}[bound], bits);
    } else if mask != 0u {
        atomicAnd(&{{ name }}[bound], ~mask);
        atomicOr(&{{ name }}[bound], bits & mask);
    }
}

fn store_{{ name }}_vector(index: u32, vector: vec4<u32>) {
    let shift = index % {{ 4 // bytes }}u * {{ 8 * bytes }}u;
    store_{{ name }}_bits(index / {{ 4 // bytes }}u, vector.x << shift, {{ 256 ** bytes - 1 }}u << shift);
}
#   else
@group(0) @binding({{ binding }}) var<storage, read_write> {{ name }}: array<{{ _words(bytes // 4) }}>;

fn store_{{ name }}_vector(index: u32, vector: vec4<u32>) {
    {{ name }}[index - {{ _first_word(name) }} / {{ bytes // 4 }}u] = vector.{{ "xyzw"[:bytes // 4] }};
}
#   endif
#   if width == 1

fn store_{{ name }}(index: u32, element: u32) {
    store_{{ name }}_vector(index, vec4(element, 0u, 0u, 0u));
}
#   endif
# endmacro

# macro _words(count)
{% if count == 1 %}u32{% else %}vec{{ count }}<u32>{% endif -%}
# endmacro

// Where the bound window begins. A general shader without windows need not load it.
# macro _first_word(name)
(u32(IS_WINDOWED) * sizes.word_offset_{{ name }}){{ "" -}}
# endmacro

// Piece number `index`, of a word or less.
# macro _piece(name, bytes)
(load_{{ name }}_word(index / {{ 4 // bytes }}u) >> (index % {{ 4 // bytes }}u * {{ 8 * bytes }}u)) & {{ 256 ** bytes - 1 }}{{ "u" -}}
# endmacro
