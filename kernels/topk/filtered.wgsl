// Reads what filter.wgsl left for a chunk, as if its PARTS parts lay end to end. Needs chunk.wgsl.

# from "common/buffers.wgsl" import input with context
{{ input("filtered", binding=3, width=2) }}
{{ input("filtered_counts", binding=4) }}

// The last is where they all end.
var<workgroup> part_starts: array<u32, PARTS + 1u>;

fn first_part(slice: Slice, chunk: u32) -> u32 {
    return (row_number(slice) * sizes.chunks + chunk) * PARTS;
}

// Returns how many entries there are in all.
fn lay_out_parts(slice: Slice, chunk: u32, thread: u32) -> u32 {
    if thread <= PARTS {
        var start = 0u;
        @unroll for (var part = 0u; part < PARTS; part++) {
            start += select(0u, load_filtered_counts(first_part(slice, chunk) + part), part < thread);
        }
        part_starts[thread] = start;
    }
    return workgroupUniformLoad(&part_starts[PARTS]);
}

fn filtered_entry(slice: Slice, chunk: u32, place: u32) -> Entry {
    var part = 0u;
    @unroll for (var step = PARTS / 2u; step > 0u; step /= 2u) {
        part += select(0u, step, part_starts[part + step] <= place);
    }
    return load_filtered_vector((first_part(slice, chunk) + part) * CAPACITY + place - part_starts[part]).xy;
}
