from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.containers.table import frame
from ingest.fields.times import settle_times, split_times
from ingest.problems import FileError
from ingest.read_options import DateOrder, ReadOptions
from ingest.report import ReadReport

NOW = datetime(2025, 1, 1, tzinfo=UTC)


def read(*texts, **options):
    """Each text is a batch of its own, as the deciding row may be in any."""
    report = ReadReport(ReadOptions(**options), NOW, columns={"timestamp": "timestamp"})
    batches = [frame([line], {"timestamp": [text]}) for line, text in enumerate(texts, 2)]
    rows = pl.concat(split_times(batch, report) for batch in batches)
    return settle_times(rows, report)["timestamp"].to_list()


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15T14:05:00Z",
        "2024-03-15 14:05",
        "2024-03-15 15:05:00+01",
        "2024-03-15T19:35:00.000+0530",
        "2024-03-15 14:05:00 UTC",
        "2024/3/15 14:05",
        "15.03.2024 14:05:00",
        "3/15/2024 2:05 PM",
        "3/15/24 14:05",
        "15-Mar-2024 14:05",
        "March 15, 2024, 2:05pm",
        "March 15th, 2024 at 2:05 p.m.",
        "2024/03/15 9:05:00 AM GMT-5",
        "2024-03-15 19:35 +5:30",
        "2024/03/15 9:05:00 AM EST",
        "2024/03/15 7:05:00 a.\xa0m. PDT",
        "2024/03/15 4:05:00 PM MESZ",
        "2024-03-15 09:05:00-05 (CDT)",
        "1710511500",
        "1710511500.0",
        "1710511500000",
        "1710511500000000",
        "1710511500000000000",
        "202403151405",
        "20240315140500",
        "20240315T140500Z",
        "45366.5868056",
        "Friday, 15 March 2024,  2:05 PM",
    ],
)
def test_usual_spellings_give_the_same_moment(text):
    assert read(text, None) == [datetime(2024, 3, 15, 14, 5, tzinfo=UTC), None]


def test_twelve_am_is_midnight_and_twelve_pm_noon():
    times = read("2024-03-15 12:30 AM", "2024-03-15 12:30 PM", "2024-03-15")
    assert [time.hour for time in times] == [0, 12, 0]


@pytest.mark.parametrize(("other", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_another_row_settles_day_and_month(other, month):
    assert read("01/02/2024", other)[0].month == month


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["01/01/2024", "01/02/2024"], "line 3, .* 01 February 2024 or 02 January 2024"),
        (["15/03/24"], "15 March 2024 or 24 March 2015"),
        (["13/02/2024", "02/13/2024"], "no one order .* line 2 and 3"),
        (["2024-03-15 10:00", "2024-03-15 10:00Z"], "line 2, .* no zone"),
        (["2024-02-30"], "line 2, column timestamp: '2024-02-30' is not a time"),
        (["2024-03-15 25:00"], "is not a time"),
        (["2024-03-15 10:00 XYZ"], "is not a time"),
        (["2024-03-15 10:00 CST"], "line 2, .* several zones are called CST. .* --timezone"),
        (["2024-03-15 13:30 AM"], "is not a time"),
        (["2024-03-15 0:30 PM"], "is not a time"),
        (["202413450930"], "is not a time"),
        (["240315140500"], "is not a time"),
        (["123456789"], "is not a time"),
        (["17"], "is not a time"),
        (["1.71E+09"], "is not a time"),
        (["2025-01-03"], "more than 24 hours in the future"),
        (["1969-12-31"], "before 1970"),
    ],
)
def test_a_doubtful_time_is_refused(texts, message):
    with pytest.raises(FileError, match=message):
        read(*texts)


@pytest.mark.parametrize(
    ("order", "day"),
    list(zip(DateOrder, [(2003, 2, 1), (2003, 1, 2), (2001, 2, 3)], strict=True)),
)
def test_an_option_settles_a_doubtful_date(order, day):
    assert read("01/02/03", dates=order) == [datetime(*day, tzinfo=UTC)]


def test_a_date_that_contradicts_the_option_is_refused():
    with pytest.raises(FileError, match="month-first does not fit line 3"):
        read("01/02/2024", "13/02/2024", dates=DateOrder.MONTH_FIRST)


def test_the_zone_moves_only_the_times_that_have_none():
    texts = ("2024-01-15 12:00", "2024-07-15 12:00", "2024-07-15 12:00Z", "45488.5", "1721044800")
    assert [time.hour for time in read(*texts, timezone="Europe/Paris")] == [11, 10, 12, 10, 12]
    with pytest.raises(FileError, match=r"line 2, .* never showed on a clock"):
        read("2024-03-31 02:30", timezone="Europe/Paris")


@settings(max_examples=50)
@given(st.integers(0, 1_700_000_000 * 10**6), st.integers(-12 * 60, 14 * 60))
def test_any_iso_time_is_read_to_the_microsecond(microseconds, offset):
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
    assert read(moment.astimezone(timezone(timedelta(minutes=offset))).isoformat()) == [moment]


@pytest.mark.parametrize(
    ("name", "zone", "hour"),
    [
        ("AST", "America/Halifax", 16),
        ("AST", "Asia/Riyadh", 9),
        ("CST", "America/Chicago", 18),
        ("CST", "Asia/Shanghai", 4),
        ("IST", "Europe/Dublin", 11),
        ("IST", "Asia/Jerusalem", 10),
        ("EET", "America/Chicago", 10),
    ],
)
def test_the_zone_tells_which_of_an_abbreviations_meanings_holds(name, zone, hour):
    assert read(f"2024-07-15 12:00 {name}", timezone=zone)[0].hour == hour
