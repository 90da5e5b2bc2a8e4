// `row_max` and `row_sum` for interleaved rows: all the strided rows of one `outer`, loaded as the one run of memory
// that they fill. rows.wgsl takes that run for a contiguous row, so loads and stores coalesce whatever `inner` is.
//
// The workgroup has as many threads for each row. So a part of a thread's vectors belongs to the same row in every item
// and step, and the thread keeps statistics for each part. With 3 rows and vectors of 2, and a thread for each row:
//
//   thread   0  0  1  1  2  2 | 0  0  1  1  2  2 | ...
//   row      0  1  2  0  1  2 | 0  1  2  0  1  2 | ...
//
// Needs rows.wgsl, and INTERLEAVED, the number of rows.

# from "common/reduce.wgsl" import reduction with context

const TURNS = WORKGROUP_SIZE / INTERLEAVED;

# for name, scalar, combine in [("row_max", "u32", "max"), ("row_sum", "f32", "add")]
{{ reduction(name ~ "_together", scalar, combine, WORKGROUP_SIZE // INTERLEAVED) }}
var<workgroup> {{ name }}_by_part: array<{{ scalar }}, WORKGROUP_SIZE * VECTOR>;
var<workgroup> {{ name }}_by_row: array<{{ scalar }}, INTERLEAVED>;

// TURNS consecutive threads gather each row's values and reduce them, and the results go back to the parts.
fn {{ name }}(own: array<{{ scalar }}, VECTOR>, thread: u32, lanes: u32) -> array<{{ scalar }}, VECTOR> {
    @unroll for (var part = 0u; part < VECTOR; part++) {
        {{ name }}_by_part[thread * VECTOR + part] = own[part];
    }
    workgroupBarrier();
    let first = thread % TURNS * INTERLEAVED + thread / TURNS;
    var value = {{ name }}_by_part[first];
    @unroll for (var part = 1u; part < VECTOR; part++) {
        value = {{ name }}_together_of_two(value, {{ name }}_by_part[first + part * WORKGROUP_SIZE]);
    }
    value = {{ name }}_together(value, thread, lanes);
    if thread % TURNS == 0u {
        {{ name }}_by_row[thread / TURNS] = value;
    }
    workgroupBarrier();
    var results = own;
    @unroll for (var part = 0u; part < VECTOR; part++) {
        results[part] = {{ name }}_by_row[(thread * VECTOR + part) % INTERLEAVED];
    }
    return results;
}
# endfor
