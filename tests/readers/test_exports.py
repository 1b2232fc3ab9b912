"""Each platform's report, in the shapes that its source or its documentation gives."""

from datetime import UTC, datetime

import pytest

from ingest.problems import FileError


def marks(reading):
    return reading.rows.select("learner_id", "question_id", "score").rows()


def notes(reading):
    return " ".join(reading.report.notes)


def moodle(names, *rows):
    lead = "Last name,First name,Email address,Status,Started,Completed,Duration,"
    attempts = (f"L,F,{n}@x.org,Finished,,3 May 2024 9:00 AM,1 min,{r}" for n, r in enumerate(rows))
    return "\n".join([lead + names, *attempts])


@pytest.mark.parametrize("prefix", ["Q. ", "Pyt. ", "Q:", "Fråga ", "問題"])
@pytest.mark.parametrize(
    "labels", [["1", "2a", "3.1"], ["A", "B", "intro"], ["ii", "i", "7"], ["1", "1", "2"]]
)
def test_a_moodle_questions_number_is_free_text(read, prefix, labels):
    if prefix == "問題" and not labels[0].isdigit():
        prefix += " "
    names = ",".join(f"{prefix}{label} /1.00" for label in labels)
    reading = read(moodle(f"Grade/3.00,LO1/2.00,Reading/1.00,{names}", "2,2,0,1,0,1"), quiz="T")
    expected = ["1", "1 (2)", "2"] if labels[0] == labels[1] else labels
    assert [row[1:] for row in marks(reading)] == [
        (f"T / Q{label}", mark) for label, mark in zip(expected, (1, 0, 1), strict=True)
    ]
    assert "'LO1/2.00', 'Reading/1.00'" in notes(reading)


@pytest.mark.parametrize("items", [("", ""), (",LO1/1.00,LO2/1.00", ",1,0")])
def test_moodle_without_marks_for_each_question_is_refused(read, items):
    with pytest.raises(FileError, match="with marks for each question"):
        read(moodle("Grade/2.00" + items[0], "1.00" + items[1]))


@pytest.mark.parametrize(
    ("names", "row"),
    [
        ("Grade/10.00,Q. 1 /3.33,Q. 2 /3.33,Q. 3 /3.33", "10.00,3.33,3.33,3.33"),
        ("Grade/10,Q. 1 /3.33,Q. 2 /3.33,Q. 3 /3.33", "7,3.33,3.33,0.00"),
        ("Grade/3,Q. 1 /1,Q. 2 /1,Q. 3 /1", "2,1,1,1"),
        ("Grade/3.00,Q. 1 /1.00,Q. 2 /1.00,Q. 3 /1.00", "Not yet graded,1.00,-,Requires grading"),
        ("Grade/3.00,Q. 1 /1.00,Q. 2 /1.00,Q. 3 /1.00", "0.67,1.00,-,-0.33"),
    ],
)
def test_moodles_total_may_be_rounded_or_awaited(read, names, row):
    assert read(moodle(names, row)).rows["correct"][0]


def test_a_moodle_file_that_lacks_a_question_is_refused(read):
    with pytest.raises(FileError, match=r"line 3: .* add up to 1, but 'Note/3,00' is '2.00'"):
        read(moodle('"Note/3,00",Q. 1 /1.00,Q. 2 /1.00', "0.00,0.00,0.00", "2.00,1.00,0.00"))


CANVAS = "name,id,sis_id,section,section_id,submitted,attempt,5: A?,1.0,6: B?,1.0,7: Write,3.0,"


def canvas(*rows, header=CANVAS + "n correct,n incorrect,score"):
    lines = (
        f"N,{n},170000000{n},S,9,2024-05-03 09:00:00 UTC,1,x,{a},x,{b},x,{essay},{rest}"
        for n, (a, b, essay, rest) in enumerate(row.split(",", 3) for row in rows)
    )
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    "header",
    [
        CANVAS + "n correct,n incorrect,score",
        "Name,Kennung,SIS,Abschnitt,Nr,eingereicht,Versuch,5: A?,1,6: B?,1,7: W,3,r,f,Punkte",
    ],
)
def test_a_canvas_essay_with_0_is_wrong_once_most_have_points(read, header):
    reading = read(canvas("0,0,0,1,2,0", "1,0,3,2,1,4", "1,0,1.5,2,1,2.5", header=header))
    assert marks(reading)[:3] == [("0", "5", 0), ("0", "6", 0), ("0", "7", 0)]
    assert (len(reading.rows), reading.rows["timestamp"][0].month) == (9, 5)
    assert "count as wrong (1)" in notes(reading)


