// Where a workgroup stands in its dispatch's grid. The harness folds a grid into two dimensions when it is
// too long for one, and cuts it into windows when a buffer is too large for one binding.

struct Cell {
# for axis in launch.cells
    {{ axis }}: u32,
# endfor
}

fn group_number(group: vec3<u32>) -> u32 {
    return {% if launch.height > 1 %}group.y * {{ launch.width }}u + {% endif %}group.x;
}

// True for the few workgroups that folding adds.
fn is_past_grid(group: vec3<u32>) -> bool {
# if launch.width * launch.height > launch.count
    return group_number(group) >= {{ launch.count }}u;
# else
    return false;
# endif
}

fn numbered_cell(number: u32) -> Cell {
    var cell = Cell();
    var rest = number;
# for axis, cells in launch.cells.items()
#   if cells | length == 1
    cell.{{ axis }} = {{ cells.start }}u;
#   elif loop.last
    cell.{{ axis }} = {{ cells.start }}u + rest;
#   else
    cell.{{ axis }} = {{ cells.start }}u + rest % {{ cells | length }}u;
    rest /= {{ cells | length }}u;
#   endif
# endfor
    return cell;
}

fn cell_of(group: vec3<u32>) -> Cell {
    return numbered_cell(group_number(group));
}
