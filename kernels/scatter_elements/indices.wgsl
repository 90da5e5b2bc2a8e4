// From indices to places in `data`, which is seen as (outer, length, inner).
// Needs reduction.wgsl, HAS_SIGNED_INDICES and sizes.length.

// An index that is out of range on any axis.
const NO_INDEX = 0x7fffffffu;

// For a negative index in range, the sum overflows to its place and so is the lesser.
// One that is out of range stays so, at sizes.length or more. Every route wraps its indices here.
fn wrapped(index: u32) -> u32 {
    return select(index, min(index, index + sizes.length), HAS_SIGNED_INDICES);
}

// `indices` may be smaller than `data` on any axis, so the two number their outer and inner positions differently.
// This declares `name(number)`, which turns one numbering into the other, or gives NOWHERE.
// It needs the `rank` and the sizes that `renumbering` in geometry.py gives.
# macro renumbering(name, rank)
fn {{ name }}(number: u32) -> u32 {
    var rest = number;
    var result = 0u;
    var stride = 1u;
    var exists = true;
#   for axis in range(rank - 1)
    exists &= rest % sizes.{{ name }}_from{{ axis }} < sizes.{{ name }}_to{{ axis }};
    result += rest % sizes.{{ name }}_from{{ axis }} * stride;
    rest /= sizes.{{ name }}_from{{ axis }};
    stride *= sizes.{{ name }}_to{{ axis }};
#   endfor
    return select(NOWHERE, result + rest * stride, exists && rest < sizes.{{ name }}_last);
}
# endmacro
