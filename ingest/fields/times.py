"""Times as people and spreadsheets write them.

A date such as 01/02/03 has up to three readings, of which the whole file has to leave just one.
So a batch's times are only split, into the written `day` and a `clock`, and settled at the end.
"""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

import polars as pl

from ingest.fields.months import dates_by_language
from ingest.fields.zones import AMBIGUOUS, minutes_from_utc
from ingest.limits import EARLIEST_TIME, MAX_TIME_AHEAD
from ingest.problems import FileError, Rule, quoted
from ingest.read_options import DateOrder
from ingest.report import DAY, MINUTE, SECOND, ReadReport

TIME = pl.Datetime("us", "UTC")

# The last covers the first, which polars reads eight times as fast.
_INSTANTS = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%.f%#z")
_PARTS = (
    r"^(?<date>.+?)(?:(?:[t ,]+|,? at )(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9])(?:[.,](?<fraction>[0-9]+))?)?\s*(?<half>am|pm)?\s*"
    r"(?<zone>z|utc|gmt|(?:utc|gmt)?(?<sign>[+-])(?<zone_hours>[01]?[0-9])"
    r":?(?<zone_minutes>[0-5][0-9])?(?: \([a-z]+\))?|\(?(?<zone_name>[a-z]{3,4})\)?)?)?$"
)
_COMPACT_DAY = r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])"
# After the time of day, as Google Forms writes them in its users' languages.
_AM = r"(:[0-9]{2})\s?(?:a\.\s?m\.|午前|上午|오전|da manhã|vorm\.|\u03c0\.\u03bc\.|öö|ص)"
_PM = r"(:[0-9]{2})\s?(?:p\.\s?m\.|午後|下午|오후|da tarde|nachm\.|\u03bc\.\u03bc\.|ös|م)"
_CLEAR_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_READINGS = {
    DateOrder.DAY_FIRST: (*_CLEAR_DATES, "%d %m %Y", "%d %m %y", "%d %b %y"),
    DateOrder.MONTH_FIRST: (*_CLEAR_DATES, "%m %d %Y", "%m %d %y", "%d %b %y"),
    DateOrder.YEAR_FIRST: (*_CLEAR_DATES, "%y %m %d"),
}
_NOT_THE_DATE = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=[0-9])(st|nd|rd|th)|[-/.,]")
_WAY_OUT = "Say which with --dates day-first, month-first or year-first."
_SERIAL_OF_1970 = 25_569
_MONTHS = 12


