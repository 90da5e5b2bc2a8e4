// Stores ranked entries. Needs entry.wgsl, elements.wgsl, sizes.results: how many a row has, and
// HAS_ORIGINS: whether `x` is a selection from the real rows, whose elements have their indices in `origins`.

# from "common/buffers.wgsl" import input, output with context
{{ output("values", binding=1) }}
{{ output("indices", binding=2) }}
# if HAS_ORIGINS
{{ input("origins", binding=3) }}
# endif

fn store_result(slice: Slice, rank: u32, entry: Entry) {
    if slice.exists {
        var index = index_in(entry);
        let place = (slice.outer * sizes.results + rank) * inner() + slice.column;
        store_values(place, element_with(slice, key_in(entry), index));
# if HAS_ORIGINS
        index = load_origins((slice.outer * sizes.length + index) * inner() + slice.column);
# endif
        store_indices(place, index);
    }
}
