"""Checks of a file whose times have no zone. A stored time is never changed."""

from bisect import bisect_left
from collections.abc import Iterable

import polars as pl

from app.storage.log.imported import StoredAnswer
from app.transfer.importing.clock import ZONE_STEP, Clock
from app.transfer.importing.matching import Days, Unpaired
from app.transfer.importing.rows import Row
from ingest.reading import Reading
from ingest.report import DAY, MINUTE
from models.errors import UserError

# How far the world's clocks are ahead of UTC and behind it.
_AHEAD, _BEHIND = 14 * 60 * MINUTE, 12 * 60 * MINUTE
UNDO_FIRST = "If the stored times are the wrong ones, undo their import and then import this file."


class ZoneError(UserError):
    def __init__(self, line: int, doubt: str) -> None:
        super().__init__(
            f"line {line}: this time has no zone, and {doubt}. Nothing was stored. Name the "
            "file's zone, as with --timezone Asia/Tokyo or --timezone UTC."
        )


def check_not_in_future(reading: Reading) -> None:
    """Such an answer would count after those that the learner gives in the next hours."""
    lines = reading.rows.lazy().filter(pl.col("timestamp") > reading.report.now).select("line")
    if line := lines.min().collect().item():
        raise ZoneError(line, "as UTC it lies in the future")


def near_live_answers(rows: Iterable[Row], stored: Iterable[StoredAnswer]) -> list[Row]:
    """The rows that come before or after one of the learner's live answers, depending on zone."""
    live = sorted(answer.order_key for answer in stored if not answer.from_file)
    return [
        row
        for row in (rows if live else ())
        if (time := row.answer.answered_at) is not None
        and bisect_left(live, time - _AHEAD) < bisect_left(live, time + _BEHIND)
    ]


class Shift:
    """Whether stored answers are the file's rows in another zone, and in this order of dates.

    Retries come whole hours apart by chance. So it must explain all that an import has of the
    file's learners, or else every row that has an equal answer within a day.
    """

    def __init__(self, order: str, days: Days) -> None:
        self._order, self._days = order, days
        self._moved: list[tuple[int, int]] = []  # lines, and how far each is ahead of its answer
        self._paired: set[str | None] = set()  # the `imports` of answers that it pairs, and leaves
        self._left: set[str | None] = set()
        self._leaves_equals = False

    def try_on(self, rest: Unpaired, clock: Clock) -> None:
        for row, answer in rest.by_shift(clock, self._days):
            time = row.answer.answered_at
            steps = round(((time or 0) - (answer.answered_at or 0)) / ZONE_STEP)
            if steps and clock.differs(time, answer):
                self._moved.append((row.line, steps * ZONE_STEP))
                self._paired.add(answer.imports)
        self._left.update(a.imports for a in rest.stored if a.answered_at is not None)
        self._leaves_equals = self._leaves_equals or bool(rest.within_a_day(clock, self._days))

    def refuse(self) -> None:
        if not (self._paired - self._left if self._leaves_equals else self._paired):
            return
        lines, shifts = zip(*self._moved, strict=True)
        shift = max(shifts, key=abs)
        hours, way = abs(shift) / (60 * MINUTE), "later" if shift > 0 else "earlier"
        cause = f"The file's times are up to {hours:g} h {way}, so check --timezone."
        if abs(shift) >= DAY and self._order:
            cause = f"The stored dates are the file's read {self._order}, so check --dates."
        raise UserError(
            f"Rows that may be stored already: {len(lines):,}, the first on line {min(lines)}. "
            f"{cause} Nothing was stored. {UNDO_FIRST} If these are further answers, give "
            "--overlap new."
        )
