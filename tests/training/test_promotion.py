"""The rule by which a retrained model takes over, on simulated answers."""

import numpy as np
import pytest

from models.interface import Interaction, Question
from models.live.model import Live
from models.live.refit import History, refit
from models.runtime.bundle_model import load_model
from models.starter import Starter
from training.promotion import judge, next_training


class Peeking(Starter):
    """Leans towards each answer's result by `lean`, or away from it."""

    version = "peeking"

    def __init__(self, lean, questions=()):
        self._lean, self._questions = lean, questions

    def questions(self):
        return self._questions

    def score(self, states, histories):
        leaning = [
            [0.5 + self._lean(answer) * (2 * answer.correct - 1) for answer in own]
            for own in histories
        ]
        return self.advance(states, histories), [np.array(own, np.float32) for own in leaning]


@pytest.fixture(scope="module")
def parts(course):
    histories = [[answer._replace(skills=()) for answer in own] for own in course.histories()]
    return histories[:100], list(map(History, histories[170:]))


@pytest.fixture(scope="module")
def served(parts):
    return Live(Starter(), refit(Starter(), map(History, parts[0])))


def test_training_is_due_at_each_doubling():
    assert [next_training(answers) for answers in (0, 100, 5000, 70_000)] == [
        5000,
        5000,
        10_000,
        140_000,
    ]


def test_a_clearly_better_model_takes_over_with_its_estimates(served, parts, course):
    bank = [Question(name) for name in course.questions["question_id"]]
    verdict = judge(served, Peeking(lambda _: 0.4, bank), *parts)
    assert verdict.better
    assert verdict.estimates.model == "peeking"
    assert verdict.metrics["new"]["log_loss"] < verdict.metrics["active"]["log_loss"]


def test_the_same_model_does_not_take_over(served, parts):
    verdict = judge(served, Starter(), *parts)
    assert not verdict.better
    assert "within chance" in verdict.reason


def test_beating_the_bare_model_is_not_enough(served, course, bundle_of):
    histories = list(course.histories())
    parts = histories[:150], list(map(History, histories[150:]))
    skill_only = load_model(bundle_of("dkt"))
    assert judge(Live(Starter(), None), skill_only, *parts).better
    assert not judge(served, skill_only, *parts).better


def test_a_gain_on_one_learner_is_chance():
    def answers(name):
        return [Interaction(name, (), n % 2 == 0) for n in range(100)]

    lucky = Peeking(lambda answer: 0.4 if answer.question_id == "lucky" else 0)
    held_out = [answers("lucky"), *(answers("q") for _ in range(5))]
    verdict = judge(Live(Peeking(lambda _: 0), None), lucky, [], list(map(History, held_out)))
    assert verdict.metrics["new"]["log_loss"] < verdict.metrics["active"]["log_loss"] - 0.05
    assert not verdict.better


@pytest.mark.parametrize("learning", [True, False])
def test_answers_that_the_candidate_was_trained_on_are_not_judged(served, parts, learning):
    trained = {answer for own, *_ in parts[1] for answer in own[:-3]}
    overfit = Peeking(lambda answer: 0.4 if answer in trained else -0.1)
    unseen = [History(own, len(own[:-3])) for own, *_ in parts[1]]
    verdict = judge(served if learning else Live(Starter(), None), overfit, parts[0], unseen)
    assert verdict.metrics["new"]["answers"] == sum(len(own[-3:]) for own, *_ in parts[1])
    assert not verdict.better


def test_too_few_held_out_learners_are_no_comparison(served, parts):
    verdict = judge(
        served, Peeking(lambda _: 0.4), parts[0], [History(own[:40]) for own, *_ in parts[1][:2]]
    )
    assert not verdict.better
    assert "No fair comparison" in verdict.reason
