"""A course of one learner, or a few, learns too. The reviews are simulated."""

from datetime import UTC, datetime
from itertools import count, islice

import pytest

from app.inference.estimates import caught_up
from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.control import jobs, workers
from tests.support.flashcards import DAY, reviews
from tests.support.requests import answer, chances, ok, post
from tests.support.servers import wait_until
from training.data.holdout_rule import is_held_out
from training.promotion import FIRST_TRAINING


def learners(*, held_out):
    return (name for name in map("l{}".format, count()) if is_held_out(name) == held_out)


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


@pytest.mark.parametrize("held_out", [False, True])
def test_one_learners_reviews_teach_as_they_come_and_in_a_refit(held_out, database, start_replica):
    client, name, history = start_replica(), next(learners(held_out=held_out)), reviews(cards=80)
    last = history[-1]

    def curve():
        moments = (iso(last.time + days * DAY) for days in (1, 10, 100))
        return [chances(client, name, last.question_id, at=at)[0] for at in moments]

    for start in range(0, len(history), 150):
        some = history[start : start + 150]
        post(client, [answer(name, a.question_id, a.correct, timestamp=iso(a.time)) for a in some])
        sent = start + len(some)
        wait_until(lambda n=sent: database.read(caught_up).estimates.answers == n, "learning")
    streamed, before = curve(), database.read(caught_up).number
    post(client, answer("mistake"))
    ok(client.delete("/learners/mistake"))
    Upkeep(database.shared, Settings()).refit()
    after = database.read(caught_up)
    assert (after.number > before, after.estimates.answers) == (True, len(history))
    for soon, later, much_later in (streamed, curve()):
        assert soon > later > much_later
        assert much_later < soon - 0.15


def test_no_training_is_tried_until_there_are_enough_learners(database, start_replica):
    client, names = start_replica(), learners(held_out=False)
    few = [*islice(names, 5), next(learners(held_out=True))]

    def state():
        database.shared.write(workers.check_in, "a worker", True)
        Upkeep(database.shared, Settings()).schedule()
        summary = ok(client.get("/admin/learning"))["summary"]
        return database.read(jobs.count_by_status).get("queued", 0), "too few learners" in summary

    for first in range(0, FIRST_TRAINING, 1000):
        post(
            client, [answer(few[n % 6], f"q{n % 7}", n % 5 > 0) for n in range(first, first + 1000)]
        )
    assert state() == (0, True)
    post(client, answer(next(names)))
    assert state() == (1, False)
