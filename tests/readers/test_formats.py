import pytest

from ingest.problems import FileError


def answers(reading):
    return reading.log().answers.select("learner_id", "question_id", "skills", "correct").rows()


ASSISTMENTS_2009 = """order_id,user_id,problem_id,original,correct,skill_id,skill_name,answer_id
100,7,p1,1,0,1,Área,5
99,7,p2,1,1,,,5
101,7,p1,1,0,1,Área,5
102,7,p3,0,1,1,Área,5
100,7,p1,1,0,2,,5
101,7,p1,1,0,2,,5
101,7,p1,1,0,2,,5
"""


def test_assistments_2009_has_one_answer_an_order_id(read):
    reading = read(ASSISTMENTS_2009.encode("latin-1"), encoding="latin-1")
    assert answers(reading) == [("7", "p2", [], True), *[("7", "p1", ["2", "Área"], False)] * 2]
    understood = reading.understood()
    assert [understood[name] for name in ("merged", "repeated", "skipped")] == [2, 1, 1]
    assert len(read(ASSISTMENTS_2009, scaffolding=True).rows) == 4


def test_the_corrected_2009_file_names_each_of_an_answers_skills(read):
    rows = ["1,7,p1,1,1_2,Area", "2,7,p2,1,1,Area", "3,7,p3,1,2,Sums"]
    text = "\n".join(["order_id,user_id,problem_id,correct,skill_id,skill_name", *rows])
    assert answers(read(text))[0] == ("7", "p1", ["Area", "Sums"], True)


def test_assistments_2012_is_in_order_of_time_and_has_partial_credit(read):
    reading = read(
        "problem_log_id,skill,problem_id,user_id,start_time,end_time,original,correct,actions,"
        "skill_id,problemlogid\n"
        '8,Area,p2,7,2012-09-28 15:11:27.5,,1,0.75,"--- \n- start",1,8\n'
        "9,,p1,7,2012-09-28 15:10:00,,1,1,,,9\n"
    )
    assert answers(reading) == [("7", "p1", [], True), ("7", "p2", ["Area"], False)]
    assert reading.rows["event_id"].to_list() == ["8", "9"]


def test_assistments_2017_keeps_each_retry(read):
    rows = ["8,3,area,p,1096470301,1,1", "8,1,area,p,1096470301,0,1", "8,2,area,p,1096470301,0,1"]
    header = "studentId,action_num,skill,problemId,startTime,correct,original"
    reading = read("\n".join([header, *rows, "8,4,noskill,r,1096470309,1,1"]))
    assert [row[2:] for row in answers(reading)] == [
        *[(["area"], False)] * 2,
        (["area"], True),
        ([], True),
    ]


STEPS = (
    "Sample;Anon Student Id;Problem Name;Step Name;Step Start Time;First Transaction Time;"
    "First Attempt;KC (Single-KC);KC (Default);KC (Fine)\n"
    'All;s;P;"1, a";;10/14/05 14:51;hint;All;x, y~~|z|;.\n'
    f"All;s;P;2;10/14/05 14:50;.;correct;All;.;{'long' * 200}\n"
    "All;s;P;3;;10/14/05 14:52;unknown;All;x;x\n"
).replace(";", "\t")


def test_a_step_is_a_question_and_a_hint_is_wrong(read):
    assert answers(read(STEPS)) == [
        ("s", "P / 2", [], True),
        ("s", "P / 1, a", ["x, y", "|z|"], False),
    ]


def test_another_skill_model_can_be_chosen_and_long_names_are_shortened(read):
    (skill,), none = (row[2] for row in answers(read(STEPS, skill_model="fine")))
    assert (len(skill), skill[:8], none) == (512, "longlong", [])
    with pytest.raises(FileError, match="It has 'Single-KC', 'Default', 'Fine'"):
        read(STEPS, skill_model="Coarse")


KDD = "Anon Student Id\tProblem Name\tStep Name\tCorrect First Attempt\tKC(Default)\n"


def test_the_kdd_cup_marks_with_numbers(read):
    assert answers(read(KDD + 's\tP\tx "to" y\t1\ta~~b')) == [
        ("s", 'P / x "to" y', ["a", "b"], True)
    ]


MOODLE = """Surname,Email address,State,Started,Completed,Grade,Q. 1 /1.00,Q. 2 /2.00,Q. 3 /0.00
Ng,ng@x.org,Finished,,2 March 2021  1:03 PM,3.00,1.00,2.00,0.00
Ng,ng@x.org,Finished,,1 March 2021  1:03 PM,1.00,-,1.00,0.00
Li,li@x.org,In progress,,-,-,1.00,-,-
Wu,wu@x.org,Finished,,1 March 2021  9:03 AM,0.00,0.00,Requires grading,0.00
Overall average,,,,,1.33,0.50,1.50,0.00
"""


@pytest.mark.parametrize("name", ["Sums 1.2-grades.csv", "Sums 1.2-grades (1).csv", "Sums 1.2.txt"])
def test_moodle_has_an_answer_for_each_mark_of_a_finished_attempt(read, name):
    assert answers(read(MOODLE, name)) == [
        ("ng@x.org", "Sums 1.2 / Q2", [], False),
        ("ng@x.org", "Sums 1.2 / Q1", [], True),
        ("ng@x.org", "Sums 1.2 / Q2", [], True),
        ("wu@x.org", "Sums 1.2 / Q1", [], False),
    ]


