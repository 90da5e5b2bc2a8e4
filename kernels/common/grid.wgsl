// Where a workgroup stands in its dispatch's grid. The harness folds a grid into two dimensions when it is
// too long for one, and cuts it into windows when a buffer is too large for one binding.
// Needs a dispatch with a `grid`, for which the harness gives IS_FOLDED and the members of `sizes` used here.

struct Cell {
# for axis in grid_axes
    {{ axis }}: u32,
# endfor
}

fn group_number(group: vec3<u32>) -> u32 {
    if IS_FOLDED {
        return group.y * sizes.grid_width + group.x;
    }
    return group.x;
}

// True for the few workgroups that folding adds.
fn is_past_grid(group: vec3<u32>) -> bool {
    return IS_FOLDED && group_number(group) >= sizes.grid_count;
}

fn numbered_cell(number: u32) -> Cell {
    var cell = Cell();
    var rest = number;
# for axis in grid_axes
#   if not loop.last
    cell.{{ axis }} = sizes.grid_start_{{ axis }} + rest % sizes.grid_extent_{{ axis }};
    rest /= sizes.grid_extent_{{ axis }};
#   else
    // For a fixed shape, the `select` shows the driver that an axis of one cell is constant.
    cell.{{ axis }} = sizes.grid_start_{{ axis }} + select(rest, 0u, sizes.grid_extent_{{ axis }} == 1u);
#   endif
# endfor
    return cell;
}

fn cell_of(group: vec3<u32>) -> Cell {
    return numbered_cell(group_number(group));
}
