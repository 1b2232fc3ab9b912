"""In a wide table that no platform is known for, each column and total is accounted for."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ingest.problems import FileError


def scores(reading):
    return reading.rows["score"].to_list()


@pytest.mark.parametrize(
    "form",
    [
        "Q{} ({} pts)",
        "Q{} [max {}]",
        "Q{} /{}",
        "Task {} (out of {})",
        "Q{}/{}",
        "Q{}\uff08{}分\uff09",
        "T{} ({} marks)",
    ],
)
def test_a_maximum_in_a_header_is_used(read, form):
    text = f"student,{form.format(1, 2)},{form.format(2, '0.5')},Total /2.5\na,1,0.5,1.5"
    assert scores(read(text)) == scores(read(text, max_score=2)) == [0.5, 1]


@pytest.mark.parametrize(
    "text",
    [
        "student,Fractions /4,Decimals/2\na,2,2",
        "student,Q1 /4,Q2\na,2,1",
        "student,Q1,Q2\nPoints Possible,4,2\na,2,2",
        "student,Quiz 3/14,Quiz 3/21\na,0.5,1",
        "student,Max 1,Score 1,Max 2,Score 2\na,4,2,2,2",
        "student,q1_score,q1_time,q2_score,q2_time\na,0.5,1,1,0",
        "student,Answer1,Points1,Answer2,Points2\na,1,0.5,0,1",
        "student,Q1,Q1 Score,Q1 Weight,Q2,Q2 Score,Q2 Weight\na,1,2,4,0,3,3",
        "student,Q1,Q2,Q1-2 total,Q3-4 total\na,0.5,1,1,0",
    ],
)
def test_only_marks_are_questions(read, text):
    assert scores(read(text)) == [0.5, 1]


@pytest.mark.parametrize(
    "names", ["1a,1b,2a,2b", "A1,A2,B1,B2", "1: Time,2: Max,3: Key,4: Sum", "add,take,sum,share"]
)
def test_parts_sections_and_titles_are_all_questions(read, names):
    assert scores(read(f"student,{names}\na,1,0,0,1")) == [1, 0, 0, 1]


def test_two_series_for_one_question_are_asked_about(read):
    text = "student,Möglich 1,Erreicht 1,Möglich 2,Erreicht 2\na,1,0,2,2"
    with pytest.raises(FileError, match=r"--column score=NAME.* --column max_score=NAME"):
        read(text)
    assert scores(read(text, columns={"score": "Erreicht 1", "max_score": "Möglich 1"})) == [0, 1]


def test_every_column_that_is_not_read_is_named(read):
    others = [f"note {letter}" for letter in "abcdefghijklmnop"] + ["Q3", "Essay"]
    reading = read(f"student,Q1,Q2,{','.join(others)}\na,1,0,{'x,' * 17}4")
    assert f"Columns left out: {', '.join(map(repr, others))}." in reading.report.notes


def test_the_advice_for_a_question_that_the_total_misses_is_right(read):
    text = "student,Q1,Q2,Essay,Total\na,1,0,4,5\nb,1,1,0,2"
    with pytest.raises(FileError, match=r"line 2: .* 1, but 'Total' is '5'.* 'Essay'.* \(2 pts\)"):
        read(text)
    assert scores(read(text.replace("Essay", "Essay (4 pts)"))) == [1, 0, 1, 1, 1, 0]
    assert scores(read(text, columns={"total": ""})) == [1, 0, 1, 1]


def test_totals_of_0_and_1_are_no_rounded_shares(read):
    with pytest.raises(FileError, match="add up to 1, but 'Total' is '0'"):
        read("Q1,Q2,Q3,Total\n1,0,0,0\n1,1,0,1\n1,1,1,1")
    assert len(read("Q1,Q2,Q3,Total\n1,0,0,0.33\n1,1,0,0.67").rows) == 6


def test_one_maximum_is_not_advised_for_questions_that_differ(read):
    with pytest.raises(FileError, match=r"as in 'Q1 \(2 pts\)'") as refusal:
        read("student,Q1,Q2\na,2,10\nb,0,6")
    assert "--max-score" not in str(refusal.value)
    assert scores(read("student,Q1 (2 pts),Q2 (10 pts)\na,2,10\nb,0,6")) == [1, 1, 0, 0.6]


@pytest.mark.parametrize("options", [{}, {"max_score": 2}])
def test_an_assumed_maximum_must_add_up_to_the_files(read, options):
    with pytest.raises(FileError, match="the total is out of 3"):
        read("student,Q1,Q2,Total,Max Points\na,1,1,2,3", **options)


TOTALS = {
    "Total": lambda got, most: f"{got:g}",
    "Score": lambda got, most: f"{got / most:.0%}",
    "Percent": lambda got, most: f"{int(100 * got / most)}",
    "Percentage": lambda got, most: f"{round(100 * got / most)}.0",
    "Grade/20": lambda got, most: f"{20 * got / most:.1f}",
    "Points": lambda got, most: f"{got:.2f} / {most}",
}


@settings(
    max_examples=12, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    maxima=st.lists(st.integers(1, 5), min_size=2, max_size=6),
    shares=st.lists(st.sampled_from([None, 0, 1 / 3, 0.5, 1]), min_size=18, max_size=18),
    total=st.sampled_from(list(TOTALS)),
)
def test_true_totals_pass_on_any_scale_and_miss_a_hidden_question(read, maxima, shares, total):
    def table(hidden):
        lines = [",".join(["student", total, *(f"Q{n} ({m} pts)" for n, m in enumerate(maxima))])]
        for n, own in enumerate([[1] * 6, shares[:6], shares[6:12], shares[12:], [0] * 6]):
            got = [share and share * most for share, most in zip(own, maxima, strict=False)]
            stated = TOTALS[total](sum(filter(None, got)) + hidden, sum(maxima) + hidden)
            lines.append(
                ",".join([f"s{n}", stated, *("" if m is None else f"{m:.2f}" for m in got)])
            )
        return "\n".join(lines)

    assert read(table(0)).rows["correct"][: len(maxima)].all()
    with pytest.raises(FileError, match="add up to"):
        read(table(2))


@pytest.mark.parametrize(
    "text", ["ann,add,5,True\nbob,add,7,False", "7,12,1\n7,13,0", "a,0,1\nb,1,1"]
)
def test_a_first_row_is_never_lost_as_the_header(read, text):
    first = text.split("\n")[0].split(",")
    named = {"learner_id": first[0], "question_id": first[1], "correct": first[-1]}
    for columns in ({}, named):
        with pytest.raises(FileError, match="the header is missing"):
            read(text, columns=columns)


def test_questions_may_be_named_by_numbers_alone(read):
    assert scores(read("Kind,1,2,4\na,1,0,1", columns={"learner_id": "Kind"})) == [1, 0, 1]


@pytest.mark.parametrize(
    "score", ["\uff10\uff0e\uff15", "\uff15\uff10\uff05", "\u0660\u066b\u0665"]
)
def test_a_score_may_have_the_digits_of_another_script(read, score):
    for text in ("user,item,correct,score\na,q,0,", "user,item,score\na,q,", "user,Q1,Q2\na,1,"):
        assert scores(read(text + score))[-1] == 0.5


@pytest.mark.parametrize("other", ["Ann\xa0Lee", "Ann Lee\u200b", "\uff21nn Lee"])
def test_ids_that_look_alike_are_pointed_out(read, other):
    reading = read(f"user,item,correct\nAnn Lee,q,1\nZoë,q,1\n{other},q,0")
    assert "learner_id on line 2 and that on line 4 look alike" in reading.report.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "question_id,skills\nsum,Add\nq2,\nTotal,2",
        "question_id,skills\nsum,Add\nq2,\n\nTotal:,",
        "```csv\nquestion_id,skills\nsum,Add\nq2,\n```\n",
        "| question_id | skills |\n|:---|---|\n| sum | Add |\n| q2 | |",
    ],
)
def test_a_total_or_markdown_is_no_question_of_a_bank(read, text):
    assert read(text).questions["question_id"].to_list() == ["sum", "q2"]


def test_a_gradebooks_columns_each_have_their_own_maximum(read):
    names = (f"{name},{name} - Max Points" for name in ("HW 1", "HW 2", "Quiz 1", "Final"))
    assert scores(read(f"Email,{','.join(names)}\na@x,4,4,1,2,2,2,5,20")) == [1, 0.5, 1, 0.25]


@pytest.mark.parametrize(
    "text",
    [
        "Name,Total Score (0 - 100),Q1,Q2\na,100,True,False\nb,50,True,True",
        "Name,Gesamt,Q1,Q2\na,2,1,0\nb,1,1,1",
        "Name,Q1,Q2\nAnswer Key,1,0\na,1,0\nb,1,1",
    ],
)
def test_replies_that_look_like_marks_are_refused(read, text):
    with pytest.raises(FileError, match=r"replies.*ownload a report with each question's marks"):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "Name,Q1,Q2\nMarks available,4,2\nMax,2,2",
        "Name,Q1,Q2\nPoints Possible,4,2\nMax,2,2",
        "Name,Q1,Q2\nMax,0.5,1\nMedian,0.5,1\n% correct,0%,100%\nStd. Dev,0,0",
        "Name,Q1 (4 pts),Q2 (2 pts),Correct answers (out of 2)\nMax,2,2,1",
        "Name,Q1,Q2\nMax,0.5,✓",
        "Unit 3 test,Class 7b\nName,Q1,Q2\nMax,0.5,1",
        "Teacher:,Lee\nDate:,3 May\n\nName,Q1,Q2\nMax,0.5,1",
    ],
)
def test_what_a_teacher_adds_to_a_matrix_is_no_header_learner_or_question(read, text):
    assert scores(read(text)) == [0.5, 1]


def test_a_percentage_is_checked_beside_a_maximum_in_points(read):
    text = "student,Q1 (1 pt),Q2 (1 pt),Percent,Max Points\na,1,1,100,2\nb,1,0,{},2"
    assert len(read(text.format(50)).rows) == 4
    with pytest.raises(FileError, match="add up to"):
        read(text.format(75))


def test_series_with_the_same_numbers_keep_their_own_maxima(read):
    names = (f"{name} Score,{name} Max" for name in ("HW 1", "HW 2", "Quiz 1", "Quiz 2"))
    assert scores(read(f"Email,{','.join(names)}\na@x,4,4,1,2,2,2,5,20")) == [1, 0.5, 1, 0.25]


def test_learners_who_share_a_name_are_neither_made_up_nor_merged(read):
    text = "Nachname,Vorname,Q1,Q2\nAy,Jo,1,1\nAy,Li,1,0\nBo,Li,1,0\nCu,Mo,0,0"
    with pytest.raises(FileError, match=r"join two columns, as in learner_id=First\+Last"):
        read(text)
    assert read(text, columns={"learner_id": "Vorname+Nachname"}).understood()["learners"] == 4


@pytest.mark.parametrize("names", ["Year 7,Q1,Q2", "Q1,Year 7,Q2", "Q1,Q2,Year 7"])
def test_a_lone_column_of_0_and_1_is_no_question_at_a_guess(read, names):
    text = f"student,{names}\na,1,1,1"
    with pytest.raises(FileError, match=r"may describe the learner.*'Year 7 \(1 pt\)'"):
        read(text)
    assert len(read(text.replace("Year 7", "Year 7 (1 pt)")).rows) == 3
    assert len(read(f"student,{names},Total\na,1,1,1,2").rows) == 2
    with pytest.raises(FileError, match="Columns left out: 'Year 7'"):
        read(f"student,{names},Total\na,1,1,1,3")


def test_titles_that_hold_numbers_are_questions_beside_a_series(read):
    assert len(read("student,Add 1,Add 2,Half of 8,Twice 4,Solve 2x=4\na,1,0,1,0,1").rows) == 5


@pytest.mark.parametrize("cells", ["1/2,2/2", "1 / 2,1", "1,0.5/1"])
def test_a_fraction_in_a_matrix_is_named_as_the_cause(read, cells):
    with pytest.raises(FileError, match=r"line 2.* or a reply.* before the slash.*\(2 pts\)"):
        read(f"student,Q1,Q2\na,{cells}")


def test_fractions_are_replies_beside_marks(read):
    assert scores(read("student,Q1,Q1 Score,Q2,Q2 Score\na,1/2,1,3/4,0")) == [1, 0]
