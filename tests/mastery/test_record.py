"""What mastery promises, over random histories and calibrations."""

import pytest

from models.mastery.attempt import DAY, UNTAGGED, Attempt
from models.mastery.record import RECENT, MasteryRecord
from tests.mastery.course import (
    COURSE,
    EMPTY,
    YEAR,
    Syllabus,
    answers,
    any_newcomer,
    history,
    newcomer,
    skill_after,
    steps,
)

seeded = pytest.mark.parametrize("seed", range(8))


@seeded
def test_answers_on_other_skills_change_nothing(seed):
    for before, attempt, after in steps(seed):
        others = set(before.practised) - set(COURSE.skills_of(attempt.question_id) or [UNTAGGED])
        for at in None, attempt.time:
            assert after.skills(others, COURSE, at) == before.skills(others, COURSE, at)


@seeded
def test_a_wrong_answer_never_raises_mastery_and_a_right_one_never_lowers_it(seed):
    for before, attempt, after in steps(seed):
        for skill in COURSE.skills_of(attempt.question_id):
            later = [attempt.time + DAY, attempt.time + YEAR] if skill in before.practised else []
            for at in None, attempt.time, *later:
                old, new = before.skill(skill, COURSE, at), after.skill(skill, COURSE, at)
                worse, better = (old, new) if attempt.correct else (new, old)
                assert worse.mastery <= better.mastery
                assert worse.status != "mastered" or better.status == "mastered"
                assert new.low < new.mastery < new.high


@seeded
def test_time_alone_only_lowers_mastery(seed):
    for _, attempt, record in steps(seed):
        moments = [None, *(attempt.time + gap for gap in (0, 600, DAY, 30 * DAY, YEAR))]
        levels = [record.skill("A", COURSE, at).mastery for at in moments]
        assert levels == sorted(levels, reverse=True)


@seeded
def test_a_record_is_the_same_in_pieces_and_through_bytes(seed):
    empty, attempts = any_newcomer(seed), list(history(seed))
    record = empty
    for start in range(0, len(attempts), 7):
        record = MasteryRecord.from_bytes(bytes(record), empty.calibration)
        record = record.after(attempts[start : start + 7], COURSE)
    assert bytes(record) == bytes(empty.after(attempts, COURSE))

    asked = [attempt.question_id for attempt in attempts]
    assert record.recent == tuple(asked[-RECENT:])
    assert record.answered([*asked, "new"]).tolist() == [True] * len(asked) + [False]
    own = [attempt for attempt in attempts if "A" in attempt.question_id]
    skill = record.skill("A", COURSE)
    assert (skill.answers, skill.right) == (len(own), sum(each.correct for each in own))
    assert skill.questions == len({each.question_id for each in own})


@seeded
def test_repeating_one_question_never_masters_a_skill_that_has_others(seed):
    for _, attempt, record in steps(seed):
        skill = record.skill("A", COURSE)
        if "A" in attempt.question_id and skill.status != "mastered":
            again = record.after([attempt._replace(correct=True)] * 30, COURSE)
            assert again.skill("A", COURSE).status != "mastered"


@pytest.mark.parametrize("seed", range(20))
def test_going_round_a_few_questions_does_not_master_a_large_skill(seed):
    record, few = any_newcomer(seed), answers("R" * (3 + seed % 5), start=1)
    if skill_after(few, record=record).status != "mastered":
        assert skill_after(few * 40, record=record).status == "learning"


def test_going_round_half_of_a_skill_masters_it_and_a_few_prepare_no_leap():
    hard = newcomer(A=2)
    assert skill_after(answers("R" * 5) * 9, Syllabus(10), record=hard).status == "mastered"
    assert skill_after(answers("R" * 8) * 9, Syllabus(500), record=hard).status == "mastered"
    assert skill_after(answers("RRR") * 40 + answers("R", start=1), record=hard).mastery < 0.75


def test_skills_with_few_questions_are_mastered_by_repeating_them():
    assert skill_after(answers("R" * 10, questions=["A0"] * 10), Syllabus(1)).status == "mastered"
    rotation = answers("WW" + "R" * 24, questions=["A0", "A1"] * 13)
    assert skill_after(rotation, Syllabus(2)).status == "mastered"