def split_times(cells: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Replace `timestamp` by `day`, `clock` and `zoned`. With no day, the clock runs from 1970."""
    zone = report.options.timezone
    cells = cells.hstack(_split(cells["timestamp"], zone))
    if "zone_name" in cells and not zone:
        for line, name in (
            cells.select("line", "zone_name")
            .filter(pl.col("zone_name").is_in(AMBIGUOUS))
            .head(1)
            .rows()
        ):
            raise FileError(
                f"line {line}, column {report.columns.get('timestamp', 'timestamp')}: several "
                f"zones are called {name.upper()}. Give yours with --timezone."
            )
    unreadable = pl.col("timestamp").is_not_null() & pl.col("clock").is_null()
    cause = "is not a time such as 2024-03-15T09:30:00Z (--column timestamp= leaves times out)"
    cells = report.check(cells, [Rule("timestamp", unreadable, cause)])
    return cells.drop("timestamp", "^zone_name$").cast({"day": pl.Categorical})


def look_like_times(texts: pl.Series) -> bool:
    texts = texts.drop_nulls().head(200)
    # Five digits are more often an id than a spreadsheet's day, and nine than a time before 2001.
    texts = texts.set(texts.str.contains(r"^([0-9]{5}|[0-9]{9})$"), "-")
    of_day = texts.str.contains(r"(?i)^[0-9]{1,2}:[0-9]{2}[0-9:.]*\s*([ap]m)?$")
    return (of_day | _split(texts)["clock"].is_not_null()).sum() > 0.9 * len(texts)


def settle_times(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    """Put `timestamp` back, by the one reading that fits every row."""
    fitting = (unit for unit in (DAY, MINUTE) if (rows["clock"] % unit == 0).all())
    report.grain = next(fitting, SECOND)
    days = rows.group_by("day").agg(pl.col("line").min()).drop_nulls().sort("line")
    dates = _dates(dict(days.iter_rows()), report)
    midnights = pl.Series(dates, dtype=pl.Date).cast(pl.Int64) * DAY
    midnight = (
        pl.col("day")
        .to_physical()
        .replace_strict(days["day"].to_physical(), midnights, default=0, return_dtype=pl.Int64)
    )
    rows = rows.with_columns(timestamp=(midnight + pl.col("clock")).cast(TIME)).drop("day", "clock")
    rows = _in_zone(rows, report).drop("zoned")
    time, hours = pl.col("timestamp"), MAX_TIME_AHEAD // timedelta(hours=1)
    ahead = time > report.now + MAX_TIME_AHEAD
    rules = [
        Rule("timestamp", ahead, f"is more than {hours} hours in the future"),
        Rule("timestamp", time < EARLIEST_TIME, "is before 1970"),
    ]
    return report.check(rows, rules)


def _split(texts: pl.Series, zone: str | None = None) -> pl.DataFrame:
    text, part = pl.col("text"), pl.col("parts").struct.field
    cells = texts.to_frame("text").with_columns(instant=pl.lit(None, pl.Int64))
    # The patterns are slow, so each sees only the cells that are left.
    rest = pl.when(pl.col("instant").is_null()).then(text)
    for spelling in _INSTANTS:
        instant = rest.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        cells = cells.with_columns(instant=pl.coalesce("instant", instant.dt.epoch("us")))
        if cells["instant"].count() == texts.count():
            zoned = pl.col("instant").is_not_null()
            return cells.select(day=pl.lit(None, pl.String), clock="instant", zoned=zoned)
    spelled = (
        rest.str.to_lowercase()
        .str.replace("sept ", "sep ", literal=True)
        .str.replace(_AM, "$1 am")
        .str.replace(_PM, "$1 pm")
        .str.replace(_COMPACT_DAY + "t?([0-9]{2})([0-9]{2})([0-9]{2})(z?)$", "$1-$2-$3 $4:$5:$6$7")
        .str.replace(_COMPACT_DAY + "t?([0-9]{2})([0-9]{2})$", "$1-$2-$3 $4:$5")
        .str.replace(_COMPACT_DAY + "$", "$1-$2-$3")
    )
    cells = cells.with_columns(text=spelled)
    cells = cells.with_columns(instant=pl.coalesce("instant", _epoch(text)), serial=_serial(text))
    cells = cells.with_columns(
        parts=pl.when(pl.col("serial").is_null()).then(rest).str.extract_groups(_PARTS)
    )
    days = cells.select(part("date")).to_series().drop_nulls().unique()
    real = [day for day in days if _is_english(day) or dates_by_language(day)]
    clock = pl.when(part("date").is_in(real)).then(_clock(zone))
    return cells.select(
        part("zone_name"),
        day=part("date"),
        clock=pl.coalesce("instant", "serial", clock),
        zoned=pl.col("instant").is_not_null() | part("zone").is_not_null(),
    )


def _dates(days: dict[str, int], report: ReadReport) -> list[date | None]:
    """The date of each written day. `days` gives the line on which it first stands."""
    lines, told = list(days.values()), report.options.dates
    column = report.columns.get("timestamp", "timestamp")
    orders = [told] if told else list(DateOrder)
    named = _in_other_languages(days, column, report.options.language)
    readings = {order: [named.get(day) or _date(day, order) for day in days] for order in orders}
    misfits = {lines[dates.index(None)] for dates in readings.values() if None in dates}
    fitting = [dates for dates in readings.values() if None not in dates]
    if not fitting:
        raise FileError(
            f"column {column}: {told or 'no one order of day, month and year'} "
            f"{'does not fit' if told else 'fits'} line {' and '.join(map(str, sorted(misfits)))}"
            " and the rest. Write dates year first, as in 2024-03-15T09:30:00Z."
        )
    first, last = EARLIEST_TIME.date(), (report.now + MAX_TIME_AHEAD).date() + timedelta(days=1)
    possible = [dates for dates in fitting if all(d and first <= d <= last for d in dates)]
    chosen, *others = possible or fitting[:1]
    for other in others:
        for line, one, another in zip(lines, chosen, other, strict=True):
            if one != another:
                raise FileError(
                    f"line {line}, column {column}: the date may be {one:%d %B %Y} or "
                    f"{another:%d %B %Y}, and no other row settles it. {_WAY_OUT}"
                )
    if report.workbook:
        _check_conversion(days, chosen, column)
    for order in DateOrder:
        pairs = zip(chosen, (_date(day, order) for day in days), strict=True)
        read = {one: other for one, other in pairs if one and other}
        if any(one != other for one, other in read.items()):
            report.other_days[order] = read
    return chosen


def _is_english(day: str) -> bool:
    """Or in numbers alone."""
    return any(_date(day, order) for order in DateOrder)


def _in_other_languages(days: dict[str, int], column: str, told: str | None) -> dict[str, date]:
    """Listopad is November in Polish and October in Croatian, so the other days have a say."""
    meanings = {day: dates_by_language(day) for day in days if not _is_english(day)}
    languages = set[str]().union(*meanings.values())
    fitting = {told} if told in languages else languages.intersection(*meanings.values())
    named = {}
    for day, dates in meanings.items():
        likely = {name: date for name, date in dates.items() if name in fitting} or dates
        if len(set(likely.values())) > 1:
            choices = (f"--language {name} for {date:%B}" for name, date in likely.items())
            raise FileError(
                f"line {days[day]}, column {column}: the month in {quoted(day)} depends on the "
                f"language. Give {' or '.join(choices)}."
            )
        named[day] = next(iter(likely.values()))
    return named


def _check_conversion(days: dict[str, int], dates: list[date | None], column: str) -> None:
    """A spreadsheet that expects the other order swaps what it can, and leaves the rest as text."""
    read = {text: day for text, day in zip(days, dates, strict=True) if day}
    converted = [day for text, day in read.items() if text == day.isoformat()]
    left = [text for text in read if re.match(r"[0-9]{1,2}[-/.][0-9]{1,2}[-/.]", text)]
    if (
        left
        and all(read[text].day > _MONTHS for text in left)
        and all(day.day <= _MONTHS for day in converted)
        and any(day.day != day.month for day in converted)
    ):
        raise FileError(
            f"line {days[left[0]]}, column {column}: {quoted(left[0])} is text, while the days up "
            "to the 12th are dates, so the spreadsheet has probably swapped their day and month. "
            "Import the file that it was made from, or write every date year first."
        )


def _in_zone(rows: pl.DataFrame, report: ReadReport) -> pl.DataFrame:
    time, zone = pl.col("timestamp"), report.options.timezone
    local = time.is_not_null() & ~pl.col("zoned")
    bare, zoned = rows.select(
        bare=pl.col("line").filter(local).first(), zoned=pl.col("line").filter("zoned").first()
    ).row(0)
    if bare is None:
        return rows
    report.local_times, report.zone_assumed = True, zone is None
    report.note(f"Times without a zone were read as {zone or 'UTC; --timezone sets that'}.")
    if zone is None:
        if zoned:
            raise FileError(
                f"line {bare}, column {report.columns['timestamp']}: this time has no zone, but "
                f"that on line {zoned} has, so their order is unknown. Give --timezone."
            )
        return rows
    placed = time.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    moment = pl.when(local).then(placed.dt.convert_time_zone("UTC")).otherwise(time)
    rows = rows.with_columns(moment=moment)
    cause = f"never showed on a clock in {zone}, so the file has another zone"
    rows = report.check(rows, [Rule("timestamp", local & pl.col("moment").is_null(), cause)])
    return rows.drop("timestamp").rename({"moment": "timestamp"})


@lru_cache(maxsize=65_536)
def _date(text: str, order: DateOrder) -> date | None:
    words = _NOT_THE_DATE.sub(" ", text).strip()
    for spelling in _READINGS[order]:
        with suppress(ValueError):
            return datetime.strptime(words, spelling).date()  # noqa: DTZ007
    return None


def _clock(own_zone: str | None) -> pl.Expr:
    """Microseconds from midnight of the written day, in UTC if a zone is written too."""
    part = pl.col("parts").struct.field

    def number(name: str) -> pl.Expr:
        return part(name).cast(pl.Int64).fill_null(0)

    half, written = part("half"), number("hour")
    hour = pl.coalesce(written % 12 + (half == "pm") * 12, written)
    absurd = ((half == "am") & (written > 12)) | ((half == "pm") & (written == 0))
    zone = number("zone_hours") * 60 + number("zone_minutes")
    named = (
        part("zone_name")
        .fill_null("")
        .replace_strict(minutes_from_utc(own_zone) | {"": 0}, default=None)
    )
    zone = pl.when(part("sign") == "-").then(-zone).otherwise(zone) + named
    minutes = hour * 60 + number("minute") - zone
    clock = (minutes * 60 + number("second")) * 1_000_000 + _microseconds(part("fraction"))
    return pl.when(absurd).then(None).otherwise(clock)


def _epoch(text: pl.Expr) -> pl.Expr:
    """Seconds since 1970, or a finer unit. A number that means a day before 1998 is no time."""
    digits = text.str.extract_groups(r"^((?:9|[1-8][0-9])[0-9]{8})((?:[0-9]{3})*)(?:\.([0-9]+))?$")
    seconds, finer, fraction = (digits.struct[index] for index in range(3))
    return seconds.cast(pl.Int64) * 1_000_000 + _microseconds(finer + fraction.fill_null(""))


def _serial(text: pl.Expr) -> pl.Expr:
    """A spreadsheet's count of days, from 1995 on, to the second."""
    days = text.str.extract(r"^((?:3[5-9]|[45][0-9])[0-9]{3}(?:[.,][0-9]+)?)$").str.replace(
        ",", "."
    )
    return ((days.cast(pl.Float64) - _SERIAL_OF_1970) * 86_400).round().cast(pl.Int64) * 1_000_000


def _microseconds(fraction: pl.Expr) -> pl.Expr:
    return fraction.str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
