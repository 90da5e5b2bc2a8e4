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
# macro reduction(name, type, operation, width=1, repeated=false)
#   set values = "array<%s, %d>" % (type, width)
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
var<workgroup> {{ name }}_exchange: array<array<{{ type }}, WORKGROUP_SIZE>, {{ width }}>;
#   endif

fn {{ name }}(own: {{ values }}, thread: u32, lanes: u32) -> {{ values }} {
    var values = own;
#   if TEAM > 1
    let place = thread % {{ span }}u;
    let first = thread - place;
#     if use_subgroups and COLUMNS == 1
    // Each subgroup reduces its own values, and then the results of all the team's subgroups.
#       for slot in range(width)
    values[{{ slot }}] = {{ name }}_in_subgroup(values[{{ slot }}], lanes);
#       endfor
    if TEAM > lanes {
        {{ "workgroupBarrier();" if repeated }}
#       for slot in range(width)
        {{ name }}_exchange[{{ slot }}][thread] = values[{{ slot }}];
#       endfor
        workgroupBarrier();
        let lane = thread % lanes;
#       for slot in range(width)
        {
            var value = {{ name }}_exchange[{{ slot }}][first + lane * lanes % TEAM + lane];
#         if operation == "Add"
            value = select({{ type }}(), value, lane * lanes < TEAM);
#         endif
            if TEAM > lanes * lanes {
                for (var other = (lane + lanes) * lanes; other < TEAM; other += lanes * lanes) {
                    value = {{ name }}_of_two(value, {{ name }}_exchange[{{ slot }}][first + other]);
                }
            }
            values[{{ slot }}] = subgroup{{ operation }}(value);
        }
#       endfor
    }
#     else
    // Fold the team in workgroup memory down to one subgroup, which each subgroup then reduces.
    if {{ span }}u > lanes {
        {{ "workgroupBarrier();" if repeated }}
#       for slot in range(width)
        {{ name }}_exchange[{{ slot }}][thread] = values[{{ slot }}];
#       endfor
        workgroupBarrier();
        let kept = max(lanes, COLUMNS);
#       for level in range(TEAM.bit_length() // 2)
        // Four to one, which halves the barriers.
        if {{ span // 4 ** level }}u > kept {
            let distance = max({{ span // 4 ** (level + 1) }}u, kept);
            if place < distance {
#         for slot in range(width)
#           for other in (1, 2, 3)
                if {{ other }}u * distance < {{ span // 4 ** level }}u {
                    let other = {{ name }}_exchange[{{ slot }}][thread + {{ other }}u * distance];
                    values[{{ slot }}] = {{ name }}_of_two(values[{{ slot }}], other);
                }
#           endfor
                {{ name }}_exchange[{{ slot }}][thread] = values[{{ slot }}];
#         endfor
            }
            workgroupBarrier();
        }
#       endfor
#       for slot in range(width)
        values[{{ slot }}] = {{ name }}_exchange[{{ slot }}][first + place % kept];
#       endfor
    }
#       for slot in range(width)
    values[{{ slot }}] = {{ name }}_in_subgroup(values[{{ slot }}], lanes);
#       endfor
#     endif
#   endif
    return values;
}
# endmacro
