// An entry point's view of its workgroup, which is the same with and without subgroups. Needs nothing.
//
//   fn main(group: Workgroup, @builtin(local_invocation_index) thread: u32)
//
// The thread is no member, since that would make the whole struct non-uniform.

struct Workgroup {
    @builtin(workgroup_id) id: vec3<u32>,
# if device.subgroups
    @builtin(subgroup_size) lanes: u32,
# endif
}

// The size of a subgroup, which is a run of consecutive threads.
fn lanes_of(group: Workgroup) -> u32 {
    return {{ "group.lanes" if device.subgroups else "1u" }};
}
