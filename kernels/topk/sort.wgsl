// Any k: a workgroup sorts up to CAPACITY entries of one line. If its chunk has more than it needs, select.wgsl
// first picks the best. Entries are dealt into ordered bins, and then ranked within their bin by counting.

# import "common/tensor.wgsl" as tensor with context
# include "common/lines.wgsl"
# include "entry.wgsl"
# include "recover.wgsl"
# include "emit.wgsl"

// Here an entry holds an offset from its chunk's first vector, not an index. The bits above that are for its bin.
const CHUNK_LENGTH = TEAM * ITEMS * STEPS * VECTOR;
const OFFSET_MASK = (1u << OFFSET_BITS) - 1u;
const TOP_KEY = 0xffffffffu >> SPARE_BITS;
const LAST = Entry(0u, CHUNK_LENGTH - 1u);
// Counting reads AT_ONCE entries at a time, also past the end of a bin.
var<workgroup> entries: array<Entry, CAPACITY + AT_ONCE>;

fn index_at(seat: Seat, chunk: u32, offset: u32) -> u32 {
    return chunk * CHUNK_LENGTH + offset - seat.head;
}

fn entry_at(seat: Seat, chunk: u32, offset: u32) -> Entry {
    let index = index_at(seat, chunk, offset);
    let element = line_element(seat.outer, min(index, LENGTH - 1u), seat.column);
    return Entry(order_key(select(PADDING, element, index < LENGTH)), offset);
}

# include "splitters.wgsl"
# include "bins.wgsl"
# if selects
#   include "select.wgsl"
# endif

// Leaves the first `count` of `entries` in the order of their bins.
fn deal(seat: Seat, chunk: u32, thread: u32, count: u32) {
# set turns = (CAPACITY - 1) // WORKGROUP_SIZE + 1
    var own = array<Entry, {{ turns }}>();
    var places = array<u32, {{ turns }}>();
# for turn in range(turns)
    if thread + {{ turn * WORKGROUP_SIZE }}u < count {
        let entry = {{ ("entries[thread + %du]" if selects else "entry_at(seat, chunk, thread + %du)") % (turn * WORKGROUP_SIZE) }};
        let bin = bin_of(entry);
        own[{{ turn }}] = Entry(entry.x, (bin << OFFSET_BITS) | entry.y);
        places[{{ turn }}] = atomicAdd(&bins[bin / ROW_BINS][bin % ROW_BINS], 1u);
    }
# endfor
    lay_out_bins(thread);
    if thread < AT_ONCE {
        entries[count + thread] = NOBODY;
    }
# for turn in range(turns)
    if thread + {{ turn * WORKGROUP_SIZE }}u < count {
        entries[start_of(own[{{ turn }}].y >> OFFSET_BITS, 0u) + places[{{ turn }}]] = own[{{ turn }}];
    }
# endfor
    workgroupBarrier();
}

@compute @workgroup_size(WORKGROUP_SIZE)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if is_past_grid(group) {
        return;
    }
    let cell = cell_of(group);
    let seat = seat_of(cell, thread);
    clear_bins(thread);
    {{ "atomicStore(&gathered, 0u);" if selects }}
    find_splitters(seat, cell.chunk, thread);
    let count = {{ "select_entries(seat, cell.chunk)" if selects else "CHUNK_LENGTH" }};
    deal(seat, cell.chunk, thread, count);

    for (var place = thread; place < count; place += WORKGROUP_SIZE) {
        let own = entries[place];
        let start = start_of(own.y >> OFFSET_BITS, 0u);
        if start >= RUN_OUT {
            break;
        }
        let end = start_of(own.y >> OFFSET_BITS, 1u);
        var rank = start;
        for (var first = start; first < end; first += AT_ONCE) {
# for other in range(AT_ONCE)
            rank += u32(beats(entries[first + {{ other }}u], own));
# endfor
        }
        if rank < RUN_OUT {
            let entry = Entry(own.x, index_at(seat, cell.chunk, own.y & OFFSET_MASK));
            emit_element(seat.outer, seat.column, cell.chunk, rank, element_of(entry, seat.outer, seat.column), entry.y);
        }
    }
}
