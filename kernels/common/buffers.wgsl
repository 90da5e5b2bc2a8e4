// Declare a buffer, with functions that load from it or store to it. Needs nothing.
//
// Buffers are bound as words, so narrow types stay packed, no bit changes in transit, and float16 needs no
// `shader-f16`. An element travels in the low bits of a u32, and a vector of `width` elements in a vec4<u32> (see
// packed.wgsl). Indices count from the start of the tensor, also when it is bound in windows or in halves (halves.py).

// For "x": load_x(index), load_x_word(index) and load_x_vector(index). An index counts what the function loads.
# macro input(name, binding, width=1)
#   set size = tensors[name].itemsize
#   set words = max(width * size // 4, 1)
{{ _declare(name, binding, "read", words) }}

fn load_{{ name }}_word(word: u32) -> u32 {
    let index = word / {{ words }}u;
#   call(entry) _at_index(name, words)
    return {{ entry }}{% if words > 1 %}[word % {{ words }}u]{% endif %};
#   endcall
}

// Piece number `index`, of a word or less.
fn load_{{ name }}_piece(index: u32, bytes: u32) -> u32 {
    let per_word = 4u / bytes;
    let word = load_{{ name }}_word(index / per_word);
    return (word >> (index % per_word * 8u * bytes)) & (0xffffffffu >> (32u - 8u * bytes));
}

fn load_{{ name }}(index: u32) -> u32 {
    return load_{{ name }}_piece(index, {{ size }}u);
}

fn load_{{ name }}_vector(index: u32) -> vec4<u32> {
#   if width * size < 4
    return vec4(load_{{ name }}_piece(index, {{ width * size }}u), 0u, 0u, 0u);
#   else
#     call(entry) _at_index(name, words)
    return vec4({{ entry }}{{ ", 0u" * (4 - words) }});
#     endcall
#   endif
}
# endmacro

// For "y": store_y_vector(index, vector), and with a width of 1 also store_y(index, element).
// store_y_word(index, word) stores part of a vector, of which no other thread may store another.
// Vectors of less than a word are stored by atomics. With `shared`, a vector is at most a word, always stored so, and
// store_y_bits(word, bits, mask) sets any of a word's bits while other threads set the rest.
# macro output(name, binding, width=1, shared=false)
#   set bytes = width * tensors[name].itemsize
#   set words = bytes // 4
#   if bytes < 4 or shared
{{ _declare(name, binding, "read_write", 1, atomic=true) }}

fn store_{{ name }}_bits(index: u32, bits: u32, mask: u32) {
#     call(entry) _at_index(name, 1)
    if mask == 0xffffffffu {
        atomicStore(&{{ entry }}, bits);
    } else if mask != 0u {
        atomicAnd(&{{ entry }}, ~mask);
        atomicOr(&{{ entry }}, bits & mask);
    }
#     endcall
}

fn store_{{ name }}_vector(index: u32, vector: vec4<u32>) {
    let shift = index % {{ 4 // bytes }}u * {{ 8 * bytes }}u;
    store_{{ name }}_bits(index / {{ 4 // bytes }}u, vector.x << shift, {{ 256 ** bytes - 1 }}u << shift);
}
#   else
{{ _declare(name, binding, "read_write", words) }}

fn store_{{ name }}_vector(index: u32, vector: vec4<u32>) {
#     call(entry) _at_index(name, words)
    {{ entry }} = vector.{{ "xyzw"[:words] }};
#     endcall
}

fn store_{{ name }}_word(word: u32, bits: u32) {
    let index = word / {{ words }}u;
#     call(entry) _at_index(name, words)
    {{ entry }}{% if words > 1 %}[word % {{ words }}u]{% endif %} = bits;
#     endcall
}
#   endif
#   if width == 1

fn store_{{ name }}(index: u32, element: u32) {
    store_{{ name }}_vector(index, vec4(element, 0u, 0u, 0u));
}
#   endif
# endmacro

// For the output "y": store_y_up_to(index, vector, words), which stops where a tensor of so many words ends.
# macro output_end(name, width)
#   set words = width * tensors[name].itemsize // 4
fn store_{{ name }}_up_to(index: u32, vector: vec4<u32>, words: u32) {
#   if words > 1
    if words % {{ words }}u == 0u || index < words / {{ words }}u {
        store_{{ name }}_vector(index, vector);
    } else {
        @unroll for (var word = 0u; word < {{ words - 1 }}u; word++) {
            if word < words % {{ words }}u {
                store_{{ name }}_word(index * {{ words }}u + word, vector[word]);
            }
        }
    }
#   else
    store_{{ name }}_vector(index, vector);
#   endif
}
# endmacro

// An array whose entries are so many words. An upper half takes the same binding number in group 1.
# macro _declare(name, binding, access, words, atomic=false)
#   for variable in (name, name ~ "_upper") if variable in tensors
@group({{ loop.index0 }}) @binding({{ binding }}) var<storage, {{ access }}> {{ variable }}:
    array<{% if atomic %}atomic<u32>{% elif words == 1 %}u32{% else %}vec{{ words }}<u32>{% endif %}>;
#   endfor
# endmacro

// Runs the caller's statements on the array's entry number `index`, wherever that is bound.
# macro _at_index(name, words)
#   if name ~ "_upper" in tensors
    if index >= sizes.word_offset_{{ name }}_upper / {{ words }}u {
        {{ caller(_entry(name ~ "_upper", words)) }}
    } else {
        {{ caller(_entry(name, words)) }}
    }
#   else
{{ caller(_entry(name, words)) }}
#   endif
# endmacro

# macro _entry(name, words)
{{ name }}[index{% if IS_WINDOWED %} - sizes.word_offset_{{ name }} / {{ words }}u{% endif %}]{{ "" -}}
# endmacro
