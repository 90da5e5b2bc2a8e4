// The chunks of a contiguous row settle on its best element in `indices` itself, with no second dispatch and without
// waiting for each other. Whatever `indices` held before does no harm: it is either no index of the row, and is
// dropped, or one more candidate.
// Needs rows.wgsl, keys.wgsl, `priority` from best.wgsl, and all of x and `indices` bound.

@group(0) @binding(1) var<storage, read_write> indices: array<atomic<u32>>;

// Swaps the candidate in, and starts again with what it displaced if that is better. So the best index is always in
// `indices` or with a thread that will put it there. A thread's candidate only gets better, which ends the loop.
fn contend(row: u32, own: u32) {
    let start = row * sizes.length;
    var index = own;
    var key = key_of(load_x(start + index));
    loop {
        let other = atomicExchange(&indices[row], index);
        let other_key = key_of(load_x(start + min(other, sizes.length - 1u)));
        let is_better = other_key > key || (other_key == key && priority(other) > priority(index));
        if other >= sizes.length || !is_better {
            break;
        }
        index = other;
        key = other_key;
    }
}
