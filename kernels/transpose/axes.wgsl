// The tensor's axes, in y's order with the fastest first, as `Axes` in axes.py gives them.
// Needs RANK, and the sizes `elements`, `extentN`, `x_strideN` and `y_strideN` for each axis N.
// These count what the planner moves as one element, which may be several of the tensor's.

// A number for each axis, such as an element's coordinates.
alias ByAxis = array<u32, RANK>;

# for name in ("extent", "x_stride", "y_stride")
fn {{ name }}s() -> ByAxis {
    return ByAxis({% for axis in range(RANK) %}sizes.{{ name }}{{ axis }}, {% endfor %});
}
# endfor

fn offset_of(coordinates: ByAxis, strides: ByAxis) -> u32 {
    var offset = 0u;
    @unroll for (var axis = 0u; axis < RANK; axis++) {
        offset += coordinates[axis] * strides[axis];
    }
    return offset;
}

// Of element number `index` of y.
fn coordinates_in_y(index: u32) -> ByAxis {
    var coordinates = ByAxis();
    var rest = index;
    @unroll for (var axis = 0u; axis < RANK - 1u; axis++) {
        coordinates[axis] = rest % extents()[axis];
        rest /= extents()[axis];
    }
    coordinates[RANK - 1u] = rest;
    return coordinates;
}