def test_an_unmarked_essay_takes_no_hard_question_with_it(read):
    reading = read(canvas("0,0,0,1,2,0", "1,0,0,2,1,1", "0,0,0,1,2,0"))
    assert reading.rows["question_id"].to_list() == ["5", "6"] * 3


def test_canvas_may_have_fudge_points_but_not_lack_a_question(read):
    assert len(read(canvas("1,0,3,2,1,6", "1,1,3,3,0,7")).rows) == 6
    with pytest.raises(FileError, match="add up to 4, but 'score' is '6'"):
        read(canvas("1,0,3,3,1,6", "1,1,3,4,0,7"))


def test_an_anonymous_canvas_survey_has_no_learners(read):
    with pytest.raises(FileError, match="no column is named learner_id"):
        read("section,section_id,submitted,5: A?,1,r,w,s\nS,9,2024-05-03 09:00:00 UTC,x,1,1,0,1")


BLACKBOARD = ("Question ID", "Question", "Answer", "Possible Points", "Auto Score", "Manual Score")
TESTS = {
    "ann": ["Why?,x,2,2,", "How?,x,5,0,5", "Say.,x,4,,Needs Grading"],
    "bob": ["Why?,<Unanswered>,2,0,", "How?,x,5,5,2.5", "Say.,x,4,,4"],
}


def blackboard(tests):
    names = (f"{name} {n}" for n in (1, 2, 3) for name in BLACKBOARD)
    rows = (
        ",".join([who, *(f"Question ID {n},{cells}" for n, cells in enumerate(own, 1))])
        for who, own in tests.items()
    )
    return "\n".join([",".join(["Username", *names]), *rows])


def test_blackboard_by_user_and_by_question_agree(read):
    rows = (f"{w},Question ID {n},{c}" for w, own in TESTS.items() for n, c in enumerate(own, 1))
    by_question = "\n".join([",".join(["Username", *BLACKBOARD]), *rows])
    expected = [("ann", 1, 1), ("ann", 2, 1), ("bob", 1, 0), ("bob", 2, 0.5), ("bob", 3, 1)]
    for text in (blackboard(TESTS), by_question):
        reading = read(text.replace(",", "\t").encode("utf-16"), "T.xls")
        assert marks(reading) == [(who, f"T / Q{n}", mark) for who, n, mark in expected]
        assert reading.questions["text"].to_list() == ["Why?", "How?", "Say."]


def test_blackboards_questions_in_random_order_go_by_their_text(read):
    reading = read(blackboard(TESTS | {"bob": TESTS["bob"][::-1]}))
    texts = dict(reading.questions.select("question_id", "text").rows())
    assert [texts[row[1]] for row in marks(reading)] == ["Why?", "How?", "Say.", "How?", "Why?"]


GRADESCOPE = """Name,SID,Email,Total Score,Max Points,Status,Submission Time,View Count,\
1: Pledge (0.0 pts),2.1: Ratio 1:2 (a) (0.25 pts),3 (10.0 pts)
A,,a@x.org,10.25,10.25,Graded,2024-05-03 09:00:00 -0400,1,0.0,0.25,10.0
B,,b@x.org,,10.25,Ungraded,2024-05-03 09:00:00 -0400,1,0.0,0.0,
C,,c@x.org,,10.25,Missing,,0,0.0,0.0,0.0
Average,,,5,,,,,0.0,0.125,10.0
"""


@pytest.mark.parametrize("options", [{}, {"max_score": 10}])
def test_gradescope_has_each_maximum_in_its_header(read, options):
    reading = read(GRADESCOPE, "HW.csv", **options)
    assert marks(reading) == [
        ("a@x.org", "HW / Q2.1", 1),
        ("a@x.org", "HW / Q3", 1),
        ("b@x.org", "HW / Q2.1", 0),
    ]
    assert reading.rows["timestamp"][0] == datetime(2024, 5, 3, 13, tzinfo=UTC)


