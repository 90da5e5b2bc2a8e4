// One pass over the updates, with the states in device memory. A thread takes ITEMS successive updates of
// one line. Its `duty` is one of:
//   clear   empty the states that updates aim at, which spares touching all the others
//   apply   reduce the updates into the states
//   finish  write the output elements that updates aim at
// With a `slice`, the states are for those elements of the output alone, and other updates are skipped.

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
{{ tensor.input("indices", 0) }}
{{ tensor.input("updates", 1) }}
@group(0) @binding(2) var<storage, read_write> states: array<atomic<u32>>;
# if duty == "finish"
{{ tensor.input("data", 3) }}
{{ tensor.output("output", 4, shared=true) }}
# endif
const SLOT_COUNT = {{ "%du" % (slice | length) if slice else "OUTER * LENGTH * INNER" }};
# include "reduction.wgsl"
# include "states.wgsl"
# include "pending.wgsl"
# from "pending.wgsl" import parameters with context

const BATCHES = (COUNT + ITEMS - 1u) / ITEMS;

# if duty == "apply"
// Atomics on one address in device memory queue up, so threads in the same lane of other subgroups combine too.
const SPAN = min(WORKGROUP_SIZE, 32u);
var<workgroup> held: array<array<vec4<u32>, SPAN>, WORKGROUP_SIZE / SPAN>;

fn gathered(own: Pending, thread: u32) -> Pending {
    held[thread / SPAN][thread % SPAN] = vec4(own.state, own.slot);
    workgroupBarrier();
    if thread >= SPAN {
        return Pending(select(own.slot, NOWHERE, own.slot == held[0][thread % SPAN].w), own.state);
    }
    var state = own.state;
#   for other in range(1, WORKGROUP_SIZE // 32)
    state = select(state, combine(state, held[{{ other }}][thread].xyz), held[{{ other }}][thread].w == own.slot);
#   endfor
    return Pending(own.slot, state);
}
# endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn main({{ parameters() }}) {
    if is_past_grid(group) {
        return;
    }
    let id = cell_of(group).block * WORKGROUP_SIZE + thread;
    let column = id % UPDATE_INNER;
    let first = id / UPDATE_INNER % BATCHES * ITEMS;
    let outer = id / (UPDATE_INNER * BATCHES);
    let origin = {{ tensor.offset("outer", outer_strides) }} + {{ tensor.offset("column", inner_strides) }};

    var slots = array({{ "NOWHERE, " * ITEMS }});
    var own = array({{ "EMPTY, " * ITEMS }});
# for item in range(ITEMS)
    if outer < UPDATE_OUTER && first + {{ item }}u < COUNT {
        let number = (outer * COUNT + first + {{ item }}u) * UPDATE_INNER + column;
        let along = wrapped(indices_element(number));
        slots[{{ item }}] = select(NOWHERE, origin + along * INNER, along < LENGTH);
#   if slice
        let in_slice = slots[{{ item }}] - {{ slice.start }}u;
        slots[{{ item }}] = select(NOWHERE, in_slice, in_slice < SLOT_COUNT);
#   endif
        own[{{ item }}] = state_of(updates_element(number), number);
    }
# endfor

    var pending = Pending(slots[0], EMPTY);
# for item in range(ITEMS)
    if slots[{{ item }}] != NOWHERE {
        let slot = slots[{{ item }}];
#   if duty == "clear"
        set_state(slot, EMPTY);
#   elif duty == "apply"
        pending.state = hold_or_apply(pending, slot, own[{{ item }}]);
#   elif slice
        // Only the winning update is sure to lie in this window.
        {{ "if get_state(slot).x == own[%d].x" % item if reduction == "none" }} {
            let element = {{ slice.start }}u + slot;
            store_output(element, vec4(finish(data_element(element), get_state(slot))));
        }
#   else
        store_output(slot, vec4(finish(data_element(slot), get_state(slot))));
#   endif
    }
# endfor
# if duty == "apply"
    flush(gathered(paired_up(pending, lane, lanes), thread));
# endif
}
