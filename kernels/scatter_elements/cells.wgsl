// Where a workgroup stands among the tiles and chunks. Needs a grid with some of these four axes.
// Each axis costs a general shader a division, so planners leave out those that have one cell.

# include "common/grid.wgsl"

struct Coordinates {
    segment: u32,  // of the axis
    strip: u32,  // of columns
    chunk: u32,  // of the updates
    block: u32,  // of rows
}

fn coordinates_of(group: vec3<u32>) -> Coordinates {
    var at = Coordinates();
# for axis in grid_axes
    at.{{ axis }} = cell_of(group).{{ axis }};
# endfor
    return at;
}
