// Merges each FAN_IN sorted runs of a row into one. An entry's rank is the number of entries that beat it, and FAN_IN
// threads find that number by searching one run each. Earlier runs have lower indices, so they win ties.
//
// The runs lie end to end along the axis, in tensors that are laid out like the outputs.
//   sizes.run, sizes.length  the entries in a run and in a row, coming in. The last run may be shorter
//   sizes.k, sizes.results   the same, going out

# from "common/buffers.wgsl" import input, output with context
# from "common/reduce.wgsl" import reduction with context
# include "common/grid.wgsl"
# include "common/workgroup.wgsl"
# include "common/keys.wgsl"
{{ input("run_values", binding=0) }}
{{ input("run_indices", binding=1) }}
{{ output("values", binding=2) }}
{{ output("indices", binding=3) }}
{{ reduction("sum_counts", "u32", "add", threads=FAN_IN) }}

fn address(cell: Cell, place: u32) -> u32 {
    return (cell.outer * sizes.length + min(place, sizes.length - 1u)) * sizes.inner + cell.column;
}

// How many entries of the run that begins at `start` beat the one at `place`, whose key is `key`.
fn count_above(cell: Cell, start: u32, place: u32, key: u32) -> u32 {
    let length = min(max(sizes.length, start) - start, sizes.run);
    var count = 0u;
    // Two probes a step narrow the search by three, for fewer trips to memory.
    @unroll for (var stride = FIRST_STRIDE; stride > 0u; stride /= 3u) {
        let known = count;
        @unroll for (var probe = 1u; probe <= 2u; probe++) {
            let other = start + known + probe * stride - 1u;
            let other_key = key_of(load_run_values(address(cell, other)));
            let beats = (other_key > key) | ((other_key == key) & (other < place));
            count += select(0u, stride, beats & (known + probe * stride <= length));
        }
    }
    return count;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group.id) {
        return;
    }
    let cell = cell_of(group.id);
    let place = cell.block * (WORKGROUP_SIZE / FAN_IN) + thread / FAN_IN;
    let element = load_run_values(address(cell, place));
    let index = load_run_indices(address(cell, place));
    let merged_run = place / (FAN_IN * sizes.run);
    let count = count_above(cell, (merged_run * FAN_IN + thread % FAN_IN) * sizes.run, place, key_of(element));
    let rank = sum_counts(count, thread, lanes_of(group));
    if thread % FAN_IN == 0u && place < sizes.length && rank < sizes.k {
        let result = (cell.outer * sizes.results + merged_run * sizes.k + rank) * sizes.inner + cell.column;
        store_values(result, element);
        store_indices(result, index);
    }
}
