// Reductions over a team: TEAM threads, COLUMNS apart in the workgroup. Every member gets the result.
// Any subgroup size works, as long as a subgroup is a run of consecutive threads. The driver knows its size,
// so the tests on `lanes` cost nothing.

# set is_aligned = COLUMNS.bit_count() == 1
# set use_subgroups = device.subgroups and TEAM > 1 and COLUMNS < 32 and is_aligned

// The parameters of `main`. They give it `group` and `thread`, and with `declare_lanes` also `lanes`.
# macro parameters()
@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32
{%- if use_subgroups %}, @builtin(subgroup_size) lanes: u32{% endif -%}
# endmacro

# macro declare_lanes()
#   if not use_subgroups
const lanes = 1u;
#   endif
# endmacro

// Declares `name(values, thread, lanes)`, which reduces `width` values at once. All threads must call it.
// `operation` is Max, Min or Add. With `repeated`, it may be called again before the next barrier.
# macro reduction(name, scalar, operation, width=1, repeated=false)
#   set type = scalar if width == 1 else "vec%d<%s>" % (width, scalar)
#   set span = TEAM * COLUMNS
fn {{ name }}_of_two(a: {{ type }}, b: {{ type }}) -> {{ type }} {
    return {{ "a + b" if operation == "Add" else operation.lower() ~ "(a, b)" }};
}

fn {{ name }}_in_subgroup(own: {{ type }}, lanes: u32) -> {{ type }} {
    var value = own;
#   if use_subgroups
#     if COLUMNS == 1
    if TEAM >= lanes {
        return subgroup{{ operation }}(value);
    }
#     endif
#     for distance in (1, 2, 4, 8, 16, 32, 64) if COLUMNS <= distance < span
    if {{ distance }}u < lanes {
        value = {{ name }}_of_two(value, subgroupShuffleXor(value, {{ distance }}u));
    }
#     endfor
#   endif
    return value;
}

#   if TEAM > 1
var<workgroup> {{ name }}_exchange: array<{{ type }}, WORKGROUP_SIZE>;
#   endif

fn {{ name }}(own: array<{{ scalar }}, {{ width }}>, thread: u32, lanes: u32) -> array<{{ scalar }}, {{ width }}> {
    var value = {{ type }}({% for slot in range(width) %}own[{{ slot }}], {% endfor %});
#   if TEAM > 1
    let place = thread % {{ span }}u;
    let first = thread - place;
#     if use_subgroups and COLUMNS == 1
    // Each subgroup reduces its own values, and then the results of all the team's subgroups.
    value = {{ name }}_in_subgroup(value, lanes);
    if TEAM > lanes {
        {{ "workgroupBarrier();" if repeated }}
        {{ name }}_exchange[thread] = value;
        workgroupBarrier();
        let lane = thread % lanes;
        value = {{ name }}_exchange[first + lane * lanes % TEAM + lane];
#       if operation == "Add"
        value = select({{ type }}(), value, lane * lanes < TEAM);
#       endif
        if TEAM > lanes * lanes {
            for (var other = (lane + lanes) * lanes; other < TEAM; other += lanes * lanes) {
                value = {{ name }}_of_two(value, {{ name }}_exchange[first + other]);
            }
        }
        value = subgroup{{ operation }}(value);
    }
#     else
    // Fold the team in workgroup memory down to one subgroup, which each subgroup then reduces.
    if {{ span }}u > lanes {
        {{ "workgroupBarrier();" if repeated }}
        {{ name }}_exchange[thread] = value;
        workgroupBarrier();
        let kept = max(lanes, COLUMNS);
#       for level in range((TEAM.bit_length() + 1) // 3)
#         set width_left = span // 8 ** level
        // Eight to one, for fewer barriers.
        if {{ width_left }}u > kept {
            let distance = max({{ width_left // 8 }}u, kept);
            if place < distance {
#         for other in range(1, 8)
                if {{ other }}u * distance < {{ width_left }}u {
                    value = {{ name }}_of_two(value, {{ name }}_exchange[thread + {{ other }}u * distance]);
                }
#         endfor
                {{ name }}_exchange[thread] = value;
            }
            workgroupBarrier();
        }
#       endfor
        value = {{ name }}_exchange[first + place % kept];
    }
    value = {{ name }}_in_subgroup(value, lanes);
#     endif
#   endif
    return array({% for slot in range(width) %}value{{ "[%d]" % slot if width > 1 }}, {% endfor %});
}
# endmacro
