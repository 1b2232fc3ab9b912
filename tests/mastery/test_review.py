"""When a skill is due."""

from itertools import pairwise

import pytest

from models.mastery.attempt import DAY
from tests.mastery.course import COURSE, Syllabus, answers, skill_after, steps

MASTERED = answers("R" * 12)


def intervals(reviews, course=COURSE, results="R"):
    """In days, when each review is passed as it falls due."""
    attempts = list(MASTERED)
    for _ in range(reviews):
        due_at = skill_after(attempts, course).due_at
        yield (due_at - attempts[-1].time) / DAY
        attempts += answers(results, start=due_at)


def test_a_skill_is_mastered_until_it_is_due_and_again_once_it_is_reviewed():
    fresh = skill_after(MASTERED)
    assert skill_after(MASTERED, at=MASTERED[-1].time + 3600) == fresh
    assert skill_after(MASTERED, at=fresh.due_at - 1).status == "mastered"
    due = skill_after(MASTERED, at=fresh.due_at)
    assert (due.status, due.due_at, due.mastered_at) == (
        "learning",
        fresh.due_at,
        fresh.mastered_at,
    )
    late = 400 * DAY
    assert skill_after(MASTERED + answers("R", start=late), at=late + DAY).status == "mastered"


def test_intervals_grow_with_spaced_success_up_to_a_year():
    found = list(intervals(8))
    assert 7 < found[0] < 9
    assert all(later > 2 * earlier for earlier, later in pairwise(found[:3]))
    assert found[-1] == pytest.approx(max(found)) == 365


def test_the_answers_of_one_day_are_one_review():
    assert list(intervals(2, results="RRRRRR")) == pytest.approx(list(intervals(2)), abs=0.1)


def test_a_higher_retention_brings_reviews_sooner():
    low, usual, high = (next(intervals(1, Syllabus(retention=r))) for r in (0.85, 0.9, 0.95))
    assert low > usual > high


@pytest.mark.parametrize("retention", [0.7, 0.9])
def test_cramming_puts_a_review_off_by_a_month_at_most(retention):
    crammed = answers("R" * 120, questions=[f"A{n}" for n in range(6)] * 20)
    skill = skill_after(crammed, Syllabus(6, retention=retention))
    assert skill.status == "mastered"
    assert skill.due_at <= crammed[-1].time + 30 * DAY


@pytest.mark.parametrize(
    ("results", "status"),
    [("W", "learning"), ("WR", "learning"), ("WRRR", "mastered"), ("RWW", "learning")],
)
def test_a_lapse_is_due_within_a_day_and_is_not_mastered_until_it_is_relearned(results, status):
    attempts = answers("R" * 40) + answers(results, start=20 * DAY)
    skill = skill_after(attempts, at=attempts[-1].time)
    assert (skill.status, skill.mastery > 0.8) == (status, True)
    assert skill.due_at <= attempts[-1].time + DAY


def test_after_a_lapse_intervals_start_short_again():
    lapsed = answers("R" * 40) + answers("WR", start=20 * DAY) + answers("R", start=21 * DAY)
    skill = skill_after(lapsed)
    assert skill.status == "mastered"
    assert DAY < skill.due_at - 21 * DAY < 8 * DAY


def test_a_slip_amid_right_answers_is_no_lapse():
    skill = skill_after(answers("R" * 40) + answers("RRW", start=20 * DAY))
    assert (skill.status, skill.due_at > 40 * DAY) == ("mastered", True)


@pytest.mark.parametrize("seed", range(8))
def test_status_mastery_and_due_date_give_one_account(seed):
    for _, attempt, record in steps(seed):
        for at in attempt.time, attempt.time + 2 * DAY, attempt.time + 40 * DAY:
            for skill in record.skills(record.practised, COURSE, at):
                holds = skill.mastered_at is not None and at < skill.due_at
                assert (skill.status == "mastered") == holds
                assert skill.mastery >= skill.threshold or not holds
