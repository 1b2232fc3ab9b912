"""Times without a zone are read as UTC, unless a wrong zone would put answers out of order."""

from bisect import bisect_left
from collections.abc import Iterable

import polars as pl

from app.storage.log.imported import StoredAnswer
from app.transfer.importing.rows import Row
from ingest.reading import Reading
from ingest.report import MINUTE
from models.errors import UserError

# How far the world's clocks are ahead of UTC and behind it.
_AHEAD, _BEHIND = 14 * 60 * MINUTE, 12 * 60 * MINUTE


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
