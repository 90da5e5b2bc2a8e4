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

// Takes a coordinate off `rest`. A general shader divides slowly, so it does so only where it must.
fn next_digit(rest: ptr<function, u32>, extent: u32, is_last: bool) -> u32 {
    let number = *rest;
    if extent == 1u {
        return 0u;
    }
    if is_last || extent == sizes.grid_count {
        *rest = 0u;
        return number;
    }
    *rest = number / extent;
    return number - *rest * extent;
}

fn numbered_cell(number: u32) -> Cell {
    var cell = Cell();
    var rest = number;
# for axis in grid_axes
    cell.{{ axis }} = sizes.grid_start_{{ axis }}
        + next_digit(&rest, sizes.grid_extent_{{ axis }}, {{ loop.last | lower }});
# endfor
    return cell;
}

fn cell_of(group: vec3<u32>) -> Cell {
    return numbered_cell(group_number(group));
}
