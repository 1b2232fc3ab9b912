"""Cut rows of unequal length, laid end to end, into rectangles of bounded size."""

from collections.abc import Iterator, Sequence

import numpy as np

from models.vocabulary import Indices

# Rows (B,), and for each the places (B, T) of some of its items among all items.
Block = tuple[Indices, Indices]


def exact_blocks(
    lengths: Sequence[int], max_rows: int, max_steps: int, max_cells: int
) -> Iterator[Block]:
    """Every item once, each row's in order. With no padding, a network needs no mask.

    A block leaves out the rows that would cut it to half its length or less. So rows of all lengths
    up to 128 need 8 blocks, where a block for each length would make 128.
    """
    if _is_one_block(lengths, max_rows, max_cells) and lengths[0] <= max_steps:
        yield _whole(len(lengths), lengths[0])
        return
    order, starts = _longest_first(lengths)
    for first in range(0, len(order), max_rows):
        rows = order[first : first + max_rows]
        left = {row: lengths[row] for row in rows}
        while left:
            half = min(max(left.values()), max_steps) // 2
            rows = [row for row, count in left.items() if count > half]
            steps = min(*map(left.__getitem__, rows), max_steps, max(1, max_cells // len(rows)))
            block = np.array(rows)
            yield block, starts[block, None] + np.arange(steps)
            starts[block] += steps
            for row in rows:
                left[row] -= steps
                if not left[row]:
                    del left[row]


def padded_blocks(lengths: Sequence[int], max_rows: int, max_cells: int) -> Iterator[Block]:
    """Every item at least once: a short row is filled up with its last item."""
    if _is_one_block(lengths, max_rows, max_cells):
        yield _whole(len(lengths), lengths[0])
        return
    order, starts = _longest_first(lengths)
    lasts = starts + lengths - 1
    first = 0
    while first < len(order):
        longest = lengths[order[first]]
        width = min(longest, max_cells)
        rows = np.array(order[first : first + min(max_rows, max_cells // width)])
        for done in range(0, longest, width):
            places = starts[rows, None] + np.arange(done, min(done + width, longest))
            yield rows, np.minimum(places, lasts[rows, None])
        first += len(rows)


def _is_one_block(lengths: Sequence[int], max_rows: int, max_cells: int) -> bool:
    """Most requests are, and sorting their rows would show in the time of so small a call."""
    return len(set(lengths)) == 1 and len(lengths) <= max_rows and 0 < sum(lengths) <= max_cells


def _whole(rows: int, length: int) -> Block:
    return np.arange(rows), np.arange(rows * length).reshape(rows, length)


def _longest_first(lengths: Sequence[int]) -> tuple[list[int], Indices]:
    """The rows that are not empty, and where every row starts."""
    filled = [row for row, length in enumerate(lengths) if length]
    sizes = np.array(lengths, np.int64)
    return sorted(filled, key=lengths.__getitem__, reverse=True), sizes.cumsum() - sizes
