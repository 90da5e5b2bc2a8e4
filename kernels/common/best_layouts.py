"""How `best.wgsl` lays threads over rows. Each function chooses by the `nominal` rows."""

from wgslbench.kernel import Capabilities, Point, Profile, ceil_div

from .rows import Layout, Rows
from .sizes import VECTOR_BYTES, WARP, clamp, power_above, power_below, workgroup_size

# Masking the ends of a ragged row costs as much as searching a vector or two. So a row takes the widest vectors only
# if it has so many of them,
LEAST_WIDE_VECTORS = 64
# and otherwise vectors of up to SHORT_VECTOR elements, of which it must have so many.
LEAST_SHORT_VECTORS, SHORT_VECTOR = 7, 4
# In a tensor too small to fill the GPU, a row up to this long is quickest with a load for each element.
MAX_SCALAR_LENGTH = 1024
# A thread's vectors in a large tensor. Narrow elements take longer to search than to load, so they get more.
WORD_ITEMS, NARROW_ITEMS = 12, 16
# And in a small one, where fewer would not pay for the reductions.
LEAST_ITEMS = 4
# What a thread has registers for: vectors along a row, those in a workgroup of 1,024, and words across rows.
MAX_ITEMS, MAX_ITEMS_OF_MANY, MAX_STRIDED_WORDS = 18, 13, 32
# A row's threads each read at least this many bytes of it, and if they are more than four, twice as many.
LEAST_BYTES_PER_THREAD = 40
# Only a row of more vectors than this repays the slower barriers of 1,024 threads.
MAX_VECTORS_FOR_512 = 4096
# With this many workgroups to a core, small ones overlap better than large ones.
MANY_WORKGROUPS = 4
# From this many elements for each thread that the GPU holds, memory sets the pace, and strided loads are 16 bytes wide.
STREAMING = 32
# Each doubling of the chunks that contend for a row adds about one exchange to the longest chain of them.
# So they are at most so many, and take 1,024 threads only for more elements than this.
MAX_CONTENDERS, MAX_CONTENDER_FOR_512 = 4, 32768


def imbalance(rows: Rows, profile: Profile) -> float:
    """The time that idle cores cost when rows are not split, in dispatches."""
    vector = _vector(rows, profile)
    workgroups = rows.tiles(vector, _columns(rows, vector, profile))
    if workgroups >= profile.cores:
        return 0
    # Across rows, each element needs a key of its own, and loads are narrow unless they are vectors.
    searched = rows.size / workgroups * (1 if rows.is_contiguous else 2.5 if vector == 1 else 1.875)
    busiest = max(searched, rows.cache_lines(profile) * profile.searched_per_cache_line)
    return float((busiest - searched * workgroups / profile.cores) / profile.searched_per_dispatch)


