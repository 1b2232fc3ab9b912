"""Tables that can be read in two ways."""

import pytest

from ingest.problems import FileError


def answers(reading):
    return reading.log().answers.select("question_id", "skills").rows()


def asked(reading):
    return [question for question, _ in answers(reading)]


def test_rows_that_differ_only_in_skill_are_one_answer_and_a_repeated_skill_a_retry(read):
    rows = ["a,q,0,x,1", "a,q,0,x,1", "a,q,0,y,1", "a,q,0,y,1", "a,q,1,y,1", "a,q,0,y,2"]
    body = "".join(f"\n{row[:-1]}171000000{row[-1]}" for row in rows)
    reading = read("user,item,correct,skill,timestamp" + body)
    assert reading.answers()["skills"].to_list() == [["x", "y"], ["x", "y"], ["y"], ["y"]]
    assert reading.report.merged == 2
    assert len(read("learner_id,question_id,correct,skills,timestamp" + body).rows) == 6


def test_such_rows_without_a_time_are_asked_about(read):
    text = "user,item,correct,skill\na,q,1,x\na,q,1,y\na,q,1,"
    with pytest.raises(FileError, match=r"lines 2 and 3 .* --skill-rows"):
        read(text)
    assert answers(read(text, skill_rows="merge")) == [("q", ["x", "y"])] * 2
    assert len(read(text, skill_rows="separate").rows) == 3


@pytest.mark.parametrize("time", ["", " 09:30"])
def test_newest_first_rows_that_share_a_coarse_time_are_asked_about(read, time):
    rows = [f"a,q{n},1,2024-03-{day}{time}" for n, day in ((1, 14), (2, 14), (3, 15))]
    oldest, newest = ("\n".join(["user,item,correct,date", *each]) for each in (rows, rows[::-1]))
    with pytest.raises(FileError, match="--row-order"):
        read(newest)
    with pytest.raises(FileError, match="--row-order"):
        read(newest.replace("a,q3", "b,q3"))
    assert asked(read(newest, row_order="newest-first")) == asked(read(oldest))
    assert asked(read(newest, row_order="oldest-first")) == ["q2", "q1", "q3"]


def test_a_column_of_positions_that_the_rows_do_not_follow_is_asked_about(read):
    text = "user,item,correct,position\nb,q,1,5\na,new,1,10\na,old,1,9"
    with pytest.raises(FileError, match=r"line 4: .* --column 'order=position'"):
        read(text)
    assert asked(read(text, columns={"order": "position"})) == ["q", "old", "new"]
    assert asked(read(text, row_order="oldest-first")) == ["q", "new", "old"]
    assert asked(read(text.replace("10", "1"))) == ["q", "new", "old"]


def test_a_question_number_in_two_quizzes_is_asked_about(read):
    text = "student,quiz,question,correct\na,Sums,1,1\na,Area,1,0"
    for either in (text, "quiz,question,skill\nSums,Q1,x\nArea,Q1,y"):
        with pytest.raises(FileError, match=r"--column 'question_id=quiz\+question'"):
            read(either)
    joined = read(text, columns={"question_id": "quiz+question"})
    assert asked(joined) == ["Sums / 1", "Area / 1"]
    assert asked(read(text, columns={"question_id": "question"})) == ["1", "1"]
    assert asked(read(text.replace(",1,", ",4711,"))) == ["4711", "4711"]


@pytest.mark.parametrize("mark", ",;")
@pytest.mark.parametrize("head", ["user,correct,item,tags", "title,level,item,tags"])
def test_skills_joined_otherwise_are_asked_about_if_a_part_occurs_alone(read, head, mark):
    def skills(text, **options):
        return read(text, **options).questions["skills"][0].to_list()

    text = f'{head}\na,1,q1,"Add{mark} Sub"\na,1,q2,Add'
    with pytest.raises(FileError, match=f"--skill-separator '{mark}'"):
        read(text)
    assert skills(text, skill_separator=mark) == ["Add", "Sub"]
    whole = [f"Add{mark} Sub"]
    assert skills(text, skill_separator="|") == skills(text + "\na,1,q3,x|y") == whole
    assert skills(text + "ition") == whole


def test_four_lines_may_join_an_answers_skills(read):
    assert answers(read("1,77\n5,7\n1_13,a_b\n1,0\n")) == [("5", ["1", "13"]), ("7", ["a_b"])]


def test_a_log_and_its_bank_spell_an_id_alike(read):
    log = read("user,item,correct,question_text\na,12.0,1,Why?")
    assert log.questions.equals(read("item,text\n12.0,Why?").questions)
    assert log.questions.row(0)[:3] == ("12", [], "Why?")


def test_a_table_with_an_order_id_is_not_thereby_assistments(read):
    head, row = "order_id,user_id,problem_id,correct,skill,timestamp", "1,a,p,1,Add,2024-03-14"
    for more, name in (("", "table of answers"), (",original,hints", "ASSISTments 2009")):
        reading = read(f"{head}{more}\n{row}")
        assert (reading.report.format, answers(reading)) == (name, [("p", ["Add"])])
        assert reading.rows["timestamp"][0].day == 14
        assert "Columns left out" in reading.report.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Question,Topic,Score\nann,w1,T,1\nann,w2,T,0",
        "Name,Question,Topic,OK\nann,w1,T,1\nann,w2,T,0\nbob,w1,T,1",
        "question_id,question_text,correct\nw1,Is it?,true\nw2,Or not?,false",
    ],
)
def test_a_table_that_may_be_a_log_is_a_bank_only_if_told(read, text):
    with pytest.raises(FileError, match=r"--column learner_id=NAME.* --column correct="):
        read(text)
    assert read(text, columns={"correct": ""}).questions["question_id"].to_list() == ["w1", "w2"]


def test_a_bank_may_hold_its_key_in_a_column_named_correct(read):
    reading = read("question_id,question_text,skills,correct\nk1,1+1?,Add,A\nk2,2+2?,Add,F")
    assert reading.questions.row(0)[:3] == ("k1", ["Add"], "1+1?")
