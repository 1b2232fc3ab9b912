"""The memory model agrees with the `fsrs` package."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from fsrs import Card, Rating, Scheduler

from models.mastery import memory
from models.mastery.numbers import FLOATS

CARDS, REVIEWS = 40, 15
RANDOM = np.random.default_rng(0)
PASSED = RANDOM.random((REVIEWS, CARDS)) < np.linspace(0.1, 1, CARDS)
GAPS = RANDOM.choice([0, 0, 1, 2, 9, 60, 700], (REVIEWS, CARDS))


@pytest.fixture(scope="module")
def expected():
    """By review and card: the chance before it, and the stability and difficulty after it."""
    scheduler, found = Scheduler(enable_fuzzing=False), np.empty((REVIEWS, CARDS, 3))
    for n in range(CARDS):
        card, time = Card(n), datetime(2026, 1, 1, tzinfo=UTC)
        for review in range(REVIEWS):
            time += timedelta(days=int(GAPS[review, n]))
            chance = scheduler.get_card_retrievability(card, time)
            rating = Rating.Good if PASSED[review, n] else Rating.Again
            card, _ = scheduler.review_card(card, rating, time)
            found[review, n] = chance, card.stability, card.difficulty
    return found


def played(gaps, passed, xp):
    state = memory.first(passed[0], xp=xp)
    yield state.stability * 0, *state
    for days, result in zip(gaps[1:], passed[1:], strict=True):
        chance = memory.recall(state.stability, days)
        state = memory.reviewed(state, days, result, xp=xp)
        yield chance, *state


def test_all_cards_at_once(expected):
    found = np.array(list(played(GAPS, PASSED, np))).transpose(0, 2, 1)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_one_card_at_a_time(expected):
    for n in range(CARDS):
        found = list(played(GAPS[:, n].tolist(), PASSED[:, n].tolist(), FLOATS))
        np.testing.assert_allclose(found, expected[:, n], rtol=1e-9)


@pytest.mark.parametrize("retention", [0.7, 0.9, 0.97])
def test_an_interval_ends_when_recall_has_fallen_to_the_retention(retention):
    assert memory.recall(12.0, memory.interval(12.0, retention)) == pytest.approx(retention)
