"""Placement along prerequisites, and what is inferred from it."""

import math
import sys
from itertools import pairwise, product
from random import Random

import pytest

from models.mastery.attempt import DAY
from tests.tutoring.classroom import Classroom
from tutoring.entries import StoredSkill
from tutoring.graph import Graph
from tutoring.inference import Inference
from tutoring.propagation import propagate, steps

CHAIN = "ABCDEFGHIJKL"


def chain(skills=CHAIN, size=30):
    return Classroom(skills, size, needs={above: [below] for below, above in pairwise(skills)})


def inferred(room):
    inference = Inference(room.record, room.catalogue)
    return "".join(filter(inference.is_inferred, room.catalogue.skills))


def passed(room):
    skills = room.record.skills(CHAIN, room.catalogue)
    return {each.skill for each in skills if each.status == "mastered"}.union(inferred(room))


def placed(known):
    room = chain()
    room.run("placement", right=lambda name: name[0] in known)
    return room


@pytest.mark.parametrize("goal", ["", "L", CHAIN])
def test_learn_starts_at_the_frontier_that_placement_found(goal):
    for frontier, first in enumerate(CHAIN):
        room, known = chain(), CHAIN[:frontier]
        assert len(room.run("placement", goal, right=lambda q, k=known: q[0] in k)) <= 20
        assert passed(room) == set(known)
        assert room.first("learn", goal).skill == first


def test_it_places_learners_who_guess_and_slip_to_within_one_skill():
    dice, near = Random(3), 0
    for number in range(39):
        room, known = chain(size=12), CHAIN[: number % 13]
        chances = {skill: 0.9 if skill in known else 0.25 for skill in CHAIN}
        room.run(
            "placement", right=lambda q, c=chances: dice.random() < c[q[0]], learner=str(number)
        )
        near += len(passed(room) ^ set(known)) <= 1
    assert near >= 33


def test_learn_goes_back_to_inferred_skills_when_the_learner_fails():
    room = placed("ABCDEF")
    asked = room.run("learn", "L", right=lambda name: name[0] in "ABCD", most=40)
    skills = [name[0] for name in asked]
    assert list(dict.fromkeys(skills))[:2] == ["G", "F"]
    assert max(skills, key=skills.count) == "E"
    assert inferred(room) in ("ABC", "ABCD")


def test_a_skill_that_is_named_as_the_goal_is_taught_though_it_was_inferred():
    assert placed("ABCDEF").first("learn", "C").skill == "C"


def test_inference_moves_no_mastery():
    linked, plain = chain(), Classroom(CHAIN)
    for room in (linked, plain):
        room.master("H")
    assert (inferred(linked), inferred(plain)) == ("ABCDEFG", "")
    assert linked.record.skills(CHAIN, linked.catalogue) == plain.record.skills(
        CHAIN, plain.catalogue
    )


def test_nothing_is_inferred_from_failures_one_guess_or_against_a_skills_own_answers():
    room = chain()
    room.answer(["L0"], False)
    room.answer(["K0"])
    assert inferred(room) == ""
    room.master("K")
    room.master("J")
    room.answer(["C0", "C1", "C2"], False)
    assert "C" not in inferred(room)
    assert "I" in inferred(room)


def test_beliefs_on_a_tree_are_those_of_summing_over_every_state():
    needs = {"B": "A", "C": "B", "D": "B", "E": "A", "F": "E"}
    graph = Graph({name: StoredSkill((below,)) for name, below in needs.items()})
    step, ratios = steps(graph, range(6), 0.4), {1: 0.3, 2: 9.0, 3: 0.5, 5: 4.0}
    weights = {}
    for state in product((0, 1), repeat=6):
        chances = [step[n] * all(state[each] for each in graph.below[n]) for n in range(6)]
        weights[state] = math.prod(
            chance * ratios.get(n, 1) if state[n] else 1 - chance
            for n, chance in enumerate(chances)
        )
    exact = {n: sum(w * s[n] for s, w in weights.items()) / sum(weights.values()) for n in step}
    assert propagate(graph, step, ratios) == pytest.approx(exact)


def test_one_wrong_answer_does_not_end_it():
    for room in (Classroom("A"), chain("AB")):
        assert len(room.run("placement", right=lambda _: False, precision=0.5)) == 5


def test_earlier_answers_do_not_end_it():
    def practised():
        room = chain()
        room.answer([f"{skill}{n}" for skill in CHAIN[:5] for n in range(4)])
        return room

    assert len(practised().run("placement", now=DAY, precision=0)) == 20
    assert len(practised().run("placement", since=20, precision=0)) == 20
    assert len(practised().run("placement", length=15, precision=0)) == 10
    room = practised()
    room.answer(["A0"])
    assert len(room.run("placement", precision=0)) == 20


def test_a_whole_test_that_is_fetched_at_once_leaves_nobody_stuck():
    room = Classroom("AB")
    found = room.advice("placement", limit=20).recommendations
    room.answer([each.question.id for each in found], False)
    assert len(found) == 14
    assert not any(each.stuck for each in room.record.skills("AB", room.catalogue))


def test_right_answers_after_a_placement_do_not_make_a_learner_stuck():
    room = Classroom("A")
    room.run("placement", right=lambda _: False, precision=0)
    for _ in range(5):
        room.answer([room.first().question.id])
        assert not room.record.skill("A", room.catalogue).stuck


@pytest.mark.parametrize("seed", range(40))
def test_it_ends_repeats_nothing_and_leaves_nobody_stuck(seed):
    dice = Random(seed)
    skills = CHAIN[: dice.choice([0, 1, 2, 5, 12])]
    names = [
        "".join(dice.sample(skills, min(len(skills), dice.randrange(3)))) + str(n)
        for n in range(dice.choice([1, 8, 70]))
    ]
    needs = {s: dice.sample(skills[:n], min(n, dice.randrange(3))) for n, s in enumerate(skills)}
    room = Classroom(needs=needs, logits={name: (dice.gauss(0, 2),) * 2 for name in names})
    chance, length = dice.choice([0, 0.4, 0.9]), dice.choice([7, 20, 45])
    asked = room.run("placement", right=lambda _: dice.random() < chance, length=length)
    assert min(5, len(names)) <= len(set(asked)) == len(asked) <= length
    assert not any(each.stuck for each in room.record.skills(room.catalogue.skills, room.catalogue))


@pytest.mark.parametrize("strategy", ["learn", "placement"])
def test_a_chain_ten_times_as_long_takes_no_more_work(strategy):
    def calls(length):
        skills = [chr(0x4E00 + n) for n in range(length)]
        room, made = chain(skills, 1), []
        room.answer([f"{skill}0" for skill in skills[length // 2 :][:8]])
        assert room.first(strategy, skills[-1]).skill > skills[length // 2 - 400]
        sys.setprofile(lambda *_: made.append(None))
        try:
            room.first(strategy, skills[-1])
        finally:
            sys.setprofile(None)
        return len(made)

    assert calls(15_000) < 1.2 * calls(1500)
