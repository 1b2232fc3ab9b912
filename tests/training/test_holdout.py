import polars as pl
import pytest

from ingest.log import Log
from training.data import holdout
from training.data.holdout_rule import RULE


def log_of(count):
    ids = [f"learner {n}" for n in range(count)]
    return Log.from_rows(pl.DataFrame({"learner_id": ids, "question_id": "q", "correct": True}))


def learners(log):
    return set(log.answers["learner_id"])


@pytest.mark.parametrize("count", [5, 20, 2000])
def test_each_learner_is_in_one_part_and_some_decide_when_to_stop(count):
    log = log_of(count)
    training, stopping, unseen = map(learners, (*holdout.split(log), holdout.held_out(log)))
    assert sorted([*training, *stopping, *unseen]) == sorted(learners(log))
    assert 0 < len(stopping) < len(training)


def test_a_tenth_is_held_out_and_stays_so_as_the_log_grows():
    small, large = (learners(holdout.held_out(log_of(count))) for count in (500, 5000))
    assert small == large & learners(log_of(500))
    assert len(large) == pytest.approx(500, rel=0.15)


def test_the_rule_that_stored_bundles_name_does_not_change():
    assert RULE == "sha256-mod-10"
    assert learners(holdout.held_out(log_of(30))) == {
        "learner 2",
        "learner 5",
        "learner 8",
        "learner 9",
    }
