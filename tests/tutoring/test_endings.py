"""Each strategy comes to an end, and says truly why."""

import pytest

from models.mastery.attempt import DAY
from tests.tutoring.classroom import Classroom
from tutoring.turn import MAX_IN_PLAY


def test_learn_says_mastered_only_of_a_goal_that_is():
    room = Classroom("AB", 6, needs={"U": "A", "V": "AZ"})
    assert room.advice("learn", "Z").ending == "no question left"
    room.run("learn", "B", right=lambda _: False, recent=10)
    assert room.advice("learn", "B", recent=10).ending == "no question left"
    room.run("learn", "A")
    endings = {goal: room.advice("learn", goal).ending for goal in "AUV"}
    assert endings == {"A": "goal mastered", "U": "goal mastered", "V": "no question left"}


def test_placement_and_review_say_what_ended_them():
    room = Classroom("A", 4)
    room.answer(["A0", "A1", "A2", "A3"])
    assert room.advice("placement", length=4).ending == "length reached"
    assert room.advice("placement", precision=0.5).ending == "precision reached"
    assert room.advice("placement", precision=0).ending == "no question left"
    assert room.advice("review", at=60).ending == "nothing due"
    assert room.advice("review", at=900 * DAY, recent=4).ending == "no question left"


@pytest.mark.parametrize("strategy", ["learn", "placement", "review", "target", "weakest"])
def test_a_unit_stands_for_its_skills(strategy):
    room = Classroom(needs={"U": "VA", "V": "B"})
    room.master("B")
    unit, skills = (room.advice(strategy, goal, at=900 * DAY, limit=3) for goal in ("U", "BA"))
    questions = [each.question for each in unit.recommendations]
    assert questions
    assert questions == [each.question for each in skills.recommendations]


def test_a_unit_of_thousands_of_skills_is_searched_in_part():
    skills = [chr(0x4E00 + n) for n in range(2000)]
    room = Classroom(skills, 1, needs={"U": skills})
    assert room.first("target", "U")
    assert room.model.scored <= MAX_IN_PLAY


def test_learn_passes_on_from_a_skill_that_the_named_questions_cannot_master():
    room = Classroom(needs={"B": "A"})
    named = ["A0", "A1", *(f"B{n}" for n in range(20))]
    asked = room.run("learn", "B", candidates=named)
    assert sorted(asked[:2]) == ["A0", "A1"]
    assert {name[0] for name in asked[2:]} == {"B"}
    assert room.advice("learn", "B", candidates=named).ending == "goal mastered"


@pytest.mark.parametrize("recent", [None, 0, 1])
@pytest.mark.parametrize("size", [4, 14])
def test_learn_goes_round_questions_that_were_all_answered(size, recent):
    room = Classroom(logits={f"A{n}": (0, 0) for n in range(size)})
    room.answer([f"A{n}" for n in range(size)], correct=False)
    room.run_daily("learn", "A", days=2, recent=recent)
    assert room.record.skill("A", room.catalogue).status == "mastered"
