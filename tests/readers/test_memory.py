"""Small files that describe huge tables."""

import gzip
import io
import json
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter

from ingest import isolation
from ingest.containers import records, source
from ingest.files import read_file
from ingest.problems import FileError
from ingest.read_options import ReadOptions

HEADER = "learner_id,question_id,correct"
NOW = datetime(2025, 1, 1, tzinfo=UTC)


def stray_cell():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", HEADER.split(","))
        sheet.write_row("A2", ["ada", "q", 1])
        sheet.write("CV1000000", "x")
    return file.getvalue()


def one_huge_record():
    return gzip.compress(b'[{"a":[' + b"[[]]," * 4_000_000 + b"[]]}]", 1)


@pytest.mark.parametrize("content", [stray_cell, one_huge_record])
def test_a_file_that_takes_too_much_memory_is_refused(save, monkeypatch, content):
    monkeypatch.setattr(isolation, "MIN_MEMORY", 300_000_000)
    with pytest.raises(FileError, match=r"log.csv: .* limit of 0.3 GB.* stray cell"):
        read_file(save(content()), NOW)


def test_a_packed_file_gives_all_that_the_plain_one_does(save):
    text = (
        f"{HEADER},skills,timestamp,event_id,question_text,hints\n"
        "Zoë,q1,1,b|a,04/03/2024 09:30,e1,Wie?,0\n\nada,q2,0,,05/03/2024 09:31,,,1\n"
    )
    options, told = ReadOptions(dates="day-first", encoding="cp1252"), []
    plain = read_file(save(text.encode("cp1252")), NOW, options)
    packed = read_file(save(gzip.compress(text.encode("cp1252"))), NOW, options, told.append)
    assert packed.rows.schema == plain.rows.schema
    assert packed.rows.rows() == plain.rows.rows()
    assert packed.questions.equals(plain.questions)
    assert (packed.report, packed.understood(), told) == (plain.report, plain.understood(), [2])


def test_a_fault_in_a_packed_file_is_named_as_in_a_plain_one(save):
    with pytest.raises(FileError, match=r"log.csv: line 2, column correct: 'maybe'"):
        read_file(save(gzip.compress(f"{HEADER}\na,q,maybe".encode())), NOW)


def test_what_a_file_unpacks_to_is_bounded(read, monkeypatch):
    monkeypatch.setattr(source, "_MAX_UNPACKED", 1_000_000)
    file = io.BytesIO()
    with source.compr["zstd"](file, mode="wb") as packed:
        packed.write(f"{HEADER}\na,q,1".encode() + b"\n" * 2_000_000)
    with pytest.raises(FileError, match="unpacks to more than 1,000,000 bytes"):
        read(file.getvalue())


def test_the_rows_of_a_small_packed_file_are_bounded(save, monkeypatch):
    monkeypatch.setattr(isolation, "MIN_ROWS", 1000)
    with pytest.raises(FileError, match="more than 1,000 rows"):
        read_file(save(gzip.compress((HEADER + "\na,q,1" * 1001).encode())), NOW)


@pytest.mark.parametrize("part", [1, 70, 500])
def test_a_json_array_is_cut_only_between_its_records(read, monkeypatch, part):
    monkeypatch.setattr(records, "_PART", part)
    learners = [f"{n}}}, {{" for n in range(40)]
    rows = [{"user": name, "x": [{}, {"y": {}}], "item": "q", "correct": 1} for name in learners]
    text = "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]"
    assert read(text).rows.select("line", "learner_id").rows() == list(enumerate(learners, 1))
    with pytest.raises(FileError, match="line 32: this is not valid JSON"):
        read(text.replace('"30}', "30}"))


def test_an_archive_of_an_unknown_method_is_refused(read):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("log.csv", HEADER)
        archive.getinfo("log.csv").compress_type = 9
    with pytest.raises(FileError, match="Deflate64"):
        read(file.getvalue())


def test_a_wide_header_over_empty_lines_is_refused_and_a_wide_table_is_read(read):
    with pytest.raises(FileError, match="far short of the header's 20,004 columns"):
        read(f"{HEADER}{',' * 20_000},x\na,q,1" + "\n" * 200_000)
    with pytest.raises(FileError, match="more than 100,000 columns"):
        read(f"{HEADER}{',' * 100_000},x\na,q,1")
    rows = read(f"{HEADER}{',' * 2000},x\n" + f"a,q,1{',' * 2000},y\n" * 50).rows
    assert rows.select(pl.len()).item() == 50


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("raise KeyError('ada')", r"crashed \(KeyError\)"),
        ("import os; os.kill(os.getpid(), 11)", r"crashed \(Segmentation fault"),
        ("import os; os.kill(os.getpid(), 9)", "killed from outside"),
        ("raise MemoryError", "more memory than is free"),
    ],
)
def test_a_reader_that_dies_is_reported_with_its_cause(save, monkeypatch, tmp_path, fault, cause):
    (tmp_path / "ingest").mkdir()
    (tmp_path / "ingest/__init__.py").write_text(fault)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(FileError, match=cause):
        read_file(save(gzip.compress(f"{HEADER}\na,q,1".encode())), NOW)
