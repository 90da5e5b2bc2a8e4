// Passes over the updates, with the states in device memory:
//   apply_updates  reduces the updates into the states
//   clear_states   before that, empties the states that updates aim at
//   finish_output  after it, writes those elements over a copy of `data`
// Where updates are many, clear_all_states and merge.wgsl take the place of those two, and touch every state in order.
// In place, `states` is bound to a copy of `data` in the output, and apply_updates is the only pass.
//
// The states are for sizes.slice_length elements of the output, from sizes.slice_start on. Other updates are skipped.
// A thread takes ITEMS successive updates along the axis, and sizes.batches threads take them all.

# from "common/buffers.wgsl" import input, output with context
# include "common/grid.wgsl"
# include "common/workgroup.wgsl"
# include "indices.wgsl"
# include "reduction.wgsl"
# include "pending.wgsl"
# include "gather.wgsl"
# from "indices.wgsl" import renumbering
{{ input("indices", binding=0) }}
{{ input("updates", binding=1) }}
{{ input("data", binding=2) }}
{{ output("output", binding=3, shared=true) }}
@group(0) @binding(4) var<storage, read_write> states: array<atomic<u32>>;
{{ renumbering("data_row", data_row_rank) }}
{{ renumbering("data_column", data_column_rank) }}

# macro word_at(slot, word)
states[({{ word }}) * sizes.slice_length + {{ slot }}]{{ "" -}}
# endmacro
# include "states.wgsl"

fn clear_state(slot: u32) {
    @unroll for (var word = 0u; word < WORDS; word++) {
        atomicStore(&{{ word_at("slot", "word") }}, EMPTY[word]);
    }
}

fn state_at(slot: u32) -> State {
    var state = EMPTY;
    @unroll for (var word = 0u; word < WORDS; word++) {
        state[word] = atomicLoad(&{{ word_at("slot", "word") }});
    }
    return state;
}

fn load_own(group: vec3<u32>, thread: u32) -> array<Pending, ITEMS> {
    let id = cell_of(group).block * WORKGROUP_SIZE + thread;
    let column = id % sizes.pitch;
    let first = id / sizes.pitch % sizes.batches * ITEMS;
    let row = id / sizes.pitch / sizes.batches;
    let is_line = row < sizes.rows && !is_past_grid(group);
    let origin = data_row(row) * sizes.length * sizes.inner + data_column(column);

    var own = array<Pending, ITEMS>();
    @unroll for (var item = 0u; item < ITEMS; item++) {
        own[item] = Pending(NOWHERE, EMPTY);
        if is_line && first + item < sizes.count {
            let number = (row * sizes.count + first + item) * sizes.pitch + column;
            let along = wrapped(load_indices(number));
            let slot = origin + along * sizes.inner - sizes.slice_start;
            let is_in_slice = along < sizes.length && slot < sizes.slice_length;
            own[item] = Pending(select(NOWHERE, slot, is_in_slice), state_of(load_updates(number), number));
        }
    }
    return own;
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn clear_states(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let own = load_own(group, thread);
    @unroll for (var item = 0u; item < ITEMS; item++) {
        if own[item].slot != NOWHERE {
            clear_state(own[item].slot);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn clear_all_states(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    @unroll for (var item = 0u; item < CLEARED_ITEMS; item++) {
        let slot = (cell_of(group).block * CLEARED_ITEMS + item) * WORKGROUP_SIZE + thread;
        if !is_past_grid(group) && slot < sizes.slice_length {
            clear_state(slot);
        }
    }
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn apply_updates(group: Workgroup, @builtin(local_invocation_index) thread: u32) {
    let own = load_own(group.id, thread);
    var held = own[0];
    @unroll for (var item = 1u; item < ITEMS; item++) {
        if own[item].slot != held.slot {
            flush(own[item]);
        }
        held = joined(held, own[item].slot, own[item].state);
    }
    flush(gathered(paired_up(held, thread, lanes_of(group)), thread));
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn finish_output(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let own = load_own(group, thread);
    @unroll for (var item = 0u; item < ITEMS; item++) {
        if own[item].slot != NOWHERE {
            let state = state_at(own[item].slot);
            let element = sizes.slice_start + own[item].slot;
            // For NONE the winner writes, since only its own thread is sure to have it bound.
            if REDUCTION != NONE || state.x == own[item].state.x {
                store_output(element, finish(load_data(element), state));
            }
        }
    }
}
