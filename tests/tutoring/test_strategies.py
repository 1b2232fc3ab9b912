import re
from itertools import groupby, pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.mastery.attempt import DAY
from models.mastery.belief import Constants
from models.mastery.calibration import Calibration
from models.mastery.record import MasteryRecord
from tests.tutoring.classroom import Classroom
from tutoring.search import TOLERANCE


def stints(asked):
    return [(skill, len(list(own))) for skill, own in groupby(name[0] for name in asked)]


def order(asked):
    return "".join(skill for skill, _ in stints(asked))


@given(st.sets(st.tuples(*[st.sampled_from("ABCDE")] * 2)), st.sets(st.sampled_from("ABCDE")))
def test_learn_takes_each_needed_skill_once_after_its_prerequisites(edges, known):
    needs = {a: [b for over, b in sorted(edges) if over == a and a < b] for a in "ABCDE"}
    room = Classroom("ABCDE", needs=needs)
    for skill in sorted(known):
        room.master(skill)

    def needed(skill):
        return set() if skill in known else {skill}.union(*map(needed, needs[skill]))

    def beneath(skills):
        return {each for skill in skills for each in {*needs[skill], *beneath(needs[skill])}}

    taught = []
    while found := room.advice("learn", "AB").recommendations:
        # The learner knows nothing that they have not been taught.
        name, is_probe = found[0].question.id, found[0].reason.code == "probe"
        room.answer([name], not is_probe)
        taught += [] if is_probe else [name]
    taken, wanted = order(taught), needed("A") | needed("B")
    assert len(set(taken)) == len(taken)
    assert wanted - beneath(known) <= set(taken) <= wanted
    for place, skill in enumerate(taken):
        assert set(needs[skill]) <= known | beneath(known) | set(taken[:place])


def test_learn_passes_over_what_a_learner_knows_and_costs_a_beginner_few_questions():
    needs = {over: under for under, over in pairwise("ABCDEFGH")}
    asked = Classroom("ABCDEFGH", needs=needs).run("learn", "H")
    assert len(asked) < 25
    assert asked[-1][0] == "H"
    beginner = Classroom("ABCDEFGH", needs=needs).run("learn", "H", right=lambda _: False, most=6)
    assert [name[0] for name in beginner[3:]] == ["A"] * 3


@pytest.mark.parametrize(("start", "code"), [(-0.5, "prerequisite"), (1.0, "probe")])
def test_learn_probes_only_where_the_courses_learners_know_skills_unseen(start, code):
    room = Classroom("ABCDEFGH", needs={over: under for under, over in pairwise("ABCDEFGH")})
    room.record = MasteryRecord.empty(Calibration(Constants(start=start)))
    assert room.first("learn", "H").reason.code == code


def test_learn_stays_on_the_skill_under_way_and_passes_through_one_without_questions():
    room = Classroom(needs={"Z": "ABC"})
    room.answer(["B0"], correct=False)
    assert order(room.run("learn", "Z")) == "BAC"
    assert order(Classroom().run()) == "ABC"


def test_learn_follows_a_chain_of_any_length():
    needs = {f"s{n}": [f"s{n + 1}"] for n in range(5000)} | {"A": ["s0"], "s5000": ["B"]}
    assert Classroom(needs=needs).first("learn", "A").skill == "B"


@pytest.mark.parametrize("size", [1, 2, 3, 4])
def test_a_skill_with_few_questions_is_mastered_by_going_round_them(size):
    room = Classroom(logits={f"A{n}": (0, 0) for n in range(size)})
    room.answer(["A0"], correct=False)
    assert sum(map(len, room.run_daily(days=3))) < 30
    assert room.record.skill("A", room.catalogue).status == "mastered"


def test_learn_holds_back_questions_that_need_a_later_skill():
    logits = {f"AB{n}": (0.85, 0.85) for n in range(9)} | {"A0": (3, 3), "B0": (0, 0)}
    assert Classroom(needs={"B": "A"}, logits=logits).first("learn", "B").question.id == "A0"


def test_a_stuck_learner_is_flagged_moved_away_and_brought_back():
    room = Classroom()
    assert stints(room.run("learn", "AC", right=lambda _: False, most=10)) == [("A", 10)]
    advice = room.advice("learn", "AC")
    assert "A" in advice.in_play
    assert room.record.skill("A", room.catalogue).stuck
    assert advice.recommendations[0].reason.values["stuck_on"] == "A"
    assert order(room.run("learn", "AC")) == "CA"
    assert room.advice("learn", "AC").ending == "goal mastered"


def test_a_break_from_a_skill_has_none_of_its_questions():
    shared = {f"AB{n}": (0.85, 0.85) for n in range(30)}
    room = Classroom(logits=shared | {f"{s}{n}": (3, 3) for s in "AB" for n in range(10)})
    room.answer([f"A{n}" for n in range(10)], correct=False)
    breaks = 0
    while (found := room.first()).reason.code == "break":
        assert found.question.skills == ("B",)
        room.answer([found.question.id])
        breaks += 1
    assert breaks >= 3


def test_a_learner_with_nowhere_else_to_go_gets_easier_questions():
    room = Classroom("A", 100)
    usual = room.first().probability
    room.run(right=lambda _: False, most=10)
    assert room.first().probability > usual + 0.1


