"""Pad the tile so that the words which a warp reads at once lie in different banks of workgroup memory."""

from collections import Counter

from .axes import dense_strides
from .tiling import Tiling

VECTOR_WORDS = 4
# Padding adds at most an eighth to the tile.
MIN_SPACING = 8
# Padding makes each read divide by the spacing. These are its costs, in turns of the memory.
SHIFT_TURNS, DIVISION_TURNS = 0.25, 0.75


def pad_every(tiling: Tiling) -> int:
    """The vectors between two of padding, found by trying spacings on two of the first warp's reads."""
    banks, whole = tiling.profile.lanes, tiling.loads
    reads = [_words_read(tiling, part) for part in (0, tiling.width // 2 + 1)]

    def turns(spacing: int) -> float:
        own = 0 if spacing == whole else SHIFT_TURNS if spacing.bit_count() == 1 else DIVISION_TURNS
        padded = [[word + word // VECTOR_WORDS // spacing * VECTOR_WORDS for word in words] for words in reads]
        return sum(own + max(Counter(word % banks for word in words).values()) for words in padded)

    spacings = {unit << shift for unit in (1, tiling.row_vectors) for shift in range(whole.bit_length())}
    return min([whole, *sorted((each for each in spacings if MIN_SPACING <= each < whole), reverse=True)], key=turns)


def _words_read(tiling: Tiling, part: int) -> set[int]:
    """Where the first warp finds one element of its vectors in a tile without padding, as in tile.wgsl."""
    in_x, in_y, per_row = tiling.box.in_x, tiling.box.in_y, tiling.threads_per_row
    row_steps, run_steps = dense_strides(tiling.extents, in_x.row_axes), dense_strides(tiling.extents, in_x.run_axes)
    pitch = tiling.row_vectors * tiling.load_width

    def offset(number: int, axes: tuple[int, ...]) -> int:
        total = 0
        for axis in axes:
            number, coordinate = divmod(number, tiling.extents[axis])
            total += coordinate * (row_steps[axis] * pitch + run_steps[axis])
        return total

    words = set()
    for task in range(tiling.profile.lanes):
        row = task // per_row % tiling.bundles * tiling.bundle
        place = (task // (per_row * tiling.bundles) * per_row + task % per_row) * tiling.width + part
        words.add((offset(row, in_y.row_axes) + offset(place, in_y.run_axes)) // tiling.box.axes.per_word)
    return words
