"""The limits of a sitting, which hold under every strategy."""

from collections import Counter
from itertools import pairwise
from random import Random
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.mastery.attempt import DAY
from tests.tutoring.classroom import Classroom
from tutoring import recommendations
from tutoring.limits import MAX_REPEATS
from tutoring.reasons import Reason
from tutoring.strategies.learn import MAX_STINT
from tutoring.turn import Advice, Recommendation, Strategy

every_strategy = pytest.mark.parametrize("strategy", get_args(Strategy))


def any_room(dice):
    """Thin skills, questions with two skills or none, and a graph with units in it."""
    tags = ["".join(dice.sample("ABCD", dice.choice([0, 1, 1, 1, 2]))) for _ in range(20)]
    logits = {f"{own}{n}": (dice.uniform(-3, 3),) * 2 for n, own in enumerate(tags)}
    needs = {a: [b for b in "ABCDU" if b < a and dice.random() < 0.4] for a in "ABCDU"}
    return Classroom(needs=needs, logits=dict(list(logits.items())[: dice.randint(1, 20)]))


def any_learner(dice, names):
    ability, miskeyed = dice.choice([0, 0.25, 0.77, 1]), dice.choice([None, *names])
    return lambda name: name != miskeyed and dice.random() < ability


@every_strategy
@settings(max_examples=25)
@given(seed=st.integers(0))
def test_every_sitting_ends_within_its_limits(strategy, seed):
    dice = Random(seed)
    room = any_room(dice)
    names, goal = list(room.model.logits), dice.choice(["", "", "A", "DB", "U"])
    right, recent = any_learner(dice, names), dice.choice([None, None, 0, 2])
    room.answer(dice.choices(names, k=dice.choice([0, 40])), dice.random() < 0.8)
    pool = {name for name in names if not goal or set(name) & set(goal) - {"U"}}
    for now in (40 * DAY, 41 * DAY):
        most = MAX_REPEATS * len(names) + 1
        asked = room.run(strategy, goal, right=right, most=most, now=now, recent=recent)
        assert max(Counter(asked).values(), default=0) <= MAX_REPEATS
        for place, (before, name) in enumerate(pairwise(asked), 1):
            if name == before:
                times = Counter(asked[:place])
                for other in pool - {name}:
                    too_hard = room.model.logits[other][1] < -1.38
                    assert too_hard or times[other] == MAX_REPEATS


def test_no_strategy_can_get_round_the_limits(monkeypatch):
    def obstinate(turn):
        question = turn.catalogue.question("A0")
        (chance,) = yield [question]
        return Advice([Recommendation(question, chance, "A", Reason("", "", {}))])

    monkeypatch.setitem(recommendations._STRATEGIES, "review", obstinate)
    room = Classroom("A", 5)
    asked = room.run("review")
    assert asked[::2] == ["A0"] * MAX_REPEATS
    assert "A0" not in asked[1::2]
    assert room.advice("review").ending == "enough for now"


@pytest.mark.parametrize("strategy", ["learn", "target", "weakest"])
@pytest.mark.parametrize("size", [1, 2])
def test_a_guesser_is_stopped_and_tries_again_another_day(strategy, size):
    room = Classroom(logits={f"A{n}": (0, 0) for n in range(size)})
    for day in (1, 2):
        now = day * DAY
        assert len(room.run(strategy, right=lambda _: False, now=now)) == MAX_REPEATS * size
        assert room.advice(strategy, now=now + 3600).ending == "enough for now"


def test_a_request_with_an_answer_is_in_that_answers_sitting_however_old():
    room = Classroom("A", 2)
    room.answer(["A0", "A1"] * MAX_REPEATS, correct=False)
    assert room.advice(now=DAY).recommendations
    assert not room.advice(now=DAY, answering=True).recommendations


def test_learn_leaves_a_stuck_learner_for_the_day_and_does_not_go_on_to_what_needs_the_skill():
    room = Classroom("AB", 200, needs={"B": "A"})
    first, second = room.run_daily("learn", "B", right=lambda _: False, days=2)
    assert [name[0] for name in first + second] == ["A"] * 2 * MAX_STINT
    assert room.advice("learn", "B", now=2 * DAY).ending == "enough for now"


def test_a_wrongly_keyed_question_does_not_hold_up_what_follows():
    logits = {"A0": (0, 0)} | {f"B{n}": (1, 1) for n in range(20)}
    room = Classroom(logits=logits, needs={"B": "A"})
    room.run("learn", right=lambda name: name != "A0")
    assert room.record.skill("B", room.catalogue).status == "mastered"


@every_strategy
def test_skipped_questions_do_not_come_back(strategy):
    room, skipped = Classroom("A", 20), []
    room.answer([f"A{n}" for n in range(8, 20)], correct=strategy == "review")
    more = {"now": 90 * DAY, "precision": 0, "skip": skipped}
    while len(skipped) <= 20 and (advice := room.advice(strategy, **more)).recommendations:
        skipped.append(advice.recommendations[0].question.id)
    assert len(set(skipped)) == len(skipped) >= 8
    assert advice.ending == "no question left"


@pytest.mark.parametrize("strategy", ["learn", "target", "weakest"])
def test_a_struggler_repeats_easy_questions_rather_than_face_hopeless_ones(strategy):
    room = Classroom(logits={f"A{n}": (x, x) for n, x in enumerate([-2.4] * 4 + [0] * 7)})
    room.answer(list(room.model.logits), correct=False)
    asked = room.run(strategy, right=lambda _: False)
    assert set(asked) == {f"A{n}" for n in range(4, 11)}


@pytest.mark.parametrize("strategy", ["learn", "target", "weakest"])
def test_new_questions_get_their_share_of_turns(strategy):
    room = Classroom(logits={f"A{n}": (0.85 * (n % 2),) * 2 for n in range(100)})
    room.model.knows = lambda name: int(name[1:]) % 2
    firsts = [room.first(strategy, learner=f"l{n}") for n in range(400)]
    assert 0.43 < sum(each.reason.code == "new_question" for each in firsts) / 400 < 0.57


@pytest.mark.parametrize(("strategy", "size"), [("learn", 1), ("learn", 60), ("target", 10)])
def test_a_class_does_not_open_on_the_same_few_questions(strategy, size):
    room = Classroom("ABCDEFGHIJKL", size)
    firsts = Counter(room.first(strategy, learner=f"l{n}").question for n in range(200))
    assert max(firsts.values()) < 40