def test_moodle_in_another_language_may_have_its_columns_named(read):
    text = "E-Mail-Adresse;Beendet;F 1 /2,00\na@x.org;15.03.2021 13:03;1,00"
    columns = {"learner_id": "E-Mail-Adresse", "timestamp": "Beendet"}
    reading = read(text, columns=columns, quiz="Summen", pass_mark=0.5)
    assert answers(reading) == [("a@x.org", "Summen / Q1", [], True)]


CANVAS = """name,id,submitted,attempt,"11: Which
colour?",2,12: Write.,1,13: Add.,1,n correct,n incorrect,score
Ng,7,2020-04-06 17:23:43 UTC,1,Green,2,"Two
lines",0,,,2,0,2
Li,8,2020-04-06 17:25:00 UTC,1,Blue,1,Words,0,5,0,2,1,1
"""


def test_canvas_has_an_answer_for_each_question_shown_and_marked(read):
    reading = read(CANVAS)
    assert answers(reading) == [
        ("7", "11", [], True),
        ("8", "11", [], False),
        ("8", "13", [], False),
    ]
    assert reading.log().questions["text"].to_list() == ["Which\ncolour?", "Add."]


def test_a_canvas_essay_awaits_marking_whatever_others_got_for_theirs(read):
    rows = ["1,5,0", "1,0,0", "0,0,1", "0,0,2"]
    lines = (f"{n},,x,{r[0]},x,{r[2]},0,{r[4]}" for n, r in enumerate(rows))
    text = "\n".join(["id,submitted,11: Pick.,1,12: Write.,5,n correct,n incorrect", *lines])
    marked = read(text).rows.select("learner_id", "question_id").rows()
    assert [learner for learner, question in marked if question == "12"] == ["0", "3"]
    assert len(marked) == 6


def test_three_lines_a_learner(read):
    text = "3\n5,5,6,\n0,0,1,\n1\n1\n1\n"
    first = answers(read(text))
    assert [row[1::2] for row in first] == [("5", False), ("5", False), ("6", True), ("1", True)]
    assert len({row[0] for row in first}) == 2
    assert answers(read("Term 1\r\n" + text.replace("\n", "\r\n\r\n") + "1\n9\n0"))[:4] == first
    assert answers(read("1\n9\n0"))[0][0] != first[0][0]


def test_four_lines_merge_an_answers_skills_and_keep_a_retry(read):
    reading = read("0,70\n5,5,5,5,5,5,6,6\n1,2,1,2,1,2,3,3\n0,0,0,0,1,1,1,1\n")
    assert answers(reading) == [
        *[("70", "5", ["1", "2"], False)] * 2,
        ("70", "5", ["1", "2"], True),
        ("70", "6", ["3"], True),
    ]
    assert len(read("0,70\n6,6,6\n3,3,3\n0,1,1\n").rows) == 3


@pytest.mark.parametrize("head", ["{}", "0,{}", "{},2", "2"])
def test_a_length_on_the_first_of_four_lines_is_not_the_learner(read, head):
    text = "".join(f"{head.format(learner)}\n5,6\n1,1\n0,1\n" for learner in (70, 71))
    assert read(text).understood()["learners"] == 2


def test_a_step_that_looks_like_a_moodle_column_is_not_the_header(read):
    assert answers(read(KDD + "s\tproblem\tx 1/2\t1\t")) == [("s", "problem / x 1/2", [], True)]


def test_a_table_of_answers_may_have_a_column_that_looks_like_moodles(read):
    assert answers(read("user,item,correct,W1/2\na,q,1,x")) == [("a", "q", [], True)]
    reading = read("user,Frage,correct,W1/2\na,q,1,x", columns={"question_id": "Frage"})
    assert answers(reading) == [("a", "q", [], True)]


def test_moodle_questions_count_in_their_own_order(read):
    reading = read("Email,Completed,Q. 10 /1,Q. 2 /1\na,2024-03-15,1,0", quiz="A")
    assert [row[1] for row in answers(reading)] == ["A / Q2", "A / Q10"]


REFUSED = {
    "no outcomes": KDD + "s\tP\tx\t\ta",
    "Use its student-step export": "Transaction Id\t" + KDD + "1\ts\tP\tx\t1\ta",
    "samples 'All', 'Some' may share": STEPS + "Some\ts\tP\t3\t\t\tcorrect",
    "line 4: a learner needs 3 lines": "1\n5\n1\n2\n5,6\n1\n",
    "line 6, column correct: '7'": "1\n5\n1\n1\n5\n7\n",
    "line 9, column order_id: '99' is also": ASSISTMENTS_2009 + "99,7,p2,1,0,,,5",
}


@pytest.mark.parametrize("message", REFUSED)
def test_an_export_that_cannot_be_used_is_refused_with_its_cause(read, message):
    with pytest.raises(FileError, match=message):
        read(REFUSED[message])
