// Reduce into states that many threads share. A slot is the place of one state.
//
// Needs reduction.wgsl, and:
//   word_at(slot, word)  a macro for the atomic<u32> that holds a word of a state, in either address space
//   IS_MOSTLY_EMPTY      whether most updates are the first to reach their slot. Only the speed depends on it

// Takes the slot's value, and puts it back combined with `value`. Returns what another thread left there meanwhile.
fn take_and_put(slot: u32, value: u32) -> u32 {
    let word = &{{ word_at("slot", "0u") }};
    let taken = atomicExchange(word, EMPTY.x);
    return atomicExchange(word, combine_values(value, taken));
}

// For floats and products, which have no atomic. Unlike with compare-exchange, a collision loses no work: it pairs
// two values up. So the loop ends, and no thread waits for another.
fn combine_by_exchange(slot: u32, value: u32) {
    // The first try stands outside the loop, since wgpu gives each loop a counter.
    var left = value;
    if IS_MOSTLY_EMPTY {
        left = atomicExchange(&{{ word_at("slot", "0u") }}, left);
    } else {
        left = take_and_put(slot, left);
    }
    if left != EMPTY.x {
        loop {
            left = take_and_put(slot, left);
            if left == EMPTY.x {
                break;
            }
        }
    }
}

fn apply(slot: u32, state: State) {
    if USES_MAX {
        atomicMax(&{{ word_at("slot", "0u") }}, state.x);
    } else if USES_ADD {
        let before = atomicAdd(&{{ word_at("slot", "0u") }}, state.x);
        let carry = state.z + u32(before + state.x < before);
        if WORDS > 2u && carry != 0u {
            atomicAdd(&{{ word_at("slot", "2u % WORDS") }}, carry);
        }
    } else {
        combine_by_exchange(slot, state.x);
    }
    if WORDS > 1u {
        atomicAdd(&{{ word_at("slot", "1u % WORDS") }}, state.y);
    }
}

fn flush(pending: Pending) {
    if pending.slot != NOWHERE {
        apply(pending.slot, pending.state);
    }
}
