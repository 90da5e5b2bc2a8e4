// `finish` for a vector of DATA_VECTOR elements. Needs common/packed.wgsl and reduction.wgsl.

alias Totals = array<State, DATA_VECTOR>;

// Two float16 elements in a word, which takes half the instructions of doing each alone.
fn finish_pair(originals: u32, low: State, high: State) -> u32 {
    let values = unpack2x16float(originals);
    let results = pack2x16float(vec2(float_result(values.x, low), float_result(values.y, high)));
    let kept = select(0u, 0xffffu, is_untouched(low)) | select(0u, 0xffff0000u, is_untouched(high));
    return (originals & kept) | (results & ~kept);
}

fn finish_vector(originals: vec4<u32>, totals: Totals) -> vec4<u32> {
    var results = vec4(0u);
    if IS_HALF && !USES_MAX && DATA_VECTOR > 1u {
        @unroll for (var word = 0u; word < min(DATA_VECTOR / 2u, 4u); word++) {
            results[word] = finish_pair(originals[word], totals[2u * word], totals[2u * word + 1u]);
        }
    } else {
        @unroll for (var part = 0u; part < DATA_VECTOR; part++) {
            results |= placed(finish(element_at(originals, part, BITS), totals[part]), part, BITS);
        }
    }
    return results;
}
