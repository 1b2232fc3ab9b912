"""Tables with a column for each question."""

from datetime import UTC, datetime

import pytest

from ingest.problems import FileError


def answers(reading):
    return reading.rows.select("learner_id", "question_id", "correct").rows()


@pytest.mark.parametrize(
    ("letter", "day", "waiting"),
    [
        ("F ", "Donnerstag, 7. März 2024", "Bewertung notwendig"),
        ("P. ", "7 de marzo de 2024", "Requiere calificación"),
        ("Q. ", "quinta-feira, 7 março 2024", "Requer avaliação"),
        ("Q. ", "7 mars 2024", "Nécessite évaluation"),
        ("D. ", "7 marzo 2024", "Da valutare"),
        ("V. ", "7 maart 2024", "Te beoordelen"),
        ("P. ", "7 de març 2024", "Cal qualificar"),
        ("P. ", "7 marca 2024", "Wymaga oceny"),
        ("S. ", "7 Mart 2024", "Not gerekli"),
        ("\u0412. ", "7 марта 2024", "Требуется оценивание"),
        ("問題", "2024年 03月 7日", "要評定"),
    ],
)
def test_moodle_is_read_in_any_language(read, letter, day, waiting):
    reading = read(
        f"N;Post;Von;Bis;Zeit;Summe/3,00;{letter}1 /1,00;{letter}2 /2,00\n"
        f"A;a@x.org;{day}  09:00;{day}  09:20;20 min;1,00;1,00;{waiting}\n"
        f"B;b@x.org;{day}  09:00;-;-;-;1,00;-\n"
        "Mittel;;;;;1,00;1,00;-\n",
        "Sums.csv",
    )
    assert answers(reading) == [("a@x.org", "Sums / Q1", True)]
    assert reading.rows["timestamp"][0] == datetime(2024, 3, 7, 9, 20, tzinfo=UTC)


GOOGLE = """Timestamp,Username,Total score,Form,Form [Score],Form [Feedback],\
Why?,Why? [Score],Why? [Feedback]
2024/03/15 9:30:00 AM GMT+1,a@x.org,2.00 / 2,7b,-- / 0,,So,2.00 / 2,
2024/03/15 9:31:00 AM GMT+1,b@x.org,1.00 / 2,7b,0.00 / 0,,No,1.00 / 2,
2024/03/15 9:32:00 AM GMT+1,c@x.org,0.00 / 2,7b,-- / 0,,Hm,-- / 2,
"""
MICROSOFT = """ID,Start time,Completion time,Email,Total points,Form,Points - Form,\
Why?,Points - Why?,Feedback - Why?
1,3/15/24 8:20:00,3/15/24 8:30:00,a@x.org,2,7b,,So,2,
2,3/15/24 8:20:00,3/15/24 8:31:00,b@x.org,1,7b,,No,1,
"""
FORMS = {
    "Google": GOOGLE,
    "Google in Spanish": GOOGLE.replace("Score", "Puntuación").replace(
        "Timestamp,Username", "Marca temporal,Usuario"
    ),
    "Microsoft": MICROSOFT,
    "Microsoft in German": MICROSOFT.replace("Points", "Punkte").replace("Completion", "Ende"),
}


@pytest.mark.parametrize("name", FORMS)
def test_a_form_has_an_answer_for_each_marked_question(read, name):
    reading = read(FORMS[name], "Sums.csv")
    assert answers(reading) == [("a@x.org", "Sums / Q2", True), ("b@x.org", "Sums / Q2", False)]
    assert reading.rows["timestamp"][0] == datetime(2024, 3, 15, 8, 30, tzinfo=UTC)
    assert reading.questions["text"].to_list() == ["Why?"]


def test_a_given_maximum_replaces_the_best_mark(read):
    reading = read(MICROSOFT, "Sums(1-2).csv", max_score=4)
    assert reading.rows.select("question_id", "score").row(0) == ("Sums / Q2", 0.5)


def test_new_quizzes_name_the_question_in_each_row(read):
    reading = read(
        "Name,ID,Submitted,ItemID,ItemType,Why?,EarnedPoints,Status,OverallScore\n"
        "A,1,2024-03-15 09:30:00 UTC,40,choice,So,3.0,Graded,3\n"
        "B,2,2024-03-15 09:30:00 UTC,41,choice,So,1.0,Graded,1\n"
        "C,3,2024-03-15 09:30:00 UTC,40,choice,No,1.0,Graded,1\n"
        "D,4,2024-03-15 09:30:00 UTC,40,essay,Hm,0.0,Not Graded,0\n"
    )
    assert answers(reading) == [("1", "40", True), ("2", "41", True), ("3", "40", False)]


@pytest.mark.parametrize(
    "text",
    [
        "student,Q1,Q2\na,1,0\nb,NA,1",
        "Term 1\nID;female;Q1;Q2;Score\na;1;TRUE;FALSE;1\nb;0;.;TRUE;1\nMean;0,5;1;0,5;1",
        '"","Q1","Q2"\n"a",1,0\n"b",,1',
    ],
)
def test_a_matrix_has_an_answer_for_each_filled_cell(read, text):
    assert answers(read(text)) == [("a", "Q1", True), ("a", "Q2", False), ("b", "Q2", True)]
    assert answers(read(text, quiz="Sums"))[0] == ("a", "Sums / Q1", True)


def test_a_matrix_may_name_its_questions_in_words(read):
    reading = read("name,age,add,take,share\na,9,1,0,1\nb,8,0,0,1")
    assert reading.questions["question_id"].to_list() == ["add", "take", "share"]


def test_rows_without_ids_are_learners_of_that_file_alone(read):
    text = "Q1,Q2\n1,0\n1,0\n0,1\n"
    learners = set(read(text).rows["learner_id"])
    assert len(learners) == 3
    assert learners < set(read(text + "1,1").rows["learner_id"])
    assert learners.isdisjoint(read(text.replace("Q", "R")).rows["learner_id"])
    assert set(read(text, learner="me").rows["learner_id"]) == {"me"}


REFUSED = {
    "a matrix of results without a header": "1,0,0\n0,1,1\n1,1,0",
    "line 2, .* '-1' is below 0": "student,Q1,Q2\na,1,-1",
    "line 3, .* 'sick' is not a number": "student,Q1,Q2\na,1,1\nb,1,sick\nc,0,0",
    "'Q1' twice": "student,Q1,Q1\na,1,0",
    "named question_id .* 'Frage'": "student,Frage,try1,try2\na,x,0,1\na,y,1,1",
    "named question_id .* 'Q1'": "student,Q1,Q2\na,B,C\nb,A,D",
    "named .*question_id .* 'kc1'": "id,kc1,kc2\nx,1,0\ny,0,1",
    "Grades report": "Email address,Completed,Grade/1.00,Response 1\na@x.org,2024-03-15,1,So",
    "Caliper": '{"dataVersion": "http://purl.imsglobal.org/ctx/caliper/v1p2", "data": []}',
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_only_resembles_results_is_refused_with_its_cause(read, message):
    with pytest.raises(FileError, match=message):
        read(REFUSED[message])
