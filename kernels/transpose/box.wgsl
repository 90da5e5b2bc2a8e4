// A workgroup's box of the tensor. In x and in y alike, a box is some rows, each a run of neighbouring elements.
// A run may span several axes, and so may the rows.
// Needs axes.wgsl, common/grid.wgsl, and from tile.py the template variables `box` and `numberings`.

const BOX = ByAxis({{ box | join(", ") }});

// Counts through some of the box's axes.
struct Numbering {
    steps: ByAxis,  // what a step along each axis adds to the number; 0 for an axis that is left out
    extents: ByAxis,
    count: u32,
}

// X_RUN and Y_RUN number the elements of a row, and X_ROWS and Y_ROWS the rows. All include the tile's halo.
// The two of a side split the axes between them, so an element's coordinates are the sum of its row's and its place's.
# for name, (steps, extents, count) in numberings.items()
const {{ name }} = Numbering(ByAxis({{ steps | join(", ") }}), ByAxis({{ extents | join(", ") }}), {{ count }});
# endfor

// Within the box. A number past the count goes on along the slowest axis.
fn coordinates_of(number: u32, numbering: Numbering) -> ByAxis {
    var coordinates = ByAxis();
    @unroll for (var axis = 0u; axis < RANK; axis++) {
        let step = numbering.steps[axis];
        let extent = numbering.extents[axis];
        if step != 0u && extent > 1u {
            let laps = select(number / (step * extent), 0u, step * extent == numbering.count);
            coordinates[axis] = number / step - laps * extent;
        }
    }
    return coordinates;
}

// The coordinates of the box's first element.
fn corner_of(cell: Cell) -> ByAxis {
    return ByAxis({% for axis in range(RANK) %}cell.axis{{ axis }} * BOX[{{ axis }}], {% endfor %});
}
