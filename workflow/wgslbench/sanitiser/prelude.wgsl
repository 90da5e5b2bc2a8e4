// What every instrumented shader holds. log.py declares `logged`, `settings` and the constants, and reads what these write.
// No name here may hide a built-in function, which the shader may call.
//
// A compiler inlines these at every access, and atomics and branches there make lavapipe's several times as slow.
// So each thread has a column of the log to itself, and tells of stray indices only when it ends.

struct Settings {
    poison: u32,
    is_poisoning: u32,
    // As `Sample` in sample.py describes these three.
    edge: u32,
    period: u32,
    phase: u32,
    columns: u32,
    rows: u32,
    max_turns: u32,
}

// The first row of a column has the thread's count of accesses, and its workgroup.
struct Record {
    access: vec3<u32>,  // site, barriers passed, byte offset
    value: vec4<u32>,  // what a store to storage wrote
}

const NONE = 0xffffffffu;

var<private> workgroup_number: u32;
var<private> is_watched: bool;
var<private> is_cut: bool;
var<private> column: u32;
var<private> accesses: u32;
var<private> workgroup_barriers: u32;
var<private> storage_barriers: u32;
// A site and an index.
var<private> stray_load: vec2<u32>;
var<private> stray_store: vec2<u32>;

fn begin(thread: u32, id: vec3<u32>, size: vec3<u32>) {
    let number = (id.z * size.y + id.y) * size.x + id.x;
    let from_end = size.x * size.y * size.z - 1u - number;
    let pair = (number + settings.phase) / settings.period;
    let in_period = (number + settings.phase) % settings.period;
    var slot = select(NONE, 2u * (settings.edge + pair) + in_period, in_period < 2u);
    slot = select(slot, settings.edge + from_end, from_end < settings.edge);
    slot = select(slot, number, number < settings.edge);
    workgroup_number = number;
    is_watched = slot != NONE;
    // The last column is read by nobody.
    column = select(settings.columns - 1u, slot * THREADS + thread, is_watched);
    stray_load.x = NONE;
    stray_store.x = NONE;
}

fn end() {
    if is_watched {
        logged.records[column].access = vec3(accesses, workgroup_number, 0u);
    }
    report(stray_load);
    report(stray_store);
}

fn counted_workgroupBarrier() {
    workgroupBarrier();
    workgroup_barriers += 1u;
}

fn counted_storageBarrier() {
    storageBarrier();
    storage_barriers += 1u;
}

// A full column keeps the thread's first accesses in one half, and its latest in the other.
fn record(site: u32, barriers: u32, offset: u32) -> u32 {
    let half = settings.rows / 2u;
    let number = (1u + min(accesses, half | (accesses & (half - 1u)))) * settings.columns + column;
    accesses += 1u;
    logged.records[number].access = vec3(site, barriers, offset);
    return number;
}

fn record_store(site: u32, offset: u32, value: vec4<u32>) {
    let number = record(site, storage_barriers, offset);
    logged.records[number].value = value;
}

// Of those at a site, the log keeps a negative index, or else the least. 0 stands for none.
fn report(stray: vec2<u32>) {
    if stray.x != NONE && !is_cut {
        atomicMax(&logged.strays[stray.x], max(0x7fffffffu - stray.y, 1u));
    }
}

// The loops' places follow the sites'. What the thread does after a cut is not the shader's doing, and is not told.
fn report_cut(number: u32) {
    report(vec2(SITES + number, 0u));
    end();
    is_cut = true;
    is_watched = false;
    column = settings.columns - 1u;
}

fn first_of(earlier: vec2<u32>, stray: vec2<u32>) -> vec2<u32> {
    if THOROUGH {
        report(stray);
    }
    return select(earlier, stray, earlier.x == NONE);
}

// Hides from the compiler that the value is a constant.
fn at_run_time(value: u32) -> u32 {
    return value;
}
