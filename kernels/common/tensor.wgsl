// Typed loads and stores. Every buffer is bound as words, so narrow types stay packed, bits are never
// altered in transit, and float16 needs no `shader-f16`. Indices count from the start of the tensor, also
// when only a window of it is bound.
//
// A vector is `width` elements, at an index that counts such vectors. It travels in a vec4<u32>, low bits first.

# macro words_type(words)
{{ "u32" if words == 1 else "vec%d<u32>" % words -}}
# endmacro

# macro input(name, binding, width=1)
#   set size = tensors[name].itemsize
#   set words = max(width * size // 4, 1)
@group(0) @binding({{ binding }}) var<storage, read> {{ name }}: array<{{ words_type(words) }}>;

fn {{ name }}_word(index: u32) -> u32 {
    let at = index - {{ launch.offsets[name] // 4 }}u;
    return {{ name }}[at / {{ words }}u]{% if words > 1 %}[at % {{ words }}u]{% endif %};
}

#   for suffix, bytes in (("element", size), ("piece", width * size)) if bytes < 4 or suffix == "element"
fn {{ name }}_{{ suffix }}(index: u32) -> u32 {
    let word = {{ name }}_word(index / {{ 4 // bytes }}u);
    return (word >> (index % {{ 4 // bytes }}u * {{ 8 * bytes }}u)) & {{ 256 ** bytes - 1 }}u;
}
#   endfor

fn {{ name }}_vector(index: u32) -> vec4<u32> {
#   if width * size < 4
    return vec4({{ name }}_piece(index), 0u, 0u, 0u);
#   else
    return vec4({{ name }}[index - {{ launch.offsets[name] // (4 * words) }}u]{{ ", 0u" * (4 - words) }});
#   endif
}
# endmacro

// For words that several invocations share: each sets its own bits, whatever the word held before.
# macro shared_output(name, binding)
@group(0) @binding({{ binding }}) var<storage, read_write> {{ name }}: array<atomic<u32>>;

fn store_{{ name }}_bits(index: u32, bits: u32, mask: u32) {
    let at = index - {{ launch.offsets[name] // 4 }}u;
    if mask == 0xffffffffu {
        atomicStore(&{{ name }}[at], bits);
    } else if mask != 0u {
        atomicAnd(&{{ name }}[at], ~mask);
        atomicOr(&{{ name }}[at], bits & mask);
    }
}
# endmacro

# macro output(name, binding, width=1, shared=false)
#   set bytes = width * tensors[name].itemsize
#   if bytes < 4 or shared
{{ shared_output(name, binding) }}
fn store_{{ name }}(index: u32, vector: vec4<u32>) {
    let shift = index % {{ 4 // bytes }}u * {{ 8 * bytes }}u;
    store_{{ name }}_bits(index / {{ 4 // bytes }}u, vector.x << shift, {{ 256 ** bytes - 1 }}u << shift);
}
#   else
@group(0) @binding({{ binding }}) var<storage, read_write> {{ name }}: array<{{ words_type(bytes // 4) }}>;

fn store_{{ name }}(index: u32, vector: vec4<u32>) {
    {{ name }}[index - {{ launch.offsets[name] // bytes }}u] = vector.{{ "xyzw"[:bytes // 4] }};
}
#   endif
# endmacro

// Element number `part` of a vector, in the top bits of a word. The bits below it are arbitrary.
# macro top(name, vector, part)
#   set size = tensors[name].itemsize
#   set shift = 32 - 8 * size - part * size % 4 * 8
({{ vector }}[{{ part * size // 4 }}]{% if shift %} << {{ shift }}u{% endif %}){{ "" -}}
# endmacro

// The same element in the low bits, with zeros above.
# macro low(name, vector, part)
({{ top(name, vector, part) }} >> {{ 32 - 8 * tensors[name].itemsize }}u){{ "" -}}
# endmacro

// Add an element, in the low bits of `bits` with zeros above, to a vector that starts out as zeros.
# macro put(name, vector, part, bits)
#   set size = tensors[name].itemsize
{{ vector }}[{{ part * size // 4 }}] |= ({{ bits }}) << {{ part * size % 4 * 8 }}u;{{ "" -}}
# endmacro

// The offset of the `index`th cell of a box. `axes` lists (extent, stride), the fastest axis first.
# macro offset(index, axes)
#   set span = namespace(cells=1)
(0u
{%- for extent, stride in axes -%}
    {%- if stride and extent > 1 %} + {{ index }} / {{ span.cells }}u{% if not loop.last %} % {{ extent }}u{% endif %} * {{ stride }}u{% endif -%}
    {%- set span.cells = span.cells * extent -%}
{%- endfor %}){{ "" -}}
# endmacro
