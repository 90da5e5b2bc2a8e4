const WORKGROUP_SIZE = 64u;
const PER_WORD = 1u;
const LOAD_VECTOR = 1u;
const LOADS = 8u;
const SOURCE_ROWS = 8u;
const ITEMS = 1u;
const STORE_VECTOR = 4u;
const TARGET_RUN = 64u;
const GANG = 1u;
const SKEW = 2u;
struct Cell {
    axis0: u32,
    axis1: u32,
}
fn group_number(group: vec3<u32>) -> u32 {
    return group.x;
}
fn is_past_grid(group: vec3<u32>) -> bool {
    return false;
}
fn numbered_cell(number: u32) -> Cell {
    var cell = Cell();
    var rest = number;
    cell.axis0 = 0u;
    cell.axis1 = 0u;
    return cell;
}
fn cell_of(group: vec3<u32>) -> Cell {
    return numbered_cell(group_number(group));
}
@group(0) @binding(0) var<storage, read> x: array<u32>;
fn x_word(index: u32) -> u32 {
    let at = index - 0u;
    return x[at / 1u];
}
fn x_element(index: u32) -> u32 {
    let word = x_word(index / 1u);
    return (word >> (index % 1u * 32u)) & 4294967295u;
}
fn x_vector(index: u32) -> vec4<u32> {
    return vec4(x[index - 0u], 0u, 0u, 0u);
}
@group(0) @binding(1) var<storage, read_write> y: array<vec4<u32>>;
fn store_y(index: u32, vector: vec4<u32>) {
    y[index - 0u] = vector.xyzw;
}
const BITS = 32u / PER_WORD;
const ELEMENT_MASK = 0xffffffffu >> (32u - BITS);
const LOAD_WORDS = LOAD_VECTOR / PER_WORD;
struct Row {
    vectors: array<array<u32, LOAD_WORDS>, LOADS>,
    spare: u32,
}
struct Band {
    rows: array<Row, 8>,
    skew: array<u32, SKEW>,
}
var<workgroup> tile: array<Band, (SOURCE_ROWS + 31u) / 32u>;
fn load(origin: u32, row: u32, number: u32) -> vec4<u32> {
    let index = (origin + (0u + row / 1u * 8u)) / LOAD_VECTOR + number;
    return x_vector(index);
}
fn element_at(gang: u32, member: u32, place: u32) -> u32 {
    let target_row = gang * GANG;
    let row = (0u) + (0u + place / 1u % 8u * 1u);
    let column = (0u) + (0u + place / 8u * 1u);
    let word = tile[row / 32u].rows[row % 32u].vectors[column / LOAD_VECTOR][column / PER_WORD % LOAD_WORDS];
    return (word >> (column % PER_WORD * BITS)) & ELEMENT_MASK;
}
fn store(cell: Cell, origin: u32, gang: u32, member: u32, number: u32) {
    let row = gang * GANG + member;
    var run = TARGET_RUN;
    let start = origin + (0u);
    let first = number * STORE_VECTOR;
    var vector = vec4(0u);
    vector[0] |= (element_at(gang, member, first + 0u)) << 0u;
    vector[1] |= (element_at(gang, member, first + 1u)) << 0u;
    vector[2] |= (element_at(gang, member, first + 2u)) << 0u;
    vector[3] |= (element_at(gang, member, first + 3u)) << 0u;
     {
        store_y(start / STORE_VECTOR + number, vector);
    }
}
@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let source = cell.axis0 * 64u + cell.axis1 * 8u;
    let destination = cell.axis0 * 8u + cell.axis1 * 64u;
    var items = array<vec4<u32>, ITEMS>();
     {
                items[0] = load(source, (thread / 8u + 0u), (thread % 8u + 0u));
    }
     {
                tile[(thread / 8u + 0u) / 32u].rows[(thread / 8u + 0u) % 32u].vectors[(thread % 8u + 0u)][0] = items[0][0];
    }
    workgroupBarrier();
    if thread / 16u < 1u && thread % 16u < 16u {
                store(cell, destination, (thread / 16u + 0u), 0u, (thread % 16u + 0u));
    }
}
