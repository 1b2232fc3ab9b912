import csv
import gzip
import io
import re
from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.containers import delimited, table
from ingest.files import read_file, read_log
from ingest.problems import FileError

NOW = datetime(2025, 1, 1, tzinfo=UTC)
HEAD = "learner_id,question_id,skills,correct"
CLEAN = f"{HEAD}\n007,q1,Sums|Größen,1\nZoë,q2,,0\n007,q2,,1\n"
ANSWERS = [
    ("007", "q1", ["Größen", "Sums"], True),
    ("007", "q2", [], True),
    ("Zoë", "q2", [], False),
]
HEADER = "learner_id,question_id,correct"


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "header as words": CLEAN.replace("learner_id,question_id", "Learner ID ,QuestionId"),
    "title": 'sep=,\n"Answers, term 1\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " , ").replace("|", " | "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "two files joined": CLEAN.replace("Zoë", f"{HEAD}\nZoë"),
    "usual names": CLEAN.replace(HEAD, "Student ID,item_id,KC,is_correct"),
    "skills as JSON": CLEAN.replace("Sums|Größen", '"[""Sums"",""Größen""]"'),
    "skills from Python": CLEAN.replace("Sums|Größen", "\"['Sums', 'Größen']\""),
    "skills from PostgreSQL": CLEAN.replace("Sums|Größen", '"{Sums,Größen}"').replace(",,", ",{},"),
    **{f"{mark} for nothing": CLEAN.replace(",,", f",{mark},") for mark in ("NA", "NULL", "\\N")},
    "words": CLEAN.replace(",1", ",TRUE").replace(",0", ",Incorrect"),
    "decimals": CLEAN.replace(",1", ",1.0").replace(",0", ',"0,0"'),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(save, name):
    answers = read_log(save(SAVED[name])).answers
    assert answers.select("learner_id", "question_id", "skills", "correct").rows() == ANSWERS


