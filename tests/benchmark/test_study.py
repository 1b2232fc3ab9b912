import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ingest.log import Log
from models.errors import UserError
from training.data.shaping import in_windows
from training.evaluation.study import Study

LOG = """learner_id,question_id,skills,correct,fold
a,q1,add,0,1
a,q1,count,0,1
b,q1,,1,2
c,q2,,1,3
a,q3,count|add,1,1
"""


def read(tmp_path, text=LOG, bank=None, **options):
    (tmp_path / "log.csv").write_text(text)
    if bank:
        options["questions"] = tmp_path / "bank.csv"
        options["questions"].write_text(bank)
    return Study(tmp_path / "log.csv", **options).read()


def test_each_rows_own_skill_becomes_its_question(tmp_path):
    log = read(tmp_path, skills_as_questions=True)
    assert log.answers.select("learner_id", "question_id", "skills").rows() == [
        ("a", "add", ["add"]),
        ("a", "count", ["count"]),
        ("a", "add|count", ["add", "count"]),
        ("b", "add", ["add"]),
        ("c", "(no skill)", []),
    ]


def test_skills_as_questions_needs_skills(tmp_path):
    with pytest.raises(UserError, match="no skills"):
        read(tmp_path, "learner_id,question_id,correct\na,q,1\n", skills_as_questions=True)


def test_the_first_attempt_is_the_earliest_in_time(tmp_path):
    text = "learner_id,question_id,correct,fold,timestamp\n" + "".join(
        f"{learner},q,{correct},{fold},2024-01-0{day}T10:00:00Z\n"
        for learner, correct, fold, day in ("a112", "a011", "b123", "c134", "c035")
    )
    log = read(tmp_path, text, first_attempts=True)
    assert log.answers["correct"].to_list() == [False, True, True]


def test_a_bank_replaces_tags_and_text_where_it_has_any(tmp_path):
    bank = "question_id,skills,text\nq2,new,\nq9,unused,\nq3,other,Three\nq1,,One\n"
    log = read(tmp_path, bank=bank)
    assert log.questions.select("question_id", "skills", "text").rows() == [
        ("q1", ["add"], "One"),
        ("q2", ["new"], None),
        ("q3", ["other"], "Three"),
    ]
    assert log.answers["skills"].to_list() == [["add"], ["add"], ["other"], ["add"], ["new"]]


def test_a_bank_of_other_questions_is_refused(tmp_path):
    with pytest.raises(UserError, match="No question_id of the question bank is in the log"):
        read(tmp_path, bank="question_id,skills\nQ1,add\n")


@given(st.lists(st.integers(1, 12), min_size=1, max_size=6), st.integers(2, 6))
def test_windows_are_consecutive_pieces_of_one_history(lengths, size):
    learners = [str(learner) for learner, length in enumerate(lengths) for _ in range(length)]
    rows = {"learner_id": learners, "question_id": range(len(learners)), "correct": True}
    log = Log.from_rows(pl.DataFrame(rows))
    pieces = [
        whole[at : at + size] for whole in log.histories() for at in range(0, len(whole), size)
    ]
    assert list(in_windows(log, size).histories()) == pieces
