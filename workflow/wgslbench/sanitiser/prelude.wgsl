// What every instrumented shader holds. log.py declares `log` and `settings`, and reads what these write.

struct Settings {
    poison: u32,
    // A workgroup is watched if it is one of the first or last `edge`, or one of a pair in every `period`.
    edge: u32,
    period: u32,
    phase: u32,
    capacity: u32,
}

struct Record {
    access: vec4<u32>,  // site and thread, workgroup, barriers passed, byte offset
    value: vec4<u32>,  // what a store to storage wrote
}

var<private> thread: u32;
var<private> workgroup_number: u32;
var<private> is_watched: bool;
var<private> workgroup_barriers: u32;
var<private> storage_barriers: u32;

fn begin(own_thread: u32, id: vec3<u32>, size: vec3<u32>) {
    let number = (id.z * size.y + id.y) * size.x + id.x;
    let from_edge = min(number, size.x * size.y * size.z - 1u - number);
    thread = own_thread;
    workgroup_number = number;
    is_watched = (from_edge < settings.edge) | ((number + settings.phase) % settings.period < 2u);
    workgroup_barriers = 0u;
    storage_barriers = 0u;
}

fn counted_workgroupBarrier() {
    workgroupBarrier();
    workgroup_barriers += 1u;
}

fn counted_storageBarrier() {
    storageBarrier();
    storage_barriers += 1u;
}

// What does not fit goes to a spare record at the end, and the count tells how much that was.
fn record(site: u32, barriers: u32, offset: u32) -> u32 {
    let number = min(atomicAdd(&log.count, 1u), settings.capacity);
    log.records[number].access = vec4(site * THREADS + thread, workgroup_number, barriers, offset);
    return number;
}

fn record_store(site: u32, offset: u32, value: vec4<u32>) {
    let number = record(site, storage_barriers, offset);
    log.records[number].value = value;
}

// Keeps a negative index, or else the least. 0 stands for none.
fn note_stray(site: u32, index: u32) {
    atomicMax(&log.strays[site], max(0x7fffffffu - index, 1u));
}

// Hides from the compiler that the value is a constant.
fn at_run_time(value: u32) -> u32 {
    return value;
}
