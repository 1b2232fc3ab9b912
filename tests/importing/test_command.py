import json
import re

import pytest
from typer.testing import CliRunner

from app.cli.main import cli
from app.storage.catalogue import questions
from models.errors import UserError

MOODLE = "Email address,Completed,Q. 1 /1.00,Q. 2 /1.00\na@x.org,1 March 2021  1:03 PM,1.00,1.00\n"


@pytest.fixture
def run(tmp_path):
    def run(text, *options, name="log.csv", command=("import",)):
        (tmp_path / name).write_text(text)
        arguments = [*command, str(tmp_path / name), *options]
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)

    return run


def counts(result):
    summary = json.loads(result.stdout)
    return summary["imported"], summary["duplicates"]


def test_the_import_says_what_it_understood_and_stores_no_bad_file(run):
    text = "pupil,question_id,ok,colour\na,q1,1,3\n\nb,q1,0\n"
    options = ("--column", "correct=ok", "--json")
    with pytest.raises(UserError, match="line 5, column ok"):
        run(text + "c,q1,maybe", *options)
    assert counts(run(text, *options, "--dry-run")) == (2, 0)
    report = json.loads(run(text, *options).stdout)
    assert report.pop("import_id")
    assert report == {
        "imported": 2,
        "duplicates": 0,
        "regraded": 0,
        "retimed": 0,
        "names": 0,
        "names_left_out": 0,
        "erased": 0,
        "withdrawn": 0,
        "format": "table of answers",
        "columns": {"learner_id": "pupil", "question_id": "question_id", "correct": "ok"},
        "answers": 2,
        "right": 1,
        "learners": 2,
        "questions": 1,
        "skills": 0,
        "merged": 0,
        "repeated": 0,
        "skipped": 1,
        "skipped_why": {"empty": 1},
        "notes": ["Columns left out: 'colour'."],
        "dry_run": False,
    }
    again = run("learner_id,question_id,correct\na,q1,1", "--overlap", "new")
    assert "Imported 1 Duplicates 0" in " ".join(again.stdout.split())


def test_a_bank_replaces_what_it_states_and_a_log_only_fills_gaps(run, database):
    def catalogue():
        return sorted(question[1:5] for question in database.read(questions.page))

    log = "user,item,correct,skills,question_text\na,q1,1,old,Old?\na,q2,1,old,Old?\n"
    bank = "question_id,skills,text,retired\nq1,x|y,,yes\nq2,,New?,\nq3,,,\n"
    run(bank, "--dry-run")
    assert catalogue() == []
    run(log)
    assert "question bank" in run(bank).stdout
    run(log)
    assert catalogue() == [
        ("q1", ("x", "y"), "Old?", True),
        ("q2", ("old",), "New?", False),
        ("q3", (), None, False),
    ]


def test_a_renamed_moodle_report_is_not_stored_twice(run):
    assert counts(run(MOODLE, "--json", name="Sums-grades.csv")) == (2, 0)
    assert counts(run(MOODLE.replace("1:03", "2:03"), "--json", name="Area-grades.csv")) == (2, 0)
    with pytest.raises(UserError, match="as the quiz 'Sums'"):
        run(MOODLE, name="copy.csv")
    assert counts(run(MOODLE, "--json", "--quiz", "Sums", name="copy.csv")) == (0, 2)


def test_another_quiz_with_the_same_file_name_is_asked_about(run):
    other = MOODLE.replace("1 March", "9 March")
    run(MOODLE, name="grades.csv")
    with pytest.raises(UserError, match="called 'grades' is stored already"):
        run(other, name="grades.csv")
    assert counts(run(other, "--json", "--quiz", "Areas", name="grades.csv")) == (2, 0)
    later = MOODLE + "b@x.org,2 March 2021  1:03 PM,1.00,0.00\n"
    assert counts(run(later, "--json", name="grades.csv")) == (2, 2)


@pytest.mark.parametrize("overlap", [(), ("--overlap=same",), ("--overlap=new",)])
def test_two_quizzes_of_one_name_length_class_and_day_are_asked_about(run, overlap):
    first = MOODLE.replace("1 March 2021  1:03 PM", "2021-03-01")
    other = first.replace("1.00,1.00", "1.00,0.00")
    run(first)
    with pytest.raises(UserError, match="called 'log' is stored already"):
        run(other, *overlap)
    assert counts(run(other, "--json", "--quiz", "Areas", *overlap)) == (2, 0)


