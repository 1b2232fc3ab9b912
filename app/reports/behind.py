"""Who needs help: the few who are furthest behind their class."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from app.reports.standings import By, Standing
from models.mastery.skill import LEARNING_FROM, MIN_EVIDENCE

# So far below the class's median, a learner is behind.
_MARGIN = 0.2
# With fewer in a column there is no class to compare with, and all who struggle are behind.
_LEAST_CLASS = 5
# As many as a teacher can see to: this share of the class, or this many if that is more.
_SHARE, _FEW = 0.1, 5


class Yardstick:
    """Taken from some learners, it measures those and any others alike."""

    def __init__(self, rows: Sequence[Standing], by: By) -> None:
        values = defaultdict(list)
        for cell in (cell for row in rows for cell in row.cells if cell.judged):
            values[cell.name].append(cell.value)
        self._by = by
        self._medians = {n: median(own) for n, own in values.items() if len(own) >= _LEAST_CLASS}
        most = max(math.ceil(_SHARE * len(rows)), _FEW)
        furthest = sorted((sum(self._gaps(row).values()) for row in rows), reverse=True)[:most]
        self._least_gap = min(furthest, default=0)

    def measured(self, row: Standing) -> Standing:
        gaps = self._gaps(row)
        if sum(gaps.values()) < self._least_gap:
            return row
        return row._replace(behind=sorted(gaps, key=lambda name: (-gaps[name], name)))

    def _gaps(self, row: Standing) -> dict[str, float]:
        """By how much the learner is behind, in each column where they are."""
        # One wrong answer is no cause for help.
        if self._by == "question" and not (
            len(row.cells) >= MIN_EVIDENCE and row.struggling > LEARNING_FROM * len(row.cells)
        ):
            return {}
        weak = (cell for cell in row.cells if cell.status == "struggling" or cell.stuck)
        gaps = {
            cell.name: self._medians[cell.name] - cell.value
            if cell.name in self._medians
            else _MARGIN
            for cell in weak
        }
        return {name: gap for name, gap in gaps.items() if gap >= _MARGIN}
