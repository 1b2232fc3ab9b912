"""An immutable table of rows by key, whose updates do not copy the whole."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.live.keys import Keys

Rows = NDArray[np.void]  # Records with a field `key`.

# An update copies the changed rows, and merges them into the rest once there are this many.
_MAX_CHANGED = 2048
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing


class _Sorted:
    def __init__(self, rows: Rows) -> None:
        # A row of zeros at the end stands for every missing key.
        self._padded = np.concatenate([_opaque(rows), _opaque(np.zeros(1, rows.dtype))])
        self.rows = self._padded[:-1].view(rows.dtype)
        self._padded_keys = np.ascontiguousarray(self._padded.view(rows.dtype)["key"])
        self.keys = self._padded_keys[:-1]
        self._bits = len(rows).bit_length() + 2

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.keys.nbytes + (4 << self._bits)

    def find(self, keys: Keys) -> NDArray[np.intp]:
        """Each key's place, or -1. Only those that lost their slot to another are searched for."""
        places = self._slots.take(self._slot_of(keys)).astype(np.intp)
        (lost,) = ((self._padded_keys.take(places) != keys) & (places >= 0)).nonzero()
        if len(lost):
            sought = keys.take(lost)
            near = self.keys.searchsorted(sought)
            places[lost] = np.where(self.keys.take(near, mode="clip") == sought, near, -1)
        return places

    def at(self, places: NDArray[np.intp]) -> Rows:
        rows: Rows = self._padded.take(places).view(self.rows.dtype)
        return rows

    def merged(self, rows: Rows) -> "_Sorted":
        places = self.keys.searchsorted(rows["key"])
        found = (self._padded_keys.take(places) == rows["key"]) & (places < len(self.keys))
        merged = np.insert(_opaque(self.rows), places[~found], _opaque(rows)[~found])
        merged[places[found] + np.cumsum(~found)[found]] = _opaque(rows)[found]
        return _Sorted(merged.view(rows.dtype))

    @cached_property
    def _slots(self) -> NDArray[np.int32]:
        """A hash table of places, at most a quarter full."""
        slots = np.full(1 << self._bits, -1, np.int32)
        slots[self._slot_of(self.keys)] = np.arange(len(self.keys))
        return slots

    def _slot_of(self, keys: Keys) -> NDArray[np.int64]:
        return (keys * _GOLDEN >> np.uint64(64 - self._bits)).view(np.int64)


@dataclass(frozen=True)
class Table:
    _settled: _Sorted
    _changed: _Sorted

    @classmethod
    def of(cls, rows: Rows) -> Self:
        """From rows in the order of their keys."""
        return cls(_Sorted(rows), _Sorted(rows[:0]))

    @property
    def nbytes(self) -> int:
        return self._settled.nbytes + self._changed.nbytes

    @property
    def is_empty(self) -> bool:
        return not (len(self._settled.keys) or len(self._changed.keys))

    def get(self, keys: Keys) -> Rows:
        """A copy of each key's row, or zeros, `key` included, where there is none."""
        settled, changed = self._settled, self._changed
        if not len(settled.keys):
            return changed.at(changed.find(keys))
        rows = settled.at(settled.find(keys))
        if len(changed.keys):
            places = changed.find(keys)
            (some,) = (places >= 0).nonzero()
            _opaque(rows).put(some, _opaque(changed.at(places.take(some))))
        return rows

    def updated(self, rows: Rows) -> "Table":
        """With these rows, in the order of their keys, added or in place of the old ones."""
        changed = self._changed.merged(rows)
        if len(changed.keys) > _MAX_CHANGED:
            return Table.of(self._settled.merged(changed.rows).rows)
        return Table(self._settled, changed)

    def rows(self) -> Rows:
        return self._settled.merged(self._changed.rows).rows


def _opaque(rows: Rows) -> Rows:
    """numpy copies records field by field, and plain bytes many times faster."""
    return rows.view(f"V{rows.itemsize}")