def _vector(rows: Rows, profile: Profile) -> int:
    if not rows.is_contiguous:
        if rows.itemsize == 4 and rows.size > STREAMING * profile.threads_to_fill:
            return rows.aligned_vector()
        # Each row that a thread serves costs it a reduction, and few rows had better go to many cores.
        return rows.aligned_vector(min(4 // rows.itemsize, rows.one_wave_width(profile.cores)))
    if rows.size <= profile.threads_to_fill and rows.length <= MAX_SCALAR_LENGTH:
        return 1
    widest = VECTOR_BYTES // rows.itemsize
    if rows.length >= LEAST_WIDE_VECTORS * widest:
        return widest
    return max(rows.aligned_vector(), min(power_below(rows.length / LEAST_SHORT_VECTORS), SHORT_VECTOR))


def _columns(rows: Rows, vector: int, profile: Profile) -> int:
    """As few as give each core one workgroup."""
    if rows.is_contiguous:
        return 1
    columns = ceil_div(rows.one_wave_width(profile.cores), vector)
    is_light = 5 * columns * vector * rows.length <= profile.searched_per_dispatch
    if rows.inner * rows.itemsize > profile.sector_bytes and columns <= 4 and is_light:
        # A load costs by the cache lines that it touches, so twice the columns on half the cores take no longer.
        columns *= 2
    if columns > WARP:
        return rows.columns(vector, max(rows.tile_width(WARP * vector, profile) // vector, 1))
    return columns if columns < 4 else rows.columns(vector, power_above(columns))


def _threads_per_row(rows: Rows, vector: int, profile: Profile) -> int:
    if not rows.is_contiguous:
        return rows.strided_threads_per_row(vector, profile)
    filling = power_below(LEAST_ITEMS * rows.size / vector / profile.threads_to_fill)
    items = clamp(filling, LEAST_ITEMS, WORD_ITEMS if rows.itemsize == 4 else NARROW_ITEMS)
    shares = rows.length * rows.itemsize / LEAST_BYTES_PER_THREAD
    coalescing = power_below(max(min(shares, 4), min(shares / 2, WARP)))
    return max(rows.threads_per_row(vector, items), coalescing)


def _most_items(rows: Rows, vector: int, threads: int) -> int:
    if not rows.is_contiguous:
        return MAX_STRIDED_WORDS // ceil_div(vector * rows.itemsize, 4)
    return MAX_ITEMS_OF_MANY if threads > 512 else MAX_ITEMS


def tags(layout: Layout) -> bool:
    """Whether each narrow element gets a key. One for each vector is cheaper, but leaves the element to be found."""
    is_long = layout.run * layout.rows.itemsize == VECTOR_BYTES and (layout.loops or layout.items >= LEAST_ITEMS)
    return layout.rows.itemsize < 4 and not is_long


def whole(rows: Rows, device: Capabilities, point: Point) -> Layout:
    nominal, profile = rows.nominal, device.profile
    vector = _vector(nominal, profile)
    columns, per_row = _columns(nominal, vector, profile), _threads_per_row(nominal, vector, profile)
    if nominal.tiles(vector, columns) >= MANY_WORKGROUPS * profile.cores:
        most_threads = 256
    else:
        most_threads = 1024 if nominal.positions(vector) * columns > MAX_VECTORS_FOR_512 else 512
    threads = workgroup_size(point, device, clamp(power_above(per_row * columns), 128, most_threads))
    if nominal.inner >= WARP * vector and per_row * columns < threads:
        columns = nominal.columns(vector, threads // per_row)
    items = _most_items(nominal, vector, threads)
    return Layout.over(rows, threads=threads, vector=vector, columns=columns, threads_per_row=per_row, items=items)


def split(rows: Rows, device: Capabilities, point: Point) -> Layout:
    nominal, profile = rows.nominal, device.profile
    vector = max(_vector(nominal, profile), nominal.aligned_vector(4 // rows.itemsize))
    # A tile is a cache line wide, so that the rows leave few winners.
    columns = nominal.columns(vector, min(profile.cache_line_bytes // (vector * rows.itemsize), WARP))
    is_streaming = not rows.is_contiguous and nominal.size > STREAMING * profile.threads_to_fill
    threads = workgroup_size(point, device, 512 if is_streaming else 256)
    busy = nominal.size // (max(vector, SHORT_VECTOR) * threads * LEAST_ITEMS)
    workgroups = clamp(busy, power_below(profile.cores), 2 * profile.cores)
    chunks = nominal.choose_chunks(point, device, max(workgroups // nominal.tiles(vector, columns), 2))
    items = _most_items(nominal, vector, threads)
    return Layout.over(
        rows, threads=threads, vector=vector, columns=columns, threads_per_row=threads, items=items, chunks=chunks
    )


def contenders(rows: Rows, profile: Profile) -> int:
    """For each row. The atomics of neighbouring rows queue for one sector, so many rows get fewer."""
    return clamp(power_below(profile.cores / 2 / rows.count), 2, MAX_CONTENDERS)


def atomic(rows: Rows, device: Capabilities, point: Point) -> Layout:
    nominal = rows.nominal
    vector = _vector(nominal, device.profile)
    chunks = nominal.choose_chunks(point, device, contenders(nominal, device.profile))
    threads = workgroup_size(point, device, 1024 if nominal.length > chunks * MAX_CONTENDER_FOR_512 else 512)
    items = _most_items(nominal, vector, threads)
    return Layout.over(
        rows, threads=threads, vector=vector, columns=1, threads_per_row=threads, items=items, chunks=chunks
    )


def merge(winners: Rows, device: Capabilities) -> Layout:
    """A warp to each row if that is enough, since it needs no barrier."""
    nominal = winners.nominal
    columns = min(ceil_div(power_above(nominal.count), power_below(device.profile.cores)), WARP)
    per_row = max(nominal.threads_per_row(1, 2 * LEAST_ITEMS), min(power_above(nominal.length), WARP))
    columns = nominal.columns(1, columns)
    threads = workgroup_size(Point(), device, clamp(power_above(per_row * columns), WARP, 256))
    return Layout.over(winners, threads=threads, vector=1, columns=columns, threads_per_row=per_row, items=MAX_ITEMS)
