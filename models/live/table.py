"""An immutable table of rows by key, whose updates do not copy the whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from models.live.keys import Keys

Rows = NDArray[np.void]  # Records with a field `key`.

# An update copies the changed rows, and merges them into the rest once there are this many.
_MAX_CHANGED = 2048
# For fewer keys than this, a search is quicker than the steps through the directory.
_FEW = 128


class _Sorted:
    def __init__(self, rows: Rows) -> None:
        # A row of zeros at the end stands for every missing key.
        self._padded = np.concatenate([_opaque(rows), _opaque(np.zeros(1, rows.dtype))])
        self.rows = self._padded[:-1].view(rows.dtype)
        self._padded_keys = np.ascontiguousarray(self._padded.view(rows.dtype)["key"])
        self.keys = self._padded_keys[:-1]
        self._bits = len(rows).bit_length() + 2
        self._shift = max(int(self.keys.max(initial=0)).bit_length() - self._bits, 1)

    @property
    def nbytes(self) -> int:
        return self.rows.nbytes + self.keys.nbytes + (4 << self._bits)

    def find(self, keys: Keys) -> NDArray[np.intp]:
        """Each key's place, or -1."""
        if not len(self.keys):
            return np.full(len(keys), -1)
        if len(keys) < _FEW:
            places = self.keys.searchsorted(keys)
        else:
            slots = (keys >> self._shift).view(np.int64)
            places = self._directory.take(slots, mode="clip").astype(np.intp)
            # Keys are hashes, so nearly all that are there come first or second in their slot.
            places += self.keys.take(places, mode="clip") < keys
            (later,) = (self.keys.take(places, mode="clip") < keys).nonzero()
            places[later] = self.keys.searchsorted(keys.take(later))
        places[self.keys.take(places, mode="clip") != keys] = -1
        return places

    def at(self, places: NDArray[np.intp]) -> Rows:
        """As plain bytes."""
        return self._padded.take(places)

    def merged(self, rows: Rows) -> "_Sorted":
        places = self.keys.searchsorted(rows["key"])
        found = (self._padded_keys.take(places) == rows["key"]) & (places < len(self.keys))
        merged = np.insert(_opaque(self.rows), places[~found], _opaque(rows)[~found])
        merged[places[found] + np.cumsum(~found)[found]] = _opaque(rows)[found]
        return _Sorted(merged.view(rows.dtype))

    @cached_property
    def _directory(self) -> NDArray[np.int32]:
        """For each value of a key's leading bits, the place at which such keys begin."""
        slots = (self.keys >> self._shift).view(np.int64)
        return np.bincount(slots + 1).cumsum(dtype=np.int32)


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
        return self._plain(keys).view(self._settled.rows.dtype)

    @staticmethod
    def get_each(tables: Sequence["Table"], keys: Keys, spans: Sequence[slice]) -> Rows:
        """`get` from several tables of one kind, each for its span of the keys."""
        found = [table._plain(keys[span]) for table, span in zip(tables, spans, strict=True)]
        rows = found[0] if len(found) == 1 else np.concatenate(found)
        return rows.view(tables[0]._settled.rows.dtype)

    def _plain(self, keys: Keys) -> Rows:
        settled, changed = self._settled, self._changed
        if not len(settled.keys):
            return changed.at(changed.find(keys))
        rows = settled.at(settled.find(keys))
        if len(changed.keys):
            places = changed.find(keys)
            (some,) = (places >= 0).nonzero()
            rows.put(some, changed.at(places.take(some)))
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
