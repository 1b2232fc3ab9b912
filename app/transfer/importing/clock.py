"""When two times may be one moment: written with another precision, zone or order of dates."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from datetime import time as time_of_day
from zoneinfo import ZoneInfo

from app.answers.answer import file_source
from app.answers.clock import from_micros, to_micros
from app.storage.log.imported import StoredAnswer
from ingest.report import DAY, MINUTE, SECOND

# A precision (grain) in microseconds, and a time in units of that precision.
Tick = tuple[int, int]

_GRAINS = (SECOND, MINUTE, DAY)
# The offset between any two zones is a multiple of this.
ZONE_STEP = 15 * MINUTE


@dataclass(frozen=True)
class Clock:
    """A file's time precision and zone. Two times may be the same moment if they share a tick."""

    grain: int
    zone: ZoneInfo

    def of_row(self, time: int, *, any_zone: bool = False) -> list[Tick]:
        grains = (grain for grain in _GRAINS if grain >= self.grain)
        return [tick for grain in grains for tick in self._ticks(time, grain, any_zone)]

    def of_stored(self, answer: StoredAnswer, *, any_zone: bool = False) -> list[Tick]:
        time, grain = answer.answered_at, self.grain
        if time is None:
            return []
        # It may come from an earlier file with less precise times.
        if time % MINUTE == 0 and file_source(answer.event_id):
            midnight = self._wall(time).time() == time_of_day.min and not any_zone
            grain = DAY if midnight else max(MINUTE, grain)
        return self._ticks(time, grain, any_zone)

    def on_other_day(self, time: int, days: Mapping[date, date]) -> int | None:
        wall = self._wall(time)
        day = days.get(wall.date())
        return None if day is None else to_micros(datetime.combine(day, wall.timetz()))

    def _wall(self, time: int) -> datetime:
        return from_micros(time).astimezone(self.zone)

    def _ticks(self, time: int, grain: int, any_zone: bool) -> list[Tick]:
        if grain == DAY and not any_zone:
            return [(DAY, self._wall(time).toordinal())]
        grain = min(grain, MINUTE)
        # The coarser time may have been truncated or rounded.
        ends = (time, time + min(grain - 1, MINUTE // 2))
        return [(grain, (end % ZONE_STEP if any_zone else end) // grain) for end in ends]
