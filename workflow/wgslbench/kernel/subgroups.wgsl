// Counts the threads whose subgroup is a run of consecutive threads, and as full as the workgroup allows.

override THREADS: u32;

@group(0) @binding(0) var<storage, read_write> agreeing: atomic<u32>;

@compute @workgroup_size(THREADS)
fn main(
    @builtin(local_invocation_index) thread: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let first = thread - thread % lanes;
    let members = min(lanes, THREADS - first);
    let expected = vec4(thread - first, members, first, first + members - 1u);
    let found = vec4(lane, subgroupAdd(1u), subgroupMin(thread), subgroupMax(thread));
    if all(found == expected) {
        atomicAdd(&agreeing, 1u);
    }
}
