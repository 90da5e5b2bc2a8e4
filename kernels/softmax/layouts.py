"""How many threads take a row, and how much of it each. Each function chooses by the `nominal` rows."""

from wgslbench.kernel import Capabilities, Point, Profile, ceil_div, padded

from ..common.rows import MAX_UNSHARED_LENGTH, Layout, Rows
from ..common.sizes import VECTOR_BYTES, WARP, choose_count, clamp, power_above, power_below, workgroup_size

# The elements that each of 1,024 threads has registers for.
MAX_ELEMENTS = 36
# With twice as many addresses to keep, NVIDIA's compiler (driver 580) runs out of registers and drops stores.
MAX_ITEMS = 18
# More elements to a thread make its share of the reductions cheaper. It takes so many in a small tensor,
LEAST_ELEMENTS = 8
# so many in a large one, and twice that of packed float16, which takes longer to compute than to load.
USUAL_ELEMENTS = 16
# float32 rows of these lengths fill a workgroup of up to 256 threads at LEAST_ELEMENTS each, and are quickest so.
THIN_LENGTHS = range(1000, 2049)
# Stores of less than a sector are slow, so 8 threads share even a short row, as long as each has this many bytes of it,
LEAST_BYTES_PER_THREAD = 9
# and 16 do from this many bytes on, or if they store elements one by one.
LONG_ROW_BYTES = 320
# Fewer elements take less time than it does to start their workgroup.
LEAST_WORKGROUP_ELEMENTS = 768
# In a large tensor, ragged rows up to this long take the widest vectors. Longer ones waste few sectors without them.
MAX_WIDE_RAGGED_LENGTH = 256
# A thread takes about so many of those vectors, of float16 and of float32.
WIDE_RAGGED_ITEMS = {2: 4, 4: 3}
# A workgroup grows up to this size so that its ragged rows fill whole vectors.
MAX_JOINING_THREADS = 256
# Ragged float16 rows that are not joined share a word with each neighbour. Up to these lengths, in a large tensor and
# in a small one, those atomics cost more than storing float16 one by one.
MAX_HALVES_LENGTH, MAX_HALVES_LENGTH_IF_SMALL = 128, 1024
# Elements for each thread that the GPU holds. Up to the first, latency sets the pace, and above the second, memory.
SMALL, LARGE = 4, 16
# A tile's strided rows: no more than a warp's worth fit the registers, or of float16 twice that if they are this short.
MAX_SHORT_LENGTH = 256
# Rows from this length on leave room for only a narrow tile.
LEAST_LONG_LENGTH = 2048
# A tile of fewer rows takes as long as one of so many.
EFFICIENT_WIDTH = 8
# A split reads x twice, and so moves this many times the bytes.
SPLIT_COST = 1.5
# When rows are split, a workgroup takes all of `inner` if that is so many threads or fewer,
MAX_SPLIT_COLUMNS = 128
# unless that leaves too few workgroups. Then it takes so many.
NARROW_SPLIT_COLUMNS = 16
# Every workgroup merges all the partials of its rows, so they stay few: for each thread, and for each core.
MAX_PARTIALS_PER_THREAD, MAX_PARTIALS_PER_CORE = 4, 32
# Replicated rows take so many threads. Fewer would leave the core idle, and more have slower barriers.
REPLICATED_THREADS = 512


def can_store_halves(rows: Rows, device: Capabilities) -> bool:
    """Whether a lone float16 takes no atomics. WGSL does not promise that `f16` keeps NaN and subnormals."""
    is_exact = device.shader_f16 and device.profile.is_measured and device.profile.f16_keeps_nan_and_subnormals
    return rows.itemsize == 2 and is_exact and padded(2 * rows.nominal.size) <= device.max_binding_bytes


def has_one_length(rows: Rows) -> bool:
    """Under one shader."""
    own = rows.unrounded or rows
    return own.least_length == own.nominal.length


def _can_join(rows: Rows, vector: int) -> bool:
    """Over a bucket of lengths, too many of a thread's vectors might end its row for joining to pay."""
    return rows.is_ragged(vector) and has_one_length(rows) and rows.nominal.length >= vector


def joins_rows(layout: Layout) -> bool:
    """Whether joined.wgsl stores its ragged rows."""
    fills_vectors = layout.depth * layout.rows.aligned_vector() % layout.vector == 0
    return bool(_can_join(layout.rows, layout.vector) and fills_vectors and not layout.loops)


def imbalance(rows: Rows, profile: Profile) -> float:
    """The time that idle cores cost when rows are not split, in dispatches."""
    width = _tile_width(rows, profile)
    workgroups = rows.outer * ceil_div(rows.inner, width)
    waste = max(min(rows.inner, EFFICIENT_WIDTH) / width, 1)
    idle = rows.size * (waste / min(workgroups, profile.cores) - 1 / profile.cores)
    # However narrow its tile, a core waits for each cache line that it touches. A split shares those out.
    waiting = rows.cache_lines(profile) * profile.elements_per_cache_line - SPLIT_COST * rows.size / profile.cores
    return float(max(idle, 0 if rows.is_contiguous else waiting) / profile.elements_per_dispatch)


