"""Scores, durations and hints are read where a file has them, and never cost it an answer."""

import json
from datetime import timedelta
from io import BytesIO

import polars as pl
import pytest

from ingest.problems import FileError
from ingest.xapi import convert
from models.interface import EXTRAS

IDS = "learner_id,question_id"


def facts(reading):
    return reading.rows.select("correct", *EXTRAS).rows()


def table(names, *rows):
    return "\n".join([f"{IDS},{names}", *(f"a,q,{row}" for row in rows)])


def statement(**result):
    verb = {"id": "http://adlnet.gov/expapi/verbs/answered"}
    return {"actor": {"mbox": "a@x.org"}, "verb": verb, "object": {"id": "q"}, "result": result}


def test_a_plain_table_gives_its_extras_to_the_log(read):
    reading = read(table("correct,score,duration_seconds,hints", "1,0.8,12.5,2", "0,,,", ",1,0,0"))
    expected = [(True, 0.8, 12.5, 2), (False, None, None, None), (True, 1, 0, 0)]
    assert facts(reading) == expected
    [history] = reading.log().histories()
    assert [(answer.correct, *answer[4:7]) for answer in history] == expected
    assert reading.report.notes == []


@pytest.mark.parametrize(
    ("names", "rows", "options", "expected"),
    [
        ("score", ["1", "0.5", "-1"], {}, [(True, 1), (False, 0.5), (False, 0)]),
        ("points,max_score", ["3,4", "5,4"], {"pass_mark": 0.7}, [(True, 0.75), (True, 1)]),
        ("correct,score,max_score", ["1,3,4", "0,3,0"], {}, [(True, 0.75), (False, None)]),
        ("correct,score", ["0,5", "1,80%"], {"max_score": 10}, [(False, 0.5), (True, 0.8)]),
        ("correct,score", ["0,1", "1,7"], {}, [(False, None), (True, None)]),
        ("correct,grade", ["0,1"], {}, [(False, None)]),
    ],
)
def test_a_score_is_a_share_of_a_known_maximum(read, names, rows, options, expected):
    assert [row[:2] for row in facts(read(table(names, *rows), **options))] == expected


def test_points_of_an_unknown_maximum_decide_no_result(read):
    with pytest.raises(FileError, match=r"line 2 has only a score.*--max-score"):
        read(table("correct,score", ",1", "1,7"))


@pytest.mark.parametrize("cell", [b"soon", b"-inf", b"1e999", b"\xe9", b"\x00", b"0:45"])
def test_a_bad_extra_is_left_empty_with_a_note(read, cell):
    head = f"{IDS},correct,score,duration_seconds,hints\na,q,1,".encode()
    reading = read(head + b",".join([cell] * 3))
    assert facts(reading) == [(True, None, None, None)]
    assert len(reading.report.notes) == 3


def test_extras_turn_no_footer_repeat_or_second_column_into_an_error(read):
    text = table("correct,event_id,duration_seconds,hints,hint_count", "1,e,-5,1,1", "1,e,6,1,1")
    assert facts(read(text + "\n,,,,11,2,2")) == [(True, None, None, None)]


def test_an_extra_can_be_named_or_left_out(read):
    columns = {"duration_seconds": "spent", "hints": "", "score": ""}
    reading = read(table("correct,score,spent,hints", "1,0.5,4,2"), columns=columns)
    assert facts(reading) == [(True, None, 4, None)]


def test_parquet_gives_a_duration_and_survives_other_kinds_of_column(read):
    answer = {"learner_id": "a", "question_id": "q", "correct": True}
    extras = {"score": b"\xff", "duration_seconds": timedelta(seconds=1.5), "hints": ["one"]}
    pl.DataFrame([answer | extras]).write_parquet(file := BytesIO())
    assert facts(read(file.getvalue())) == [(True, None, 1.5, None)]


EXPORTS = {
    "order_id,user_id,problem_id,original,correct,ms_first_response,hint_count\n"
    "1,a,q,1,0,2500,3\n2,a,q,1,1,-7,0": [(False, 0, 2.5, 3), (True, 1, None, 0)],
    "studentId,action_num,problemId,startTime,timeTaken,correct,original,hintCount\n"
    "a,1,q,1096470301,49.0,0,1,1": [(False, 0, 49, 1)],
    "Anon Student Id,Problem Name,Step Name,Step Duration (sec),First Attempt,Hints\n"
    "a,p,s,.,correct,0\na,p,t,16,hint,2": [(True, None, None, 0), (False, None, 16, 2)],
    "Email address,Completed,Time taken,Q. 1 /2.00\na@x.org,1 March 2021 3:35 AM,5 mins,0.50": [
        (False, 0.25, None, None)
    ],
    "id,submitted,11: Why?,4,n correct,n incorrect,score\n"
    "a,2020-04-06 17:23:43 UTC,Because,3,0,1,3": [(False, 0.75, None, None)],
}


@pytest.mark.parametrize("text", EXPORTS, ids=["2009", "2017", "datashop", "moodle", "canvas"])
def test_an_export_gives_the_extras_that_it_has(read, text):
    assert facts(read(text)) == EXPORTS[text]


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"score": {"raw": 3, "min": 1, "max": 5}, "duration": "PT1M30.5S"}, (0.5, 90.5)),
        ({"score": {"scaled": -0.5}, "duration": "P1DT2H"}, (0, 93_600)),
        ({"score": {"raw": 7}, "duration": 12}, (None, None)),
        ({"score": {"scaled": "high"}, "duration": "Plenty"}, (None, None)),
        ({"score": {"raw": 10**400, "max": 1}, "duration": "-PT5S"}, (None, None)),
    ],
)
def test_a_statement_gives_its_score_and_duration_if_they_are_sound(result, expected):
    graded = convert(statement(success=True, **result))
    assert (graded.score, graded.duration_seconds) == expected


@pytest.mark.parametrize("options", [{}, {"pass_mark": 0.5, "max_score": 10}])
def test_in_a_file_of_statements_success_still_decides(read, options):
    statements = [statement(success=False, score={"scaled": 0.9}, duration="PT2S")]
    reading = read(json.dumps([*statements, statement(success=True)]), **options)
    assert facts(reading) == [(False, 0.9, 2, None), (True, None, None, None)]


def test_a_duration_of_over_ten_years_is_refused(read):
    log = "learner_id,question_id,correct,duration_seconds\na,q,1,9e6\nb,q,1,1e308\nc,q,1,\n"
    with pytest.raises(FileError, match=r"line 3, column duration_seconds: .* ten years"):
        read(log)
    assert read(log, skip_bad_rows=True).rows["duration_seconds"].to_list() == [9e6, None]
    assert len(read(log, columns={"duration_seconds": ""}).rows) == 3
