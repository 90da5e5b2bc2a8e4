// States in `states`, which the includer declares as atomics in either address space.

// The words of a slot lie SLOT_COUNT apart.
# macro word(slot, number)
&states[{{ slot }}{% if number %} + {{ number }}u * SLOT_COUNT{% endif %}]{{ "" -}}
# endmacro

fn set_state(slot: u32, state: State) {
# for number in range(WORDS)
    atomicStore({{ word("slot", number) }}, state[{{ number }}]);
# endfor
}

fn get_state(slot: u32) -> State {
    return State({% for number in range(3) %}{{ "atomicLoad(%s)" % word("slot", number) if number < WORDS else "0u" }}, {% endfor %});
}

fn take_and_put(slot: u32, value: u32) -> u32 {
    let taken = atomicExchange({{ word("slot", 0) }}, EMPTY.x);
    return atomicExchange({{ word("slot", 0) }}, combine_values(value, taken));
}

fn apply(slot: u32, state: State) {
# if natively
    let before = atomic{{ natively }}({{ word("slot", 0) }}, state.x);
#   if WORDS > 2
    let carry = state.z + u32(before + state.x < before);
    if carry != 0u {
        atomicAdd({{ word("slot", 2) }}, carry);
    }
#   endif
# else
    // Take what is there, combine, and put it back; whatever another thread left meanwhile goes round again.
    // Unlike with compare-exchange, a collision loses no work: it pairs two values up.
    // The first try stands outside the loop, which costs wgpu a counter.
    var left = {{ "atomicExchange(%s, state.x)" % word("slot", 0) if mostly_empty else "take_and_put(slot, state.x)" }};
    if left != EMPTY.x {
        loop {
            left = take_and_put(slot, left);
            if left == EMPTY.x {
                break;
            }
        }
    }
# endif
# if WORDS > 1
    atomicAdd({{ word("slot", 1) }}, state.y);
# endif
}

// Holds back a state that aims where the pending one does, and applies any other. Returns the pending state.
fn hold_or_apply(pending: Pending, slot: u32, state: State) -> State {
    if slot != pending.slot {
        apply(slot, state);
    }
    return select(pending.state, combine(pending.state, state), slot == pending.slot);
}

fn flush(pending: Pending) {
    if pending.slot != NOWHERE {
        apply(pending.slot, pending.state);
    }
}
