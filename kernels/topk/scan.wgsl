// sum_before(count, thread, lanes): the sum of the counts of all earlier threads of the workgroup.
// All threads must call it, with a barrier between two calls. Needs WORKGROUP_SIZE, and SCANS_BY_SUBGROUPS,
// which must be false for a call in a loop: see radix.py.

# if SCANS_BY_SUBGROUPS
// Of each subgroup, which has four lanes or more.
var<workgroup> subgroup_totals: array<u32, WORKGROUP_SIZE / 4u>;

fn sum_before(count: u32, thread: u32, lanes: u32) -> u32 {
    let lane = thread % lanes;
    // On NVIDIA's cards, subgroupInclusiveAdd takes twice as long as these shuffles.
    var sum = count;
    @unroll for (var distance = 1u; distance < 128u; distance *= 2u) {
        if distance < lanes {
            sum += select(0u, subgroupShuffleUp(sum, distance), lane >= distance);
        }
    }
    if lane == lanes - 1u {
        subgroup_totals[thread / lanes] = sum;
    }
    workgroupBarrier();

    var earlier = 0u;
    if lane < thread / lanes {
        earlier = subgroup_totals[lane];
    }
    if WORKGROUP_SIZE > lanes * lanes {
        for (var other = lane + lanes; other < thread / lanes; other += lanes) {
            earlier += subgroup_totals[other];
        }
    }
    return subgroupAdd(earlier) + sum - count;
}
# else
var<workgroup> sums: array<u32, WORKGROUP_SIZE>;

fn sum_before(count: u32, thread: u32, lanes: u32) -> u32 {
    var sum = count;
    @unroll for (var distance = 1u; distance < WORKGROUP_SIZE; distance *= 2u) {
        sums[thread] = sum;
        workgroupBarrier();
        if thread >= distance {
            sum += sums[thread - distance];
        }
        workgroupBarrier();
    }
    return sum - count;
}
# endif