def test_placement_spreads_over_the_goal_and_stops_at_its_length_or_precision():
    dice, room = Random(0), Classroom("ABCDE", 100)
    asked = room.run("placement", "ABCD", right=lambda _: dice.random() < 0.5, length=12)
    assert len(set(asked)) == len(asked) == 12
    assert {name[0] for name in asked[:4]} == {name[0] for name in asked} == set("ABCD")
    assert all(abs(room.model.logits[name][1]) < 0.8 for name in asked)

    room = Classroom()
    assert 3 <= len(room.run("placement", precision=0.25, length=50)) < 50
    assert all(s.high - s.low <= 0.5 for s in room.record.skills("ABC", room.catalogue))
    assert len(Classroom("A", 4).run("placement", precision=0)) == 4


def test_placement_gives_learners_different_questions():
    room = Classroom("A", 200)
    firsts = [room.first("placement", learner=f"l{n}").question for n in range(100)]
    assert max(map(firsts.count, firsts)) <= 12


def test_review_asks_only_what_is_due():
    room = Classroom()
    room.master("A", time=300 * DAY)
    room.master("B")
    room.answer(["C0", "C1"], time=300 * DAY)
    due = {name: room.record.skill(name, room.catalogue).due_at for name in "AB"}
    first = min(due, key=due.get)
    advice = room.advice("review", "AB", at=due[first] - 60)
    assert (advice.recommendations, advice.in_play[0]) == ([], first)
    (found,) = room.advice("review", "AB", at=due[first] + DAY).recommendations
    assert found.skill == first
    assert "due since" in found.reason.sentence
    assert not room.advice("review", "AC", at=300 * DAY + 600).recommendations

    at = max(due.values()) + 400 * DAY
    found = room.advice("review", limit=3, at=at).recommendations
    assert found[-1].skill == "C"
    for each in found:
        now = room.record.skill(each.skill, room.catalogue, at).mastery
        assert f"is {int(now * 100)}%" in each.reason.sentence
        room.answer([each.question.id], time=at)
    assert not room.advice("review", at=at + 600).recommendations


def test_a_failed_review_goes_on_until_an_answer_is_right_and_returns_the_next_day():
    room = Classroom()
    room.master("A")
    at = 20 * DAY
    for correct in (False, False, True):
        room.answer([room.first("review", at=at).question.id], correct, at)
    assert room.advice("review", at=at).ending == "nothing due"
    assert room.first("review", at=at + DAY).skill == "A"


def test_weakest_starts_near_the_target_and_leaves_mastered_skills_for_last():
    logits = {
        f"{s}{n}": (x, x) for s, x in {"A": -2.6, "B": 0.8, "C": 3}.items() for n in range(20)
    }
    room = Classroom(logits=logits)
    assert room.first("weakest").skill == "B"
    room.master("B")
    assert [each.skill for each in room.advice("weakest", limit=40).recommendations].count("B") == 0
    room.answer(["C0", "C1", "C2"], correct=False)
    assert room.first("weakest").skill == "C"
    assert room.first("weakest", "B").skill == "B"


def test_target_keeps_to_a_skill_while_it_has_a_question_as_good_as_any():
    room = Classroom("ABCDEFGH", 400)
    taken = order(room.run("target", most=20))
    assert len(taken) < 8
    assert {s.status for s in room.record.skills(taken[:-1], room.catalogue)} == {"mastered"}


@given(st.floats(-4, 4), st.floats(0.05, 0.95))
def test_a_reason_says_near_only_if_it_is(logit, target):
    found = Classroom(logits={"A0": (logit, logit)}).first("target", target=target)
    if found.reason.sentence.startswith("Near"):
        assert abs(found.probability - target) <= 0.05
    else:
        chance, side = re.search(r"is (\d+)%, (\w+)", found.reason.sentence).groups()
        assert int(chance) == pytest.approx(100 * found.probability, abs=0.51)
        assert side == ("above" if found.probability > target else "below")


@pytest.mark.parametrize("level", [-5, -1, 0, 2, 5])
def test_a_shortlist_finds_what_scoring_every_question_would(level):
    dice = np.random.default_rng(0)
    usual = dice.normal(0.5, 1, 3000)
    own = level + 0.8 * usual + dice.normal(0, 0.4, 6).repeat(500) + dice.normal(0, 0.15, 3000)
    names = [f"{'ABCDEF'[n // 500]}{n}" for n in range(3000)]
    room = Classroom(logits=dict(zip(names, zip(usual, own, strict=True), strict=True)))
    room.answer(names[:1] * 1000)
    for target, near in {0.02: 0.01, 0.5: 0.051, 0.7: 0.051, 0.98: 0.01}.items():
        found = room.advice("target", limit=5, target=target).recommendations
        best = np.sort(abs(1 / (1 + np.exp(-own)) - target))[:5]
        distances = np.sort([abs(each.probability - target) for each in found])
        assert (distances <= np.maximum(best + TOLERANCE, near) + 1e-5).all()
    assert room.model.scored < 4 * 3000 / 3


def test_a_shortlist_finds_a_practised_skill_that_has_risen_far_above_its_difficulty():
    usual = np.linspace(-2, 2, 3000).tolist()
    logits = {f"B{n}": (x, x) for n, x in enumerate(usual)} | {"A0": (-1, 3), "A1": (-1, 3)}
    room = Classroom(logits=logits)
    room.answer(["A0"])
    assert room.first("target", target=0.99).question.id == "A1"


def test_equally_good_questions_take_turns_and_few_are_scored():
    room = Classroom(logits={f"A{n}": (0, 0) for n in range(1000)})
    assert room.advice("target") == room.advice("target")
    assert len(set(room.run("target", most=50))) > 40
    assert room.model.scored < 52 * 40