def wastes_sectors(rows: Rows, profile: Profile) -> bool:
    """A narrow tile that begins inside a sector wastes much of each."""
    is_misaligned = rows.inner * rows.itemsize % profile.sector_bytes != 0 or rows.aligned_vector() == 1
    is_large = rows.length >= LEAST_LONG_LENGTH and rows.size > LARGE * profile.threads_to_fill
    return is_misaligned and is_large and rows.inner > WARP


def _vector(rows: Rows, device: Capabilities) -> int:
    load, word = rows.size / device.profile.threads_to_fill, 4 // rows.itemsize
    if not rows.is_contiguous:
        # Each row that a thread serves costs it registers and a reduction.
        return rows.aligned_vector(2 if load > LARGE and rows.length > MAX_UNSHARED_LENGTH else word)
    # WGSL cannot store part of a vector, but it can set part of a word.
    is_short = rows.length <= (MAX_HALVES_LENGTH if load > SMALL else MAX_HALVES_LENGTH_IF_SMALL)
    takes_halves = is_short and not has_one_length(rows) and can_store_halves(rows, device)
    return max(rows.aligned_vector(), 1 if takes_halves else word)


def _tile_width(rows: Rows, profile: Profile) -> int:
    """The neighbouring rows that one workgroup takes whole."""
    if rows.length <= MAX_SHORT_LENGTH:
        least, most = profile.sector_bytes // rows.itemsize, WARP * 4 // rows.itemsize
    else:
        # Half a sector, or a word where all of `inner` lies in one sector anyway.
        is_narrow = rows.inner * rows.itemsize <= profile.sector_bytes
        least = (4 if is_narrow else profile.sector_bytes // 2) // rows.itemsize
        most = clamp(power_below(1024 * MAX_ELEMENTS / rows.length), profile.sector_bytes // 2 // rows.itemsize, WARP)
    return min(max(rows.tile_width(most, profile), least), rows.inner)


def whole(rows: Rows, device: Capabilities, point: Point) -> Layout:
    if not rows.is_contiguous:
        return _whole_strided(rows, device, point)
    return _wide_ragged(rows, device, point) or _whole_contiguous(rows, device, point)


def _wide_ragged(rows: Rows, device: Capabilities, point: Point) -> Layout | None:
    """Narrow stores of short rows fill few sectors whole, which holds a large tensor up."""
    nominal, profile, vector = rows.nominal, device.profile, VECTOR_BYTES // rows.itemsize
    # Pairs of elements do well enough, but for float32 rows of a cache line or less.
    is_tiny = rows.itemsize == 4 and 4 * nominal.length <= profile.cache_line_bytes
    is_narrow = rows.aligned_vector() <= (2 if is_tiny else 1)
    is_large = nominal.size > 2 * SMALL * profile.threads_to_fill
    if not (is_narrow and is_large and nominal.length <= MAX_WIDE_RAGGED_LENGTH and _can_join(rows, vector)):
        return None
    items = max(choose_count(point, "ELEMENTS", WIDE_RAGGED_ITEMS[rows.itemsize] * vector, MAX_ELEMENTS) // vector, 1)
    # Two threads store a sector at once. float32 is bound by its stores, and gains up to a cache line at once.
    coalescing = 2 if rows.itemsize == 2 else clamp(nominal.threads_per_row(vector, 2), 2, 8)
    per_row = max(nominal.threads_per_row(vector, items), coalescing)
    layout = _held(rows, workgroup_size(point, device, max(128, per_row * vector)), vector, 1, per_row)
    return layout if joins_rows(layout) else None


def _whole_contiguous(rows: Rows, device: Capabilities, point: Point) -> Layout:
    nominal, profile = rows.nominal, device.profile
    vector, row_bytes = _vector(nominal, device), nominal.length * rows.itemsize
    if rows.itemsize == 2 and vector > 1:
        most = 2 * USUAL_ELEMENTS
    else:
        most = LEAST_ELEMENTS if nominal.length in THIN_LENGTHS else USUAL_ELEMENTS
    # Masking its ends makes a ragged row dearer for each of its threads.
    load = nominal.size / profile.threads_to_fill * (2 if _can_join(rows, vector) else 1)
    default = clamp(power_below(load), LEAST_ELEMENTS, most)
    items = max(choose_count(point, "ELEMENTS", default, MAX_ELEMENTS) // vector, 1)
    coalescing = 16 if row_bytes > LONG_ROW_BYTES or vector == 1 else 8
    coalescing = min(coalescing, power_below(row_bytes / LEAST_BYTES_PER_THREAD))
    per_row = max(nominal.threads_per_row(vector, items), coalescing)
    most_threads = 1024
    if nominal.count > profile.cores:
        # Several small workgroups on a core overlap their loads and stores: take the least that hold their rows.
        most_threads = clamp(power_above(nominal.positions(vector) / _most_items(vector)), 256, 512)
    least_threads = 128 if 128 * nominal.length >= LEAST_WORKGROUP_ELEMENTS * per_row else 256
    if _can_join(rows, vector) and vector * per_row <= MAX_JOINING_THREADS:
        least_threads = max(least_threads, vector * per_row)
    return _held(rows, workgroup_size(point, device, clamp(per_row, least_threads, most_threads)), vector, 1, per_row)


def _whole_strided(rows: Rows, device: Capabilities, point: Point) -> Layout:
    nominal = rows.nominal
    vector = _vector(nominal, device)
    columns = power_above(_tile_width(nominal, device.profile) / vector)
    default = ceil_div(nominal.length, nominal.strided_threads_per_row(vector, device.profile)) * vector
    items = max(choose_count(point, "ELEMENTS", default, 2 * MAX_ELEMENTS) // vector, 1)
    per_row = power_above(nominal.length / items)
    threads = workgroup_size(point, device, clamp(per_row * columns, 128, 1024))
    columns = max(columns, min(threads // per_row, power_above(nominal.inner / vector)))
    return _held(rows, threads, vector, columns, per_row)


def _most_items(vector: int) -> int:
    return min(MAX_ELEMENTS // vector, MAX_ITEMS)


def held_items(needed: int, vector: int) -> int:
    """All if the registers hold them, and otherwise so many that there is room for a loop."""
    return needed if needed <= _most_items(vector) else power_below(_most_items(vector))


def _held(rows: Rows, threads: int, vector: int, columns: int, per_row: int) -> Layout:
    """In one step if the registers hold the row, and otherwise in steps that leave room for the loop."""
    items = ceil_div(rows.nominal.positions(vector), min(per_row, power_below(threads / columns)))
    if threads > 512 or rows.is_contiguous or items > MAX_ELEMENTS:
        items = held_items(items, vector)
    return Layout.over(rows, threads=threads, vector=vector, columns=columns, threads_per_row=per_row, items=items)


def replicated(rows: Rows, device: Capabilities, point: Point) -> Layout:
    """Of one share's workgroup, which takes the whole row."""
    vector, threads = _vector(rows.nominal, device), workgroup_size(point, device, REPLICATED_THREADS)
    items = clamp(choose_count(point, "ELEMENTS", 2 * USUAL_ELEMENTS, MAX_ELEMENTS) // vector, 1, MAX_ITEMS)
    return Layout.over(rows, threads=threads, vector=vector, columns=1, threads_per_row=threads, items=items)


def _split_columns(rows: Rows, vector: int, profile: Profile) -> int:
    """A workgroup that takes all of `inner` reads one run of memory, and wastes no sector."""
    across = rows.inner // vector
    if across > MAX_SPLIT_COLUMNS:
        return rows.columns(vector, WARP)
    most_workgroups = rows.outer * MAX_PARTIALS_PER_THREAD * power_below(1024 / across)
    return across if most_workgroups >= power_below(profile.cores) else rows.columns(vector, NARROW_SPLIT_COLUMNS)


def split(rows: Rows, device: Capabilities, point: Point) -> Layout:
    nominal, profile = rows.nominal, device.profile
    vector, load = _vector(nominal, device), nominal.size / profile.threads_to_fill
    if rows.is_contiguous:
        columns, threads = 1, workgroup_size(point, device, 256 if load > LARGE else 128)
        default = clamp(power_below(8 * load), LEAST_ELEMENTS // 2, USUAL_ELEMENTS)
    else:
        columns = _split_columns(nominal, vector, profile)
        threads = workgroup_size(point, device, 1024 if columns > WARP else 512)
        # Each core gets 1,024 threads, if the rows are long enough.
        one_wave = max(profile.cores * 1024 // threads // nominal.tiles(vector, columns), 1)
        default = ceil_div(nominal.length, one_wave * power_below(threads / columns))
        default = clamp(default, LEAST_ELEMENTS // 2, USUAL_ELEMENTS) * vector
    items = clamp(choose_count(point, "ELEMENTS", default, MAX_ELEMENTS) // vector, 1, MAX_ITEMS)
    per_row, tiles = power_below(threads / columns), nominal.tiles(vector, columns)
    most = min(ceil_div(MAX_PARTIALS_PER_CORE * profile.cores, tiles), MAX_PARTIALS_PER_THREAD * per_row)
    wanted = max(min(ceil_div(nominal.positions(vector), per_row * items), most), 2)
    chunks = nominal.choose_chunks(point, device, wanted)
    return Layout.over(
        rows, threads=threads, vector=vector, columns=columns, threads_per_row=per_row, items=items, chunks=chunks
    )