@pytest.mark.parametrize("size", [1, 3, 20])
def test_wrong_wrong_right_never_masters(size):
    strong = [Attempt(f"B{n}", True, 0) for n in range(50)]
    course, record = Syllabus(size, bar=0.3), newcomer(A=-4, B=3)
    assert skill_after(strong + answers("WWR"), course, record=record).status == "learning"


@pytest.mark.parametrize("results", ["RRRRR", "RRWRR"])
def test_one_slip_or_none_is_never_struggling(results):
    weak = [Attempt(f"B{n}", False, 0) for n in range(50)]
    skill = skill_after(weak + answers(results), at=YEAR, record=newcomer(A=3, B=-3))
    assert (skill.mastery < 0.5, skill.status) == (True, "learning")


@pytest.mark.parametrize("seed", range(40))
def test_sixteen_right_answers_to_new_questions_master_a_skill_after_any_start(seed):
    record = any_newcomer(seed)
    for start in [], list(history(seed, 60)), answers("W" * 100, start=1):
        assert skill_after(start + answers("R" * 16), record=record).status == "mastered"


@seeded
def test_twenty_right_answers_master_a_skill_whose_questions_were_all_failed(seed):
    attempts = answers("W" * 20) * 3 + answers("R" * 20)
    assert skill_after(attempts, record=any_newcomer(seed)).status == "mastered"


def test_hints_count_for_less_and_partial_credit_for_more():
    def mastery(result, **extras):
        return skill_after(answers("RWR") + answers(result, start=600, **extras)).mastery

    assert mastery("R", hints=1) < mastery("R", hints=0) == mastery("R") == mastery("R", score=1)
    assert mastery("W") == mastery("W", score=0) < mastery("W", score=0.4) < mastery("R")
    assert skill_after(answers("R" * 40, hints=1), record=newcomer(A=-3)).status == "learning"


@pytest.mark.parametrize("size", [1, 2])
def test_a_small_skill_is_judged_once_its_questions_are_answered(size):
    course, easy = Syllabus(size), newcomer(A=-2)
    assert skill_after(answers("R" * (size - 1)), course).status == "too little evidence"
    assert skill_after(answers("W" * size), course).status == "struggling"
    assert skill_after(answers("R" * size), course, record=easy).status == "mastered"
    skill = skill_after(answers("R" * size), course)
    assert (skill.status, skill.high - skill.low > 0.4) == ("learning", True)


def test_questions_without_skills_count_as_one_skill():
    record = EMPTY.after(answers("R" * 12, questions=list("abcdefghijkl")), COURSE)
    assert list(record.practised) == [UNTAGGED]
    assert record.skill(UNTAGGED, COURSE).status == "mastered"


def test_mastery_dates_from_the_answer_that_reached_the_threshold():
    attempts = answers("W" + "R" * 30)
    firsts = []
    for course in COURSE, Syllabus(bar=0.9):
        statuses = [skill_after(attempts[: n + 1], course).status for n in range(len(attempts))]
        firsts.append(statuses.index("mastered"))
        assert skill_after(attempts, course).mastered_at == attempts[firsts[-1]].time
    assert firsts[0] < firsts[1]


def test_ten_answers_without_three_right_in_a_row_is_stuck():
    stuck = [skill_after(answers(r)).stuck for r in ("WWR" * 3, "WWR" * 3 + "W", "WWR" * 4 + "RR")]
    assert stuck == [False, True, False]


def test_a_learner_who_is_mostly_right_is_stuck_only_after_twice_as_long():
    stuck = [skill_after(answers(("RRW" * 7)[:length])).stuck for length in (12, 19, 20)]
    assert stuck == [False, False, True]


def test_skills_that_are_read_together_are_as_when_read_alone():
    class Uneven(Syllabus):
        def threshold(self, skill):
            return {"Y": 0.6}.get(skill)

    record, course, names = (
        any_newcomer(0).after(list(history(0, 9)), COURSE),
        Uneven(),
        "AXYBZCDEFGHIJK",
    )
    assert record.skills(names, course, YEAR) == [record.skill(s, course, YEAR) for s in names]
