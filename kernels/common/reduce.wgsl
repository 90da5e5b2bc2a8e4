// Reductions over the threads of a workgroup, with subgroups of any size or without them. Needs WORKGROUP_SIZE.
//
// `reduction(name, type, combine)` declares `name(value, thread, lanes)`, which gives every thread the result.
//   type     a scalar or a vector
//   combine  "max", "min", "add", or the name of a commutative and associative function of two values
//   threads  how many reduce together: a power of two. A workgroup may hold several such sets
//   stride   how far apart they are. A set and its neighbours take threads * stride consecutive threads
// `lanes` is `lanes_of(group)` from workgroup.wgsl. All threads must call it. Each name has its own workgroup memory,
// so only two calls of the same name need a barrier between them.

# macro reduction(name, type, combine, threads=WORKGROUP_SIZE, stride=1)
#   set shuffles = device.subgroups and stride < 32 and stride.bit_count() == 1
#   set is_built_in = device.subgroups and combine in ("max", "min", "add")
fn {{ name }}_of_two(a: {{ type }}, b: {{ type }}) -> {{ type }} {
    return {% if combine == "add" %}a + b{% else %}{{ combine }}(a, b){% endif %};
}

#   if threads == 1
fn {{ name }}(own: {{ type }}, thread: u32, lanes: u32) -> {{ type }} {
    return own;
}
#   elif is_built_in and stride == 1
{{ _consecutive(name, type, combine, threads) }}
#   elif is_built_in and "vec" not in type and stride < 32 and 32 <= threads <= 128
{{ _transposed(name, type, combine, threads, stride) }}
#   else
{{ _folded(name, type, threads, stride, shuffles) }}
#   endif
# endmacro

// Each subgroup reduces its own values, and then the partials of all subgroups. One barrier, or none.
# macro _consecutive(name, type, combine, threads)
{{ _in_subgroup(name, type, threads, 1, combine) }}
var<workgroup> {{ name }}_partials: array<{{ type }}, WORKGROUP_SIZE>;

fn {{ name }}(own: {{ type }}, thread: u32, lanes: u32) -> {{ type }} {
    const THREADS = {{ threads }}u;
    var value = {{ name }}_in_subgroup(own, lanes);
    if THREADS > lanes {
        {{ name }}_partials[thread] = value;
        workgroupBarrier();
        let first = thread - thread % THREADS;
#   if "f32" in type
        // A subgroup reduces floats by a chain of shuffles, which takes longer than loading a few partials.
        if THREADS <= 8u * lanes {
            value = {{ name }}_partials[first];
            @unroll for (var other = 1u; other < min(THREADS / 4u, 8u); other++) {
                if other * lanes < THREADS {
                    value = {{ name }}_of_two(value, {{ name }}_partials[first + other * lanes]);
                }
            }
            return value;
        }
#   endif
        let lane = thread % lanes;
        value = {{ name }}_partials[first + lane * lanes % THREADS + lane];
#   if combine == "add"
        value = select({{ type }}(), value, lane * lanes < THREADS);
#   endif
        if THREADS > lanes * lanes {
            for (var other = (lane + lanes) * lanes; other < THREADS; other += lanes * lanes) {
                value = {{ name }}_of_two(value, {{ name }}_partials[first + other]);
            }
        }
        value = subgroup{{ combine | title }}(value);
    }
    return value;
}
# endmacro

// Each set's values move side by side, where subgroups reduce them, and the results move back. Two barriers.
# macro _transposed(name, type, combine, threads, stride)
{{ _in_subgroup(name, type, threads, 1, combine) }}
var<workgroup> {{ name }}_partials: array<{{ type }}, WORKGROUP_SIZE>;
var<workgroup> {{ name }}_results: array<{{ type }}, WORKGROUP_SIZE>;

fn {{ name }}(own: {{ type }}, thread: u32, lanes: u32) -> {{ type }} {
    const THREADS = {{ threads }}u;
    const STRIDE = {{ stride }}u;
    let number = thread / (THREADS * STRIDE) * STRIDE + thread % STRIDE;
    // The sets are rotated against each other, so that neighbouring threads store to different banks.
    let slot = number * THREADS + (thread / STRIDE + number * 32u / STRIDE) % THREADS;
    {{ name }}_partials[slot] = own;
    workgroupBarrier();
    var value = {{ name }}_partials[thread];
    // A subgroup has at least four lanes.
    @unroll for (var other = 4u; other < THREADS; other += 4u) {
        if other % lanes == 0u {
            value = {{ name }}_of_two(value, {{ name }}_partials[thread ^ other]);
        }
    }
    {{ name }}_results[thread] = {{ name }}_in_subgroup(value, lanes);
    workgroupBarrier();
    return {{ name }}_results[slot];
}
# endmacro

// The values are folded in workgroup memory, eight to one, down to what a subgroup can finish. A barrier for each fold.
# macro _folded(name, type, threads, stride, shuffles)
{{ _in_subgroup(name, type, threads if shuffles else 1, stride) }}
var<workgroup> {{ name }}_partials: array<{{ type }}, WORKGROUP_SIZE>;

fn {{ name }}(own: {{ type }}, thread: u32, lanes: u32) -> {{ type }} {
    const STRIDE = {{ stride }}u;
    const SPAN = {{ threads }}u * STRIDE;
    let place = thread % SPAN;
    let kept = {% if shuffles %}max(lanes, STRIDE){% else %}STRIDE{% endif %};
    var value = own;
    if SPAN > kept {
        {{ name }}_partials[thread] = value;
        workgroupBarrier();
        @unroll for (var left = SPAN; left > STRIDE; left /= 8u) {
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
        value = {{ name }}_partials[thread - place + place % kept];
    }
    return {{ name }}_in_subgroup(value, lanes);
}
# endmacro

// Over those of a set's threads that share a subgroup, which has at most 128 lanes. Shuffles that cannot be needed are
// left out, because on NVIDIA they cost time even in a branch that is never taken.
# macro _in_subgroup(name, type, threads, stride, built_in=none)
fn {{ name }}_in_subgroup(own: {{ type }}, lanes: u32) -> {{ type }} {
#   if built_in and threads >= 128
    return subgroup{{ built_in | title }}(own);
#   else
    var value = own;
#     if built_in
    if {{ threads }}u >= lanes {
        return subgroup{{ built_in | title }}(value);
    }
#     endif
    @unroll for (var distance = {{ stride }}u; distance < {{ min(threads * stride, 128) }}u; distance *= 2u) {
        if distance < lanes {
            value = {{ name }}_of_two(value, subgroupShuffleXor(value, distance));
        }
    }
    return value;
#   endif
}
# endmacro

// For rows.wgsl: the same over the threads of a row, on an array with a `scalar` for each of a thread's rows.
# macro row_reduction(name, scalar, combine)
#   set type = scalar if ROWS_PER_THREAD == 1 else "vec%d<%s>" % (ROWS_PER_THREAD, scalar)
{{ reduction(name ~ "_together", type, combine, THREADS_PER_ROW, COLUMNS) }}
fn {{ name }}(own: array<{{ scalar }}, ROWS_PER_THREAD>, thread: u32, lanes: u32)
    -> array<{{ scalar }}, ROWS_PER_THREAD> {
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
