"""The files of pyKT and AKT."""

import pytest

from ingest.problems import FileError


def answers(reading):
    return reading.answers().select("learner_id", "question_id", "skills", "correct").rows()


LINES = "u,2\n8,9\nfind x_4,4\n0,1\n1710000000000,1710000060000\n900,800\nv,1\n8\n4\n1\nNA\nNA\n"


@pytest.mark.parametrize(
    "text", [LINES, "Term\n" + LINES.replace(",", ";").replace("\n", ";;\r\n\r\n")]
)
def test_six_lines_a_learner(read, text):
    reading = read(text)
    assert answers(reading) == [
        ("u", "8", ["4", "find x"], False),
        ("u", "9", ["4"], True),
        ("v", "8", ["4"], True),
    ]
    assert reading.rows["timestamp"][1].timestamp() == 1710000060


def test_without_questions_a_concept_is_the_question(read):
    expected = [("7", "3", ["3"], False), ("7", "4", ["4"], True)]
    assert answers(read("7,2\nNA\n3,4\n0,1\nNA\nNA")) == expected
    assert answers(read('fold,uid,concepts,responses\n-1,7,"3,4","0,1"')) == expected
    assert answers(read("0,7\n3,4\n0,1\n1,8\n3\n1\n")) == [*expected, ("8", "3", ["3"], True)]


HEAD = "fold,uid,questions,concepts,responses,selectmasks,is_repeat\n"


def test_a_learners_rows_are_joined_without_padding_and_repeats(read):
    reading = read(
        HEAD + '2,u,"8,8,9","1,1,1","0,0,1","1,1,1","0,0,0"\n'
        '2,u,"9,-1,-1","2,-1,-1","1,-1,-1","1,-1,-1","1,-1,-1"'
    )
    assert answers(reading) == [*[("u", "8", ["1"], False)] * 2, ("u", "9", ["1", "2"], True)]
    assert set(reading.rows["fold"]) == {2}


def test_overlapping_windows_give_each_answer_once(read):
    rows = '-1,u,"7,8","1,1","0,1","1,1","0,0"\n-1,u,"8,9","1,1","1,0","-1,1","0,0"'
    reading = read(HEAD + rows)
    assert reading.rows.select("question_id", "fold").rows() == [(n, None) for n in "789"]


REFUSED = {
    "line 9 has 2 concepts, and not 1": LINES.replace("\n4\n", "\n4,5\n"),
    "line 7: a learner needs 6 lines": LINES.removesuffix("NA\n"),
    "line 2: .* 2 questions, 1 concepts": HEAD + '0,u,"8,9",1,1,1,0',
    "Use the test.csv": "uid,questions,responses,orirow\nu,8,1,0",
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_fault_is_refused_with_its_cause(read, message):
    with pytest.raises(FileError, match=message):
        read(REFUSED[message])


@pytest.mark.parametrize(
    "text", ["?,7\n3,4,4\n0,1,1\n1,8\n3\n1\n", "u,?\n8,9,9\n1,1,1\n0,1,1\nNA\nNA\n" + LINES]
)
def test_a_first_learner_with_a_bad_line_is_not_dropped_as_a_title(read, text):
    with pytest.raises(FileError):
        read(text)
