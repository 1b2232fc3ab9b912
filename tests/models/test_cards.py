"""A learner's memory of each question, in the live state, on simulated answers."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from fsrs import Card, Rating, Scheduler
from hypothesis import given
from hypothesis import strategies as st

from models.interface import Interaction, Question
from models.live import cards
from models.live.estimates import Estimates
from models.live.keys import keys_of
from models.live.model import Live
from models.live.refit import History, learn_histories, refit
from models.live.state import WINDOW, memories
from models.starter import Starter
from tests.support.flashcards import DAY, START, reviews
from training.evaluation.metrics import metrics

OFF = Live(Starter(), None)
answers = st.builds(
    Interaction,
    st.sampled_from("abcdef"),
    st.just(()),
    st.booleans(),
    st.none() | st.floats(START, START + 400 * DAY) | st.floats(-1e10, 1e11),
    received=st.none() | st.floats(START, START + 400 * DAY),
)


@pytest.fixture(scope="module")
def live():
    return Live(Starter(), refit(Starter(), [History(reviews(cards=400))]))


def state_after(history):
    return OFF.advance([OFF.initial_state()], [history])[0]


def card_of(history, question):
    return cards.find(memories(state_after(history)), keys_of([Question(question)])[0])[0]


def on_days(*results):
    return [Interaction("q", (), correct, START + day * DAY) for day, correct in results]


def others(time):
    return [Interaction(f"other {n}", (), n % 5 > 0, time) for n in range(2 * WINDOW)]


def test_a_card_is_that_of_the_fsrs_package_however_much_lies_between():
    history = on_days((0, False), (0.01, True), (2.01, True), (9.01, False), (12.01, True))
    scheduler, theirs = Scheduler(enable_fuzzing=False), Card()
    for answer in history:
        rating, time = Rating.Good if answer.correct else Rating.Again, answer.time
        theirs = scheduler.review_card(theirs, rating, datetime.fromtimestamp(time, UTC))[0]
    ours = card_of([each for own in history for each in (own, *others(own.time))], "q")
    assert ours["stability"] == pytest.approx(theirs.stability, rel=1e-5)
    assert ours["difficulty"] == pytest.approx(theirs.difficulty, rel=1e-5)
    assert ours[["right", "wrong", "lapses", "results"]].tolist() == (3, 2, 1, 0b01101)
    assert ours["time"] == history[-1].time
    assert card_of(history, "never")["key"] == 0


def test_an_answer_without_a_time_counts_when_it_was_received(live):
    timed = on_days((0, True), (3, True), (10, False))
    untimed = [each._replace(time=None, received=each.time) for each in timed]
    assert card_of(untimed, "q") == card_of(timed, "q")
    states, moments = [state_after(untimed)] * 3, [None, START + 10 * DAY + 60, START + 40 * DAY]
    at_once, soon, later = live.predict(states, [[Question("q")]] * 3, moments)
    assert at_once == soon > later + 0.05


def test_cramming_earns_no_stability_and_overflows_no_count():
    card = card_of(on_days(*((n / 1e4, True) for n in range(600))), "q")
    assert card["stability"] < 3
    assert card["right"] == 255


@given(st.lists(answers, max_size=30), st.lists(st.integers(0, 30), max_size=4))
def test_any_pieces_give_the_state_of_the_whole_and_finite_chances(live, history, cuts):
    states, ends = [live.initial_state()], sorted(cuts)
    for start, end in zip([0, *ends], [*ends, None], strict=True):
        states = live.advance(states, [history[start:end]])
    assert states == [state_after(history)]
    assert len(memories(states[0])) == len({answer.question_id for answer in history})
    for at in (None, 0.0, 1e11):
        assert np.isfinite(live.predict(states, [list(map(Question, "abz"))], [at])[0]).all()


def test_one_learners_reviews_are_learned_from_and_beat_a_constant():
    history = reviews(cards=400)
    estimates, chances = learn_histories(Starter(), Estimates.empty("starter"), [History(history)])
    assert estimates.answers == len(history)
    correct, later = (
        np.array([answer.correct for answer in history]),
        slice(len(history) // 2, None),
    )
    constant = np.full(len(history), correct[later].mean())
    ours, theirs = (metrics(correct[later], each[later]) for each in (chances, constant))
    assert ours["log_loss"] < theirs["log_loss"] - 0.03


def test_a_chance_falls_with_time_and_less_after_spaced_success(live):
    def curve(*results):
        end = START + results[-1][0] * DAY
        states = [state_after(on_days(*results) + others(end))] * 4
        moments = [end + days * DAY for days in (1, 4, 15, 60)]
        return np.concatenate(live.predict(states, [[Question("q")]] * 4, moments))

    spaced = curve((0, True), (3, True), (10, True))
    crammed = curve((10, True), (10, True), (10, True))
    lapsed = curve((0, True), (3, True), (10, False))
    assert (np.diff([spaced, crammed, lapsed]) < 0).all()
    assert (spaced[1:] > crammed[1:]).all()
    assert (spaced > lapsed).all()


def test_a_refit_counts_lapses_in_full_though_they_are_the_cards_that_get_repeated():
    history, random = [], np.random.default_rng(0)
    for day in range(28):
        for card in map(str, random.permutation(100)):
            results = [True] if random.random() < 0.7 else [False, True, True, True, True]
            time = float(START + day * DAY + len(history))
            history += [Interaction(card, (), result, time) for result in results]
    _, chances = learn_histories(Starter(), Estimates.empty(Starter().version), [History(history)])
    opens = np.array([a.question_id != b.question_id for a, b in pairwise(history)])[3000:]
    missed = chances[3001:] - [answer.correct for answer in history[3001:]]
    assert abs(missed[opens].mean()) < 0.05
