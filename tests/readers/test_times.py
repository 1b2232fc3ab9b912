from datetime import UTC, datetime, timedelta, timezone

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from training.readers.problems import FileError
from training.readers.times import read_times, settle_times

NOW = datetime(2025, 1, 1, tzinfo=UTC)


def read(*texts):
    """Each text is a batch of its own, as the deciding row may be in any."""
    schema = {"line": pl.UInt32, "timestamp": pl.String}
    batches = [pl.DataFrame([row], schema, orient="row") for row in enumerate(texts, 2)]
    return settle_times(pl.concat(read_times(batch, NOW) for batch in batches))[0].to_list()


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
        "1710511500",
        "1710511500.0",
        "1710511500000",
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
        (["13/02/2024", "02/13/2024"], "no one order .* lines 2 and 3"),
        (["2024-03-15 10:00", "2024-03-15 10:00Z"], "line 2, .* no zone"),
        (["2024-02-30"], "line 2, column timestamp: '2024-02-30' is not a time"),
        (["2024-03-15 25:00"], "is not a time"),
        (["2024-03-15 10:00 EST"], "is not a time"),
        (["17"], "is not a time"),
        (["1.71E+09"], "is not a time"),
        (["2025-01-03"], "more than 24 hours in the future"),
        (["1969-12-31"], "before 1970"),
    ],
)
def test_a_doubtful_time_is_refused(texts, message):
    with pytest.raises(FileError, match=message):
        read(*texts)


@settings(max_examples=50)
@given(st.integers(0, 1_700_000_000 * 10**6), st.integers(-12 * 60, 14 * 60))
def test_any_iso_time_is_read_to_the_microsecond(microseconds, offset):
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=microseconds)
    assert read(moment.astimezone(timezone(timedelta(minutes=offset))).isoformat()) == [moment]