def test_a_matrix_with_the_numbered_columns_of_an_earlier_one_is_asked_about(run):
    header = "student,Q1,Q2,Q3\n"
    run(header + "ada,1,0,1")
    for row in ("ada,1,0,0", "bo,1,0,1"):
        with pytest.raises(UserError, match=r"'Q1' have answers already.* --quiz.* --overlap new"):
            run(header + row)
    assert counts(run(header + "ada,1,0,0", "--json", "--quiz=Areas")) == (3, 0)
    assert counts(run(header + "bo,1,0,1", "--json", "--overlap=new")) == (3, 0)


def test_a_longer_download_of_a_quiz_without_times_is_that_quiz(run):
    first = "student,Q1,Q2,Q3\nada,1,0,1\n"
    run(first)
    assert counts(run(first + "bo,1,1,0\n", "--json")) == (3, 3)


EXPORTS = {
    "Email,Total Score,Max Points,Status,1 (1.0 pts)\na@x.org,1,1,Graded,1": "1 (1.0 pts)",
    "StudentID,Stu1,PriKey1,Points1,Mark1\n7,A,A,1,C": "Points1",
    "Username,Question ID 1,Question 1,Possible Points 1,Auto Score 1\na,,Why?,1,1": "Auto Score 1",
}


@pytest.mark.parametrize(("text", "column"), EXPORTS.items())
@pytest.mark.parametrize("quiz", ["", "Sums"])
def test_questions_named_after_columns_are_voided_first(run, text, column, quiz):
    former, options = (f"{quiz} / {column}", ["--quiz", quiz]) if quiz else (column, [])
    run(f"learner_id,question_id,correct\na,{former},1")
    with pytest.raises(UserError, match=re.escape(f"columns: '{former}'.")):
        run(text, "--overlap", "new", *options)
    run(f"question_id,void\n{former},1")
    assert counts(run(text, "--json", *options)) == (1, 0)


def form(*titles):
    names = ",".join(f"{title},{title} [Score],{title} [Feedback]" for title in titles)
    return f"Timestamp,Username,{names}\n2024-05-03T09:00:00Z,a@x.org" + ",x,1 / 1," * len(titles)


def test_a_question_may_be_added_to_a_form_but_not_move(run):
    run(form("A", "C"))
    with pytest.raises(UserError, match="'C' is stored as 'log / Q2', but is 'log / Q3'"):
        run(form("A", "B", "C"), "--overlap", "same")
    assert counts(run(form("A", "C", "C"), "--json")) == (1, 2)
    assert counts(run(form("A", "B", "C"), "--json", "--quiz", "Again")) == (3, 0)


def test_answers_that_share_a_line_can_be_extended(run):
    first = "0,70\n5,6\n1,1\n1,0\n"
    assert counts(run(first, "--json")) == (2, 0)
    assert counts(run("0,70\n5,6,5\n1,1,1\n1,0,1\n", "--json")) == (1, 2)


@pytest.mark.parametrize("option", ["--timezone=Mars", "--pass-mark=50", "--column=user"])
def test_a_slip_in_an_option_is_named(run, option):
    with pytest.raises(UserError, match=option.split("=")[0]):
        run("", option)


@pytest.mark.parametrize("name", ["train", "evaluate", "benchmark"])
def test_every_command_takes_the_options_and_says_what_it_understood(
    run, name, bundle_of, tmp_path
):
    rows = (f"l{n % 20},q{n % 3},{n % 7 % 2},2024-03-15 10:{n % 60:02},x" for n in range(200))
    out = ("--out", tmp_path / "out")
    command = {
        "train": ("train", *out, "--set", "epochs=1"),
        "evaluate": ("evaluate", "--all-learners", bundle_of("qdkt")),
        "benchmark": ("benchmark", *out, "--model", "starter", "--fold", "1"),
    }[name]
    text = "\n".join(["who,item,correct,answered_at,device", *rows])
    result = run(text, "--column", "learner_id=who", "--timezone", "Asia/Tokyo", command=command)
    assert result.exit_code == 0
    for told in ("learner_id=who", "timestamp=answered_at", "left out: 'device'", "Asia/Tokyo"):
        assert told in result.stderr


def test_a_dry_run_shows_the_first_answers_as_they_were_read(run):
    rows = "".join(f"l{n},q1,0.5,13.03.2021 14:0{n}\n" for n in range(9))
    log, options = f"user,item,score,timestamp\n{rows}", ("--dry-run", "--timezone=Europe/Paris")
    first = json.loads(run(log, *options, "--json").stdout)["first_answers"]
    assert [each["learner_id"] for each in first] == ["l0", "l1", "l2", "l3", "l4"]
    assert "l1 q1 wrong (50%) 2021-03-13T13:01:00Z" in " ".join(run(log, *options).stdout.split())