ZIPGRADE = """QuizName,StudentID,Earned Points,Possible Points,Key Version,\
Stu1,PriKey1,Points1,Mark1,Stu2,PriKey2,Points2,Mark2
Maps,11,4,4,A,B,B,3,C,2,2,1,C
Maps,12,1.5,4,A,C,B,1.5,P,1,2,0,X
Maps,13,1,4,B,A,D,0,X,4,4,1,C
"""


def test_zipgrades_versions_have_questions_of_their_own(read):
    assert [row[1:] for row in marks(read(ZIPGRADE))] == [
        *[("Maps / Q1", 1), ("Maps / Q2", 1), ("Maps / Q1", 0.5), ("Maps / Q2", 0)],
        *[("Maps / Q1, version B", 0), ("Maps / Q2, version B", 1)],
    ]
    numbered = ZIPGRADE.replace(",4,A,", ",4,1.0,").replace(",4,B,", ",4,2.0,")
    assert marks(read(numbered))[3::2] == [
        ("12", "Maps / Q2", 0),
        ("13", "Maps / Q2, version 2", 1),
    ]
    assert len(read(ZIPGRADE, columns={"version": ""}).questions) == 2
    with pytest.raises(FileError, match=r"line 4, column StudentID: .* names no learner"):
        read(ZIPGRADE.replace(",13,", ",0,"))


def test_zipgrades_other_layout_has_maxima_and_times(read):
    reading = read(
        "Quiz Name,Student ID,Paper Timestamp,Earned Points,#1 Student Response,#1 Primary Answer,"
        "#1 Grade Mark,#1 Points Earned,#1 Points Possible\nMaps,11,2024-05-03 09:00,1,A,AB,P,1,4"
    )
    assert (marks(reading), reading.rows["timestamp"][0].day) == ([("11", "Maps / Q1", 0.25)], 3)


PRAIRIELEARN = """UID,Assessment instance,Question,Question instance,Submission date,Score,Correct,\
Question points,Max points
a@x.org,1,sums,1,2024-05-03T09:00:00-05,0.5,FALSE,5,5
a@x.org,1,sums,1,2024-05-03T09:01:00-05,1,TRUE,5,5
"""


@pytest.mark.parametrize("options", [{}, {"pass_mark": 0.9}])
def test_a_score_that_is_a_share_is_not_divided_by_the_points(read, options):
    saved = PRAIRIELEARN + "a@x.org,1,area,1,2024-05-03T09:02:00-05,,,0,5"
    named = {"question_id": "Question", "timestamp": "Submission date"}
    for reading in (read(saved, **options), read(PRAIRIELEARN, columns=named, **options)):
        assert reading.rows.select("correct", "score").rows() == [(False, 0.5), (True, 1)]


def test_a_forms_question_may_end_in_a_space_and_its_total_is_checked(read):
    text = (
        "Zeit,Name,Punkte,A? ,A?  [P],A?  [F],B?,B? [P],B? [F]\n"
        "2024/05/03 9:00:00 AM MESZ,a@x.org,3.00 / 3,x,2.00 / 2,,y,1.00 / 1,\n"
        "2024/05/03 9:00:00 AM MESZ,b@x.org,1.00 / 3,x,0.00 / 2,,y,1.00 / 1,"
    )
    assert read(text).questions["text"].to_list() == ["A?", "B?"]
    with pytest.raises(FileError, match=r"add up to 1, .* left out: 'A\?', 'Wert'"):
        read(text.replace("A?  [P]", "Wert"))


def test_py_irt_has_a_line_for_each_learner(read):
    text = '{"subject_id": 7, "responses": {"a": 1, "b": 0.0, "c": null}}\n'
    assert marks(read(text)) == [("7", "a", 1), ("7", "b", 0)]
    with pytest.raises(FileError, match="line 2: responses is not an object"):
        read(text + '{"subject_id": 8, "responses": [1]}')


