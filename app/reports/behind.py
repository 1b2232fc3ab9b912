"""Who needs help: the few who are furthest behind their class."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import median

from app.reports.standings import By, Standing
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
        furthest = sorted((far for far, behind in map(self._compare, rows) if behind), reverse=True)
        self._least_shortfall = min(furthest[:most], default=0)

    def measured(self, row: Standing) -> Standing:
        shortfall, behind = self._compare(row)
        needs_help = shortfall >= self._least_shortfall
        return row._replace(shortfall=shortfall, behind=behind if needs_help else ())

    def _compare(self, row: Standing) -> tuple[float, list[str]]:
        """The learner's shortfall, and the columns in which they are behind, the weakest first."""
        weak = sorted((c.value, c.name) for c in row.cells if c.status == "struggling" or c.stuck)
        gaps = {
            name: max(self._medians[name] - value, 0) if name in self._medians else _MARGIN
            for value, name in weak
        }
        # A sum would hide those who missed work. The added 1 keeps one bad result from leading.
        shortfall = math.fsum(gaps.values()) / (1 + sum(cell.judged for cell in row.cells))
        # One wrong answer is no cause for help.
        if self._by == "question" and not (
            len(row.cells) >= MIN_EVIDENCE and row.struggling > LEARNING_FROM * len(row.cells)
        ):
            return shortfall, []
        return shortfall, [name for name, gap in gaps.items() if gap >= _MARGIN]
