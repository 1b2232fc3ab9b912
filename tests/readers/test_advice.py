"""A refusal's advice is followed to the letter, and must lead to the right answers."""

import re
import shlex

import pytest

from app.answers import tags
from ingest.problems import FileError

OPTION = re.compile(r"--([a-z-]+)(?: ('[^']*'|[\w=+-]+))?")


@pytest.fixture
def follow(read):
    """Each step is how an advised option starts, and what the user adds in place of NAME."""

    def follow(text, *steps):
        options = {"columns": {}}
        for step in steps:
            start, _, own = step.partition(" <- ")
            with pytest.raises(FileError) as refusal:
                read(text, **options)
            advised = [
                (m[1], shlex.split(m[2] or "''")[0]) for m in OPTION.finditer(str(refusal.value))
            ]
            fitting = [pair for pair in advised if " ".join(pair).startswith(start)]
            assert fitting, refusal.value
            name, value = min(fitting, key=lambda pair: len(pair[1]))
            if name == "column":
                field, _, column = value.partition("=")
                options["columns"][field] = column.replace("NAME", own)
            else:
                options[name.replace("-", "_")] = own or value
        return read(text, **options)

    return follow


def counts(reading):
    return tuple(
        reading.understood()[name] for name in ("answers", "right", "learners", "questions")
    )


@pytest.mark.parametrize(
    ("first", "second", "mark"),
    [
        ("3;17", "8", ";"),
        ("sums;area", "time", ";"),
        ("long sums; area", "area; time", ";"),
        ("sums~~area", "time", "~~"),
        ("3,17", "8", ","),
        ("sums,area", "sums,time", ","),
        ("sums, area", "area, time", ","),
        ("3 17", "8", " "),
        ("3_17", "3", "_"),
    ],
)
def test_joined_skills_are_asked_about_though_no_part_occurs_alone(follow, first, second, mark):
    text = f'user,item,correct,tags\na,x,1,"{first}"\na,y,1,"{second}"'
    split = follow(text, f"skill-separator {mark}").questions["skills"][0].to_list()
    assert split == sorted(part.strip() for part in first.split(mark))
    assert follow(text, "skill-separator |").questions["skills"][0].to_list() == [first]


@pytest.mark.parametrize(
    "names",
    [("Fractions, adding", "Fractions, dividing"), ("1_2", "1_3"), ("Up to 1,000", "Up to 2,000")],
)
def test_names_that_only_hold_such_a_mark_stay_whole(read, names):
    text = "user,item,correct,tags" + "".join(f'\na,"{name}",1,"{name}"' for name in names)
    assert read(text).questions["skills"].to_list() == [[name] for name in names]


@pytest.mark.parametrize("name", ["3 17", "3_17", "a~~b", "a;b"])
def test_an_exported_name_that_looks_like_a_list_is_read_back_whole(read, name):
    cell = tags.as_cell(tags.encode((name,))).replace('"', '""')
    reading = read(f'question_id,skills\nx,"{cell}"\ny,3')
    assert reading.questions["skills"][0].to_list() == [name]


def blocks(name, order=sorted):
    rows = [(who, part, n) for who in "abc" for part in ("east", "west") for n in (1, 2, 3)]
    lines = (
        f"{w},{p},{n},{int(w != 'c')},{1710000000 + at}" for at, (w, p, n) in enumerate(order(rows))
    )
    return "\n".join([f"user,{name},item,correct,timestamp", *lines])


@pytest.mark.parametrize(
    "text",
    [
        blocks("Kapitel"),
        blocks("topic"),
        blocks("form", lambda rows: sorted(rows, key=lambda row: row[::2])),
    ],
    ids=["any name", "the skill", "interleaved"],
)
def test_numbers_that_start_again_under_any_column_are_asked_about(follow, text):
    name = text.split(",")[1]
    assert counts(follow(text, f"column question_id={name}+")) == (18, 12, 3, 6)
    as_one = follow(text, "column question_id=item")
    assert counts(as_one) == (18, 12, 3, 3)
    assert f"question_id={name}+item" in as_one.report.notes[-1]


def test_attempts_replies_and_classes_do_not_make_a_number_two_questions(read):
    assert counts(read(blocks("attempt_no")))[3] == 3
    tries = (
        f"{w},{n},{w * 2},{reply}" for w in "ab" for n in (1, 2) for reply in (f"{w},0", "z,1")
    )
    assert counts(read("\n".join(["user,item,class,reply,correct", *tries]))) == (8, 4, 2, 2)


