import numpy as np
import pytest

from models.live.table import Table

ROW = np.dtype([("key", "<u8"), ("value", "<f4")])


@pytest.mark.parametrize("key_limit", [5000, 2**64])
def test_a_table_finds_what_a_dictionary_would(key_limit):
    chance = np.random.default_rng(0)
    keys = np.unique([np.uint64(0), *chance.integers(key_limit, size=6000, dtype=np.uint64)])
    table, expected = Table.of(np.zeros(0, ROW)), {}
    for size in (0, 1, 5, 300, 2500, 1, 700):
        rows = np.zeros(size, ROW)
        rows["key"] = np.sort(chance.choice(keys, size, replace=False))
        rows["value"] = chance.random(size)
        table = table.updated(rows)
        expected |= {row[0]: row for row in rows.tolist()}
        assert table.get(keys).tolist() == [expected.get(key, (0, 0)) for key in keys.tolist()]
        assert table.get(keys[:50]).tolist() == table.get(keys)[:50].tolist()
        assert table.rows().tolist() == sorted(expected.values())