REFUSED = {
    "": "the file is empty",
    f"{HEADER}\n\n": "no answers",
    "who,question_id,correct\na,q,1": "no column is named learner_id. Line 1 has 'who'",
    "user_id,student_id,item,correct\na,b,q,1": "'user_id', 'student_id' may each be learner_id",
    f"{HEADER}\nNULL,q,1": "line 2, column learner_id: the cell is empty",
    "user,item,is_correct\na,q,2": "line 2, column is_correct: '2'",
    "user,item,score\na,q,1\na,q,7": "line 3, column score: '7' is above 1",
    f"{HEADER},when\na,q,1,3/14/2024 9:30": "'when' may hold the time",
    f"{HEADER},logged\na,q,1,1710511500": "'logged' may hold the time",
    f"{HEADER},date,start\na,q,1,2024-03-15,9:30": "'start' may hold the time",
    f"{HEADER},timestamp\na,q,1,9999-12-31 23:59-12:00": "line 2, .* in the future",
    f"{HEADER},skills\na,q,1,['\\ud800']": "line 2, column skills",
    b"(\xb5/\xfd damaged": "cannot read it: .*Zstandard",
    "[]": "no records",
    f"{HEADER},graded_at\na,q,1,noon": "'graded_at' may hold the time",
    f'{HEADER},skills\na,q,1,"[[1]]"': "is not a list of at most",
    f'{HEADER}\na,q,1\na,"{("x" * 999 + chr(10)) * 1002}",1': "line 3: a cell is over 1,000,000",
    f"{HEADER}\nZoë,q,1\n".encode() + "René,q,1".encode("cp1252"): "line 3, .* --encoding",
    (HEADER + "\nZoë,q,1" * 300).encode() + b"\nRen\xe9,q,1": "line 302, .* --encoding",
    f"{HEADER},Correct\na,q,1,0": "line 1: .* may each be correct",
    f'title\n{HEADER}\n"a\nb",q,1\n\na,q,0.5': "line 6, column correct: '0.5' is not 1, 0",
    f"{HEADER}\na,q,NaN": "line 2, column correct",
    f"{HEADER}\na,q": "line 2, column correct: the cell is empty",
    f"{HEADER}\n,q,1": "line 2, column learner_id: the cell is empty",
    f"{HEADER}\na,q,1,0": "line 2: '0' lies beyond the header's 3 columns",
    f'{HEADER}\na,q,1\na,"q,1\na,q,1': "line 3: a quote",
    f"{HEADER}\na,{'q' * 513},1": "line 2, column question_id: .* longer than 512",
    f"{HEADER}\na\0,q,1": "line 2, column learner_id: .* NUL",
    f"{HEADER}\n1.23457E+11,q,1": "a spreadsheet has rounded",
    f"{HEADER},fold\na,q,1,1.5": "line 2, column fold",
    f"{HEADER},skills\na,q,1,{'|'.join(map(str, range(33)))}": "at most 32 skills",
    f"{HEADER},skills\na,q,1,a|{'s' * 513}": "each of at most 512",
    f"{HEADER},metadata\na,q,1,[1]": "line 2, column metadata: .* not a JSON object",
    f'{HEADER},metadata\na,q,1,{{"a":"{"x" * 2048}"}}': "larger than 2048 bytes",
    f"{HEADER},event_id\na,q,1,e\nb,q,0,e\na,q,0,e": "line 4, .* line 2, where the column correct",
    f"{HEADER}\n{'a' * 1_000_000}": "line 2 has 1,000,000 characters",
    "\n".join([HEADER, "Иванов,q,1"]).encode("cp1251"): "line 2, column learner_id: .* --encoding",
    gzip.compress(CLEAN.encode())[:-12]: "cannot read it",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_a_bad_file_is_refused_with_its_cause(save, content, message):
    with pytest.raises(FileError, match=f"log.csv: .*{message}"):
        read_log(save(content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: .*No such file"):
        read_log(tmp_path / "gone.csv")


def test_a_file_with_too_many_lines_is_refused(save, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    with pytest.raises(FileError, match="more than 3 lines"):
        read_log(save(CLEAN))


def test_a_repeated_event_counts_once_but_an_identical_row_is_a_retry(save):
    path = save(f"{HEADER},event_id,mood\na,q,1,e\na,q,1,e\nb,q,1,e\n\na,q,1,\na,q,1,\n")
    reading = read_file(path, NOW)
    assert reading.rows["line"].to_list() == [2, 4, 6, 7]
    assert (reading.report.repeats, reading.report.skipped) == (1, {"empty": 1})
    assert reading.report.notes == ["Columns left out: 'mood'."]
    assert len(read_log(path).answers) == 4


def test_ids_lose_a_decimal_point_only_if_all_are_whole(read):
    rows = read(f"{HEADER},event_id\n7.0,1.0,1,\n8.0,1.1,1,5.0").rows
    ids = rows.select("learner_id", "question_id", "event_id").rows()
    assert ids == [("7", "1.0", None), ("8", "1.1", "5")]


def test_a_mark_for_nothing_is_no_event_id(read):
    rows = read(f"{HEADER},event_id,fold,timestamp" + "\na,q,1,NULL,NA,\\N" * 2).rows
    assert rows.select("event_id", "fold", "timestamp").rows() == [(None, None, None)] * 2


def test_a_long_cell_or_a_stray_byte_in_another_column_does_no_harm(read):
    rows = f'{HEADER},essay\na,q,1,"{"x" * 200_000}\n"' + "\nZoë,q,1," * 300
    assert len(read(rows.encode() + b"\nb,q,0,\xe9").rows) == 302


@pytest.mark.parametrize(
    ("names", "first", "second", "options"),
    [
        ("answered_at", "2024-03-15 10:00", "2024-03-15 09:00", {}),
        ("Date,Time", "2024-03-15,10:00", "2024-03-15,09:00", {}),
        ("when", "2024-03-15 10:00", "2024-03-15 09:00", {"columns": {"timestamp": "When"}}),
        ("nth", "10", "9", {"columns": {"order": "nth"}}),
    ],
)
def test_newest_first_rows_count_oldest_first(read, names, first, second, options):
    reading = read(f"{HEADER},{names}\na,new,1,{first}\na,old,1,{second}", **options)
    assert reading.log().answers["question_id"].to_list() == ["old", "new"]


def test_columns_can_be_named_joined_and_left_out(read):
    columns = {"learner_id": "Élève", "question_id": "quiz+nr", "correct": "ok", "timestamp": ""}
    reading = read("Term 1\nÉlève;quiz;nr;ok;time\n007;A;1;yes;12", columns=columns)
    assert reading.rows.select(*HEADER.split(","), "timestamp").rows() == [
        ("007", "A / 1", True, None)
    ]
    with pytest.raises(FileError, match="no columns are named 'pupil'"):
        read(CLEAN, columns={"learner_id": "pupil"})
    with pytest.raises(FileError, match="'learner' is not one of learner_id"):
        read(CLEAN, columns={"learner": "learner_id"})


@pytest.mark.parametrize(
    ("names", "scores", "options", "right"),
    [
        ("score", ["1", "0,5", "0", "-1", "100%"], {}, [1, 0, 0, 0, 1]),
        ("correct", ["1", "0.5", "0.49", "true"], {"pass_mark": 0.5}, [1, 1, 0, 1]),
        ("points", ["10", "7", "6", "70%"], {"max_score": 10, "pass_mark": 0.7}, [1, 1, 0, 1]),
        ("score;max_score", ["2;2", "2;3", "4;3"], {}, [1, 0, 1]),
        ("score;correct", ["0.5;0", "0.4;1"], {"pass_mark": 0.5}, [1, 0]),
        ("score;correct", ["9;0", "0;1"], {}, [0, 1]),
        ("score;correct", ["1;0", "0;1"], {"columns": {"score": "score"}}, [1, 0]),
    ],
)
def test_a_score_is_right_from_the_pass_mark(read, names, scores, options, right):
    text = "\n".join([f"user;item;{names}", *(f"a;q;{score}" for score in scores)])
    assert read(text, **options).rows["correct"].to_list() == right


def test_a_table_with_a_row_for_each_skill_of_an_event_has_one_answer(read):
    reading = read("user,item,correct,kc,event_id\na,q,0,x,1\na,q,0,y,1\na,q,0,x,2\na,q,0,y,1")
    assert reading.answers()["skills"].to_list() == [["x", "y"], ["x"]]
    assert (reading.report.merged, reading.report.repeats) == (1, 1)


def test_bad_rows_are_skipped_only_on_request(read):
    rows = ["a,q,1,2024-03-15", "a,q,x,", ",q,1,", "a,q,1,soon", "a,q,1,2999-01-01", "b,q,0,"]
    reading = read("\n".join([f"{HEADER},timestamp", *rows]), skip_bad_rows=True)
    assert (reading.rows["line"].to_list(), reading.report.skipped) == ([2, 7], {"bad": 4})
    assert "Skipped line 3, column correct" in reading.report.notes[0]


def test_lines_are_counted_on_when_the_slower_reader_takes_over(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 10)
    text = f"{HEADER}\r\n" + "a,q,1\r\n" * 3 + '\r\n"b",q,1\r\n"c\r\nd",q,1\r\n5" nail,q,0'
    rows = read(text).rows.select("line", "learner_id").rows()
    assert rows == [(2, "a"), (3, "a"), (4, "a"), (6, "b"), (7, "c\r\nd"), (9, '5" nail')]


def test_an_apostrophe_that_keeps_a_spreadsheet_from_running_a_cell_is_dropped(read):
    ids = ["=1+1", "@ada", "-x", "+5", "\tq", "'tis"]
    cells = pl.DataFrame({"learner_id": ids, "question_id": "q", "correct": 1})
    text = cells.with_columns(table.typed(pl.col("learner_id"))).write_csv() + "'NA,q,1\n''=1,q,1"
    assert read(text).rows["learner_id"].to_list() == [*ids, "NA", "'=1"]


ids = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1).filter(
    lambda text: text == text.strip() and not re.match(table.NEEDS_APOSTROPHE, text)
)


@settings(max_examples=40)
@given(
    rows=st.lists(st.tuples(ids, ids, st.booleans()), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_id_survives_a_file(tmp_path_factory, rows, separator, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([HEADER.split(","), *rows])
    path = tmp_path_factory.mktemp("ids") / "log.csv"
    path.write_bytes(text.getvalue().encode(encoding))
    assert read_file(path, NOW).rows.select(HEADER.split(",")).rows() == rows
