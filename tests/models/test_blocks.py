import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.runtime.blocks import exact_blocks, padded_blocks

LENGTHS = st.lists(st.integers(0, 40), max_size=12)


def places_by_row(lengths, blocks):
    found = [[] for _ in lengths]
    for rows, places in blocks:
        assert len(rows) <= 4
        assert 0 < places.size <= 16
        for row, own in zip(rows, places, strict=True):
            found[row].extend(own)
    return found


def own_places(lengths):
    return [list(range(end - n, end)) for end, n in zip(np.cumsum(lengths), lengths, strict=True)]


@given(LENGTHS)
def test_exact_blocks_give_each_item_once_and_in_order(lengths):
    blocks = list(exact_blocks(lengths, max_rows=4, max_steps=7, max_cells=16))
    assert all(places.shape[1] <= 7 for _, places in blocks)
    assert places_by_row(lengths, blocks) == own_places(lengths)


@given(LENGTHS)
def test_padded_blocks_give_each_row_its_own_items(lengths):
    found = places_by_row(lengths, padded_blocks(lengths, max_rows=4, max_cells=16))
    assert [sorted(set(places)) for places in found] == own_places(lengths)


@given(st.lists(st.integers(0, 500), max_size=300))
def test_rows_of_many_lengths_need_few_blocks(lengths):
    blocks = list(exact_blocks(lengths, max_rows=300, max_steps=128, max_cells=300 * 128))
    assert len(blocks) <= 8 + max(lengths, default=0) // 64
