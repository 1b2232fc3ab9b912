"""Who needs help: the few who are furthest behind their class."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from app.reports.standings import By, Cell, Standing
from models.mastery.skill import LEARNING_FROM, MIN_EVIDENCE

# So far below the class's median, a learner is behind.
_MARGIN = 0.2
# With fewer in a column there is no class to compare with or reteach: all who struggle are behind.
LEAST_CLASS = 5
# As many as a teacher can see to: this share of the class, or this many if that is more.
_SHARE, _FEW = 0.1, 5


class Yardstick:
    """Taken from some learners, it measures those and any others alike."""

    def __init__(self, rows: Sequence[Standing], by: By) -> None:
        values = defaultdict(list)
        for cell in (cell for row in rows for cell in row.cells if cell.judged):
            values[cell.name].append(cell.value)
        self._by = by
        self._medians = {n: median(own) for n, own in values.items() if len(own) >= LEAST_CLASS}
        most = max(math.ceil(_SHARE * len(rows)), _FEW)
        furthest = sorted((self._shortfall(row) for row in rows if self._behind(row)), reverse=True)
        self._least_shortfall = min(furthest[:most], default=0)

    def measured(self, row: Standing) -> Standing:
        shortfall = self._shortfall(row)
        behind = self._behind(row) if shortfall >= self._least_shortfall else ()
        return row._replace(shortfall=shortfall, behind=behind)

    def _gap(self, cell: Cell) -> float:
        """How far below the class's median, where the learner struggles or is stuck."""
        if cell.status != "struggling" and not cell.stuck:
            return 0
        if cell.name not in self._medians:
            return _MARGIN
        return max(self._medians[cell.name] - cell.value, 0)

    def _shortfall(self, row: Standing) -> float:
        """The mean gap, since a sum would favour those who missed work.

        One more column without a gap keeps a single bad result from leading.
        """
        return math.fsum(map(self._gap, row.cells)) / (1 + sum(cell.judged for cell in row.cells))

    def _behind(self, row: Standing) -> list[str]:
        # One wrong answer is no cause for help.
        if self._by == "question" and not (
            len(row.cells) >= MIN_EVIDENCE and row.struggling > LEARNING_FROM * len(row.cells)
        ):
            return []
        far = sorted((cell.value, cell.name) for cell in row.cells if self._gap(cell) >= _MARGIN)
        return [name for _, name in far]