OPTIONS = "Login,Attempt #,No,Choice,Ticked,Score,Out Of" + "".join(
    f"\n{who},{attempt},7,{choice},{choice == ticked},{2 * (ticked == 'B')},2"
    for who, attempt, ticked in [("a", 1, "A"), ("a", 2, "C"), ("b", 1, "B")]
    for choice in "ABC"
)
NAMING = ("column learner_id <- Login", "column question_id <- No")


def test_a_row_for_each_option_is_asked_about(follow):
    text = OPTIONS.replace("a,2,7", "c,2,7")
    assert counts(follow(text, *NAMING, "option-rows merge")) == (3, 1, 3, 1)
    assert counts(follow(text, *NAMING, "option-rows separate")) == (9, 3, 3, 1)


def test_two_attempts_with_a_row_for_each_option_stay_two_answers(follow):
    assert counts(follow(OPTIONS, *NAMING, "option-rows merge")) == (3, 1, 2, 1)


def test_options_with_results_of_their_own_are_not_merged(read, follow):
    text = "user,item,part,correct\na,x,i,1\na,x,ii,0\nb,x,i,1\nb,x,ii,0"
    with pytest.raises(FileError, match=r"line 3: .* Keep only the rows"):
        read(text, option_rows="merge")
    assert counts(follow(text, "column question_id=item+part")) == (4, 2, 2, 2)


def test_one_learners_reviews(follow, read):
    text = "card,rating,seen\nk,1,2024-03-02T08:00Z\nk,3,2024-03-03T08:00Z\nm,2,2024-03-01T08:00Z"
    steps = ["learner <- me", "column question_id <- card", "column correct <- rating"]
    steps += ["column timestamp=NAME <- seen", "pass-mark <- 0.5", "max-score <- 4"]
    answers = follow(text, *steps).log().answers.select("learner_id", "question_id", "correct")
    assert answers.rows() == [("me", "m", True), ("me", "k", False), ("me", "k", True)]
    with pytest.raises(FileError, match="leave out --learner"):
        read("user,item,correct\na,q,1", learner="me")


def test_a_bank_whose_skills_have_an_unknown_name(follow):
    reading = follow('question_id,strand\n1,"[5, 6]"', "column skills <- strand")
    assert reading.questions["skills"].to_list() == [["5", "6"]]


def test_a_column_named_question_does_not_make_a_bank(follow):
    text = "Nickname,Question,Correct\nann,Why?,1\nbob,Why?,0"
    assert counts(follow(text, "column learner_id <- Nickname")) == (2, 1, 2, 1)
    assert counts(follow(text.replace("Nickname", "Player"))) == (2, 1, 2, 1)


@pytest.mark.parametrize(
    "text",
    [
        "Email,Completed,Q. 1 /1,Q. 2 /1\na@x.org,soon,1,0\nb@x.org,-,1,-\n,,0.5,0",
        "a,2\n5,6\n1,1\n1,0\nyesterday,a moment ago\nNA",
    ],
)
def test_times_that_cannot_be_read_can_be_left_out(follow, text):
    assert counts(follow(text, "column timestamp=")) == (2, 1, 1, 2)


def test_a_month_that_two_languages_share(follow):
    text = "user,item,correct,timestamp\na,q,1,4 listopada 2024"
    assert follow(text, "language hr").rows["timestamp"][0].month == 10
    assert follow(text, "language pl").rows["timestamp"][0].month == 11
    assert follow(text + "\na,q,1,4 grudnia 2024").rows["timestamp"][0].month == 11


def test_a_matrix_of_points_under_an_unknown_name(follow):
    text = "Kind,A1,A2\nann,2,1\nbob,0,2"
    assert counts(follow(text, "column learner_id <- Kind", "max-score <- 2")) == (4, 2, 2, 2)


def test_an_anonymous_form(follow):
    text = "ID,Email,Why?,Points - Why?\n1,anonymous,x,1\n2,anonymous,y,0"
    assert counts(follow(text, "column learner_id=ID")) == (2, 1, 2, 1)


def test_a_bank_whose_numbers_start_again(follow):
    text = "unit,item,skill\neast,1,x\neast,2,x\nwest,1,y\nwest,2,y"
    assert len(follow(text, "column question_id=unit+").questions) == 4
