// One pass over every element of the output. Its `duty` is one of:
//   copy    output = data
//   clear   states = EMPTY
//   finish  output = data with the states of all CHUNKS applied

# import "common/tensor.wgsl" as tensor with context
# include "common/grid.wgsl"
# if duty != "clear"
{{ tensor.input("data", 0, VECTOR) }}
{{ tensor.output("output", 1, VECTOR) }}
# endif
# if duty == "clear"
{{ tensor.output("planes", 2, VECTOR) }}
# elif duty == "finish"
{{ tensor.input("planes", 2, VECTOR) }}
# endif
# if duty != "copy"
{{ tensor.input("updates", 3) if reduction == "none" }}
#   include "reduction.wgsl"
# endif

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let index = cell_of(group).block * WORKGROUP_SIZE + thread;
    if is_past_grid(group) || index >= VECTORS {
        return;
    }
# if duty == "copy"
    store_output(index, data_vector(index));
# elif duty == "clear"
#   for number in range(WORDS)
    store_planes({{ number }}u * VECTORS + index, vec4(EMPTY[{{ number }}]));
#   endfor
# else
    let originals = data_vector(index);
    var totals = array({{ "EMPTY, " * VECTOR }});
#   for chunk in range(CHUNKS)
    {
#     for number in range(WORDS)
        let words{{ number }} = planes_vector({{ number * CHUNKS + chunk }}u * VECTORS + index);
#     endfor
#     for part in range(VECTOR)
        totals[{{ part }}] = combine(totals[{{ part }}], State({% for number in range(3) %}{{ "words%d[%d]" % (number, part) if number < WORDS else "0u" }}, {% endfor %}));
#     endfor
    }
#   endfor
    var results = vec4(0u);
#   for part in range(VECTOR)
    {{ tensor.put("output", "results", part, "finish(%s, totals[%d])" % (tensor.low("data", "originals", part), part)) }}
#   endfor
    store_output(index, results);
# endif
}
