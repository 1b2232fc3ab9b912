"""Times as people and spreadsheets write them.

A date such as 01/02/03 has up to three readings. Each cell is read in every way, and the file as
a whole then has to leave just one.
"""

from contextlib import suppress
from datetime import date, datetime

import polars as pl

from models.limits import EARLIEST_TIME, MAX_TIME_AHEAD
from training.readers.problems import FileError, Rule, check

_PARTS = (
    r"^(?<date>.+?)(?:[t ,]+(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?\s*(?<half>am|pm)?\s*"
    r"(?<zone>z|utc|gmt|(?:utc|gmt)?(?<sign>[+-])(?<zone_hours>[01][0-9])"
    r":?(?<zone_minutes>[0-5][0-9])?)?)?$"
)
_CLEAR_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_READINGS = {
    "day_first": (*_CLEAR_DATES, "%d %m %Y", "%d %m %y", "%d %b %y"),
    "month_first": (*_CLEAR_DATES, "%m %d %Y", "%m %d %y", "%d %b %y"),
    "year_first": (*_CLEAR_DATES, "%y %m %d"),
}
_PUNCTUATION = str.maketrans("-/.,", "    ")
_WAY_OUT = "Write dates year first, as in 2024-03-15T09:30:00Z."
_TIME = pl.Datetime("us", "UTC")


def read_times(cells: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """Every reading of the column `timestamp`, for `settle_times`."""
    text, part = pl.col("timestamp"), pl.col("parts").struct.field
    cells = cells.select("line", text, parts=text.str.to_lowercase().str.extract_groups(_PARTS))
    epoch = _epoch(text)
    days = cells.select(part("date").filter(epoch.is_null())).to_series().drop_nulls().unique()
    times = cells.select("line", text, zoned=epoch.is_not_null() | part("zone").is_not_null())
    for reading, formats in _READINGS.items():
        dates = pl.Series([_date(day, formats) for day in days], dtype=pl.Date).cast(_TIME)
        midnight = part("date").replace_strict(days, dates, default=None, return_dtype=_TIME)
        times.hstack(
            cells.select(pl.coalesce(epoch, midnight + _clock()).alias(reading)), in_place=True
        )

    readings = pl.col(*_READINGS)
    unreadable = text.is_not_null() & pl.all_horizontal(readings.is_null())
    ahead = pl.min_horizontal(readings) > now + MAX_TIME_AHEAD
    hours = MAX_TIME_AHEAD.total_seconds() / 3600
    check(
        times,
        [
            Rule("timestamp", unreadable, "is not a time such as 2024-03-15T09:30:00Z"),
            Rule("timestamp", ahead, f"is more than {hours:.0f} hours in the future"),
            Rule("timestamp", pl.max_horizontal(readings) < EARLIEST_TIME, "is before 1970"),
        ],
    )
    possible = readings.is_between(EARLIEST_TIME, now + MAX_TIME_AHEAD)
    return times.select(
        "line",
        pl.when(text.is_not_null()).then("zoned"),
        pl.when(possible).then(readings).name.keep(),
    )


def settle_times(times: pl.DataFrame) -> tuple[pl.Series, list[str]]:
    """The one reading that fits every row, and notes on what it assumes."""
    timed = pl.col("zoned").is_not_null()
    misfit = {name: _first_line(times, timed & pl.col(name).is_null()) for name in _READINGS}
    fitting = [name for name, line in misfit.items() if line is None]
    if not fitting:
        lines = " and ".join(map(str, sorted({line for line in misfit.values() if line})))
        raise FileError(
            f"column timestamp: no one order of day, month and year fits lines {lines} "
            f"and the rest. {_WAY_OUT}"
        )
    chosen, *others = fitting
    for other in others:
        doubts = times.select("line", chosen, other).filter(pl.col(chosen) != pl.col(other))
        for line, one, another in doubts.head(1).iter_rows():
            raise FileError(
                f"line {line}, column timestamp: the date may be {one:%d %B %Y} or "
                f"{another:%d %B %Y}, and no other row settles it. {_WAY_OUT}"
            )
    zoned, bare = (_first_line(times, pl.col("zoned") == has) for has in (True, False))
    if zoned and bare:
        raise FileError(
            f"line {bare}, column timestamp: this time has no zone, but that on line {zoned} has, "
            "so their order is unknown. Give every time a zone, or none."
        )
    return times[chosen].rename("timestamp"), ["Times without a zone were read as UTC."] * bool(
        bare
    )


def _first_line(times: pl.DataFrame, condition: pl.Expr) -> int | None:
    line: int | None = times.select(pl.col("line").filter(condition).first()).item()
    return line


def _date(text: str, formats: tuple[str, ...]) -> date | None:
    words = text.translate(_PUNCTUATION).strip()
    for spelling in formats:
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date()  # noqa: DTZ007
    return None


def _clock() -> pl.Expr:
    """From midnight UTC of the written date to the written time."""
    part = pl.col("parts").struct.field

    def number(name: str) -> pl.Expr:
        return part(name).cast(pl.Int64).fill_null(0)

    afternoon = (part("half") == "pm") * 12
    hour = pl.coalesce(number("hour") % 12 + afternoon, number("hour"))
    zone = number("zone_hours") * 60 + number("zone_minutes")
    return pl.duration(
        hours=hour,
        minutes=number("minute") + pl.when(part("sign") == "-").then(zone).otherwise(-zone),
        seconds=number("second"),
        microseconds=_microseconds(part("fraction")),
    )


def _epoch(text: pl.Expr) -> pl.Expr:
    """Seconds or milliseconds since 1970. A shorter number is more likely a counter than a time."""
    seconds = text.str.extract(r"^([0-9]{9,10})(?:\.[0-9]+)?$").cast(pl.Int64) * 1_000_000
    milliseconds = text.str.extract(r"^([0-9]{12,13})(?:\.0+)?$").cast(pl.Int64) * 1000
    fraction = _microseconds(text.str.extract(r"^[0-9]+\.([0-9]+)$"))
    return pl.coalesce(seconds + fraction, milliseconds).cast(_TIME)


def _microseconds(fraction: pl.Expr) -> pl.Expr:
    return fraction.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
