// Reductions over the threads of a workgroup, with subgroups of any size or without them. Needs WORKGROUP_SIZE.
//
// `reduction(name, type, combine)` declares `name(value, thread, lanes)`, which gives every thread the result.
//   type     a scalar or a vector
//   combine  "max", "min", "add", or the name of a commutative and associative function of two values
//   threads  how many reduce together: a power of two. A workgroup may hold several such sets
//   stride   how far apart they are. A set and its neighbours take threads * stride consecutive threads
// `lanes` is `lanes_of(group)` from workgroup.wgsl. All threads must call it, with a barrier between two calls.

# macro reduction(name, type, combine, threads=WORKGROUP_SIZE, stride=1)
#   set span = threads * stride
#   set shuffles = device.subgroups and stride < 32 and stride.bit_count() == 1
#   set built_in = shuffles and stride == 1 and combine in ("max", "min", "add")
fn {{ name }}_of_two(a: {{ type }}, b: {{ type }}) -> {{ type }} {
    return {% if combine == "add" %}a + b{% else %}{{ combine }}(a, b){% endif %};
}

#   if threads == 1
fn {{ name }}(own: {{ type }}, thread: u32, lanes: u32) -> {{ type }} {
    return own;
}
#   else
fn {{ name }}_in_subgroup(own: {{ type }}, lanes: u32) -> {{ type }} {
    var value = own;
#     if built_in
    if {{ threads }}u >= lanes {
        return subgroup{{ combine | title }}(value);
    }
#     endif
#     if shuffles
    @unroll for (var distance = {{ stride }}u; distance < {{ min(span, 128) }}u; distance *= 2u) {
        if distance < lanes {
            value = {{ name }}_of_two(value, subgroupShuffleXor(value, distance));
        }
    }
#     endif
    return value;
}

var<workgroup> {{ name }}_partials: array<{{ type }}, WORKGROUP_SIZE>;

fn {{ name }}(own: {{ type }}, thread: u32, lanes: u32) -> {{ type }} {
    const SPAN = {{ span }}u;
    let place = thread % SPAN;
    let first = thread - place;
#     if built_in
    // Each subgroup reduces its own values, and then the partials of all subgroups.
    var value = {{ name }}_in_subgroup(own, lanes);
    if SPAN > lanes {
        {{ name }}_partials[thread] = value;
        workgroupBarrier();
        let lane = thread % lanes;
        value = {{ name }}_partials[first + lane * lanes % SPAN + lane];
#       if combine == "add"
        value = select({{ type }}(), value, lane * lanes < SPAN);
#       endif
        if SPAN > lanes * lanes {
            for (var other = (lane + lanes) * lanes; other < SPAN; other += lanes * lanes) {
                value = {{ name }}_of_two(value, {{ name }}_partials[first + other]);
            }
        }
        value = subgroup{{ combine | title }}(value);
    }
    return value;
#     else
    // Fold the values in workgroup memory, eight to one, down to what a subgroup can finish.
    let kept = {% if shuffles %}max(lanes, {{ stride }}u){% else %}{{ stride }}u{% endif %};
    var value = own;
    if SPAN > kept {
        {{ name }}_partials[thread] = value;
        workgroupBarrier();
        @unroll for (var left = SPAN; left > {{ stride }}u; left /= 8u) {
            if left > kept {
                let distance = max(left / 8u, kept);
                if place < distance {
                    @unroll for (var other = 1u; other < 8u; other++) {
                        if other * distance < left {
                            value = {{ name }}_of_two(value, {{ name }}_partials[thread + other * distance]);
                        }
                    }
                    {{ name }}_partials[thread] = value;
                }
                workgroupBarrier();
            }
        }
        value = {{ name }}_partials[first + place % kept];
    }
    return {{ name }}_in_subgroup(value, lanes);
#     endif
}
#   endif
# endmacro

// For rows.wgsl: the same over the threads of a row, on an array with a `scalar` for each of a thread's rows.
# macro row_reduction(name, scalar, combine)
#   set type = scalar if ROWS_PER_THREAD == 1 else "vec%d<%s>" % (ROWS_PER_THREAD, scalar)
{{ reduction(name ~ "_together", type, combine, THREADS_PER_ROW, COLUMNS) }}
fn {{ name }}(own: array<{{ scalar }}, ROWS_PER_THREAD>, thread: u32, lanes: u32) -> array<{{ scalar }}, ROWS_PER_THREAD> {
    var values = vec4<{{ scalar }}>();
    var results = own;
    @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
        values[row] = own[row];
    }
    let reduced = {{ name }}_together(values.{{ "xyzw"[:ROWS_PER_THREAD] }}, thread, lanes);
    @unroll for (var row = 0u; row < ROWS_PER_THREAD; row++) {
        results[row] = reduced{% if ROWS_PER_THREAD > 1 %}[row]{% endif %};
    }
    return results;
}
# endmacro
