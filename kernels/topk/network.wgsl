// keep_best for rounds.wgsl, by sorting networks. They take half the comparisons of insertion, but each must look
// at the indices too, which is free only for narrow entries. Needs KEPT, `kept` and entry_among from rounds.wgsl.

// KEPT, rounded up to a power of two.
const BATCH = 1u << firstLeadingBit(2u * KEPT - 1u);
alias Batch = array<Entry, BATCH>;

// By Batcher's odd-even merge sort.
fn sorted(unsorted: Batch) -> Batch {
    var batch = unsorted;
    @unroll for (var run = 1u; run < BATCH; run *= 2u) {
        @unroll for (var gap = run; gap > 0u; gap /= 2u) {
            @unroll for (var first = gap % run; first + gap < BATCH; first++) {
                if (first - gap % run) / gap % 2u == 0u && first / (2u * run) == (first + gap) / (2u * run) {
                    let held = batch[first];
                    batch[first] = max(held, batch[first + gap]);
                    batch[first + gap] = min(held, batch[first + gap]);
                }
            }
        }
    }
    return batch;
}

// Of two sorted batches, the better half is a bitonic sequence, which takes few steps to sort.
fn better_half(a: Batch, b: Batch) -> Batch {
    var batch = Batch();
    @unroll for (var slot = 0u; slot < BATCH; slot++) {
        batch[slot] = max(a[slot], b[BATCH - 1u - slot]);
    }
    @unroll for (var gap = BATCH / 2u; gap > 0u; gap /= 2u) {
        @unroll for (var first = 0u; first + gap < BATCH; first++) {
            if (first & gap) == 0u {
                let held = batch[first];
                batch[first] = max(held, batch[first + gap]);
                batch[first + gap] = min(held, batch[first + gap]);
            }
        }
    }
    return batch;
}

fn keep_best(items: Items, turn: u32) {
    var best = Batch();
    @unroll for (var first = 0u; first < ITEMS * VECTOR; first += BATCH) {
        var batch = Batch();
        @unroll for (var slot = 0u; slot < BATCH; slot++) {
            batch[slot] = entry_among(items, turn, first + slot);
        }
        if first == 0u {
            best = sorted(batch);
        } else {
            best = better_half(best, sorted(batch));
        }
    }
    @unroll for (var slot = 0u; slot < KEPT; slot++) {
        kept[slot] = best[slot];
    }
}
