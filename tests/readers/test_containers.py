import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
import xlsxwriter
from fsspec.compression import compr

from ingest.problems import FileError

TIME = datetime(2024, 3, 15, 14, 5, 1, tzinfo=UTC)
ANSWERS = [("007", "12", ["a", "b"], True, TIME, None), ("Zoë", "13", [], False, None, None)]
CSV = "user,item,tags,correct,time\n007,12,a|b,1,2024-03-15 14:05:01\nZoë,13,,0,\n".encode()
RECORDS = [
    {"user": "Zoë", "item": 13.0, "correct": False},
    {"user": "007", "item": 12, "tags": ["b", "a"], "correct": True, "time": 1710511501000},
]


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "d/m/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return file.getvalue()


SHEET = [
    [],
    ["Term 1"],
    ["User", "Item", "Tags", "Correct", "Time"],
    ["007", 12, "a|b", True, TIME.replace(tzinfo=None)],
    [],
    ["Zoë", 13, None, 0],
]


def parquet(**changes):
    columns = {
        "user": ["007", "Zoë"],
        "item": [12.0, 13.0],
        "tags": [["a", "b"], None],
        "correct": [True, False],
        "time": pl.Series([TIME, None]).dt.convert_time_zone("Asia/Tokyo"),
        "photo": [b"\xff", None],
    }
    file = io.BytesIO()
    pl.DataFrame(columns | changes).write_parquet(file)
    return file.getvalue()


def archive(*names):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        for name in names:
            packed.writestr(name, CSV)
    return file.getvalue()


def zstd(content):
    file = io.BytesIO()
    with compr["zstd"](file, mode="wb") as packed:
        packed.write(content)
    return file.getvalue()


FILES = {
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": zstd(CSV),
    "zip": archive("a.csv", "__MACOSX/._a.csv"),
    "Excel": workbook(Notes=[["Exported by", "Ada"]], Empty=[], Answers=SHEET),
    "Parquet": parquet(),
    "gzipped Parquet": gzip.compress(parquet()),
    "JSON Lines": "\n\n".join(map(json.dumps, RECORDS)).encode("utf-8-sig"),
    "JSON": json.dumps(RECORDS, indent=1),
    "JSON on one line": json.dumps(RECORDS),
}


@pytest.mark.parametrize("name", FILES)
def test_every_container_gives_the_same_answers_whatever_the_file_is_called(read, name):
    assert sorted(read(FILES[name], "download").answers().rows()) == ANSWERS


@pytest.mark.parametrize("name", FILES)
def test_a_download_that_was_cut_short_is_refused(read, name):
    with pytest.raises(FileError):
        read(FILES[name][:-25])


REFUSED = {
    "several files": archive("a.csv", "b.csv"),
    "'A', 'B' all hold a table": workbook(A=SHEET, B=SHEET),
    "line 7, column Correct: 'maybe'": workbook(A=[*SHEET, ["a", 1, None, "maybe"]]),
    "bytes that are not text": parquet(user=[b"\xff" * 16] * 2),
    "line 2, column correct: '2'": parquet(correct=[1, 2]),
    "'when' may hold the time": parquet(time=[1, 2], when=[TIME, TIME]).replace(b"time", b"rank"),
    "line 3: this is not valid JSON": '{"user": 1}\n{"user": 2}\n{"user": \n',
    "line 3: this is not a JSON object": '{"user": 1}\n{"user": 2}\n3\n',
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fault_is_named_in_any_container(read, message):
    with pytest.raises(FileError, match=message):
        read(REFUSED[message])


def test_a_sheet_can_be_chosen(read):
    assert len(read(workbook(A=SHEET, B=SHEET[:4]), sheet="B").rows) == 1


def test_typed_text_is_taken_as_it_is(read):
    ids, skills = [" NA ", "'=1"], [["a|b", "NULL"], []]
    reading = read(parquet(user=ids, tags=skills, metadata=[{"n": 1}, None]))
    assert reading.answers().select("learner_id", "skills").rows() == [
        (" NA ", ["NULL", "a|b"]),
        ("'=1", []),
    ]
    assert reading.rows["metadata"].to_list() == ['{"n":1}', None]


def test_a_workbooks_date_and_time_of_day_are_joined(read):
    rows = [
        ["user", "item", "correct", "date", "time"],
        ["a", "q", 1, date(2024, 3, 15), time(14, 5, 1)],
    ]
    assert read(workbook(Log=rows)).rows["timestamp"].to_list() == [TIME]


def test_a_workbook_whose_dates_were_converted_in_the_other_order_is_refused(read):
    def dated(*days):
        return workbook(
            Log=[["user", "item", "correct", "date"], *(["a", "q", 1, d] for d in days)]
        )

    with pytest.raises(FileError, match=r"line 3, column date: '13/03/2024' is text.*swapped"):
        read(dated(date(2024, 12, 3), "13/03/2024"))
    assert len(read(dated(date(2024, 3, 12), "13/03/2024", date(2024, 3, 14))).rows) == 3


def test_a_long_id_is_refused_as_a_rounded_number_and_kept_as_text(read):
    def sheet(*users):
        return workbook(Log=[["user", "item", "correct"], *([user, "q", 1] for user in users)])

    long = 108234567890123456789
    record = json.dumps({"user": long, "item": "q", "correct": True})
    for content in (sheet(7, long), sheet(1234567890123450), record, parquet(user=[2.0**60, 7.0])):
        with pytest.raises(FileError, match=r"column user: .* is a long id"):
            read(content)
    texts = [str(long), "1234567890123450"]
    assert read(sheet(*texts)).rows["learner_id"].to_list() == texts