def test_prairielearn_counts_marks_by_hand_and_no_question_that_was_never_tried(read):
    rows = {"sums": "80,0,1,2,", "miss": "0,0,0,1,", "never": "0,0,0,0,", "essay": "50,4,0,0,ta"}
    rows |= {"bad essay": "0,4,0,1,ta", "waiting": "0,4,0,1,", "on paper": "100,,0,0,"}
    reading = read(
        "UID,Assessment instance,Question,Question instance,Question % score,Max manual points,"
        "Highest submission score,Number attempts,Last manual grader\n"
        + "\n".join(f"a@x.org,1,{name},1,{row}" for name, row in rows.items())
    )
    expected = [("sums", 1), ("miss", 0), ("essay", 0.5), ("bad essay", 0), ("on paper", 1)]
    assert [row[1:] for row in marks(reading)] == expected


@pytest.mark.parametrize("text", ["1 pt", "full"])
@pytest.mark.parametrize("row", ["{},0,1,1", "50,{},0,0", "80,0,{},1", "80,0,1,{}"])
def test_text_in_prairielearns_numbers_drops_no_answer(read, row, text):
    header = (
        "UID,Assessment instance,Question,Question instance,Question % score,Max manual points,"
        "Highest submission score,Number attempts\n"
    )
    good = header + "a@x.org,1,essay,1,50%,4,0,0\n"
    assert [each[1:] for each in marks(read(good))] == [("essay", 0.5)]
    with pytest.raises(FileError, match=f"line 3, column .*'{text}' is not a number"):
        read(f"{good}a@x.org,1,sums,1,{row.format(text)}")


def test_gradescope_is_known_with_full_width_punctuation(read):
    text = "Email,Total Score,Max Points,Status,1: Units (2.0 pts),2 (1.0 pts)\na@x,2,3,Graded,1,1"
    wide = text.translate(str.maketrans("():", "\uff08\uff09\uff1a"))
    for own in (wide, wide.replace(" \uff08", "\uff08")):
        assert marks(read(own)) == marks(read(text))
        assert read(own).report.format == "Gradescope scores"


def test_a_list_of_addresses_is_no_learner(read):
    text = PRAIRIELEARN.replace("UID", "Usernames").replace("a@x.org", '"[""a@x"",""b@x""]"')
    with pytest.raises(FileError, match="no column is named learner_id"):
        read(text)


def test_blackboard_in_another_language_keeps_its_manual_scores(read):
    text = blackboard(TESTS).replace("Auto Score", "Automatische Punktzahl")
    text = text.replace("Manual Score", "Manuelle Punktzahl").replace("Question", "Frage")
    assert marks(read(text)) == marks(read(blackboard(TESTS)))


@pytest.mark.parametrize(
    "names",
    [
        "{0},Points - {1},Feedback - {1}",
        "{0},Puntos: {1},Comentarios: {1}",
        "{0},Pontos \u2013 {1},Comentários \u2013 {1}",
        "{0},{1} [Score],{1} [Feedback]",
    ],
)
@pytest.mark.parametrize("titles", [("", ""), ("Why so long?", "Why so..."), ("A 2", "A2")])
def test_a_forms_title_may_be_missing_or_written_otherwise_beside_its_points(read, names, titles):
    header = ",".join(names.format(*own) for own in (titles, ("B", "B")))
    most = " / 1" * ("[" in names)
    reading = read(f"Email,Total de puntos,{header}\na@x.org,1,x,0{most},,y,1{most},", "T.csv")
    assert marks(reading) == [("a@x.org", "T / Q1", 0), ("a@x.org", "T / Q2", 1)]
    assert reading.report.columns["total"] == "Total de puntos"


@pytest.mark.parametrize(
    ("half", "hour"), [("午前", 3), ("午後", 15), ("오후", 15), ("da tarde", 15), ("p.\xa0m.", 15)]
)
def test_google_forms_names_the_half_of_the_day_in_its_users_language(read, half, hour):
    reading = read(f"T,U,A,A [P],A [F]\n2024/05/03 3:00:00 {half} GMT+1,a@x.org,x,1 / 1,")
    assert reading.rows["timestamp"][0] == datetime(2024, 5, 3, hour - 1, tzinfo=UTC)
