import polars as pl
import pytest

from ingest.log import Log
from models.errors import UserError
from training.data.folds import split_round, with_folds


def log_of(learners, folds=None):
    rows = {"learner_id": list(learners), "question_id": "q", "correct": True, "fold": folds}
    return Log.from_rows(pl.DataFrame(rows))


def folds_by_learner(log):
    return set(log.answers.select("learner_id", "fold").iter_rows())


def test_seeded_folds_are_even_and_follow_the_seed_but_not_the_order_of_rows():
    learners = "abcdefghijklmnopqrst"
    dealt = folds_by_learner(with_folds(log_of(learners * 2), 1))
    assert sorted(fold for _, fold in dealt) == sorted([1, 2, 3, 4, 5] * 4)
    assert folds_by_learner(with_folds(log_of(learners[::-1]), 1)) == dealt
    assert folds_by_learner(with_folds(log_of(learners), 2)) != dealt


@pytest.mark.parametrize(
    ("fold", "parts"), [(0, ["cd", "b", "a"]), (2, ["ad", "c", "b"]), (7, ["bc", "a", "d"])]
)
def test_a_round_tests_on_its_fold_stops_on_the_next_and_trains_on_the_rest(fold, parts):
    log = with_folds(log_of("abcd", [0, 2, 3, 7]), 0)
    assert ["".join(part.answers["learner_id"]) for part in split_round(log, fold)] == parts


@pytest.mark.parametrize(
    ("learners", "folds", "message"),
    [
        ("abca", [1, 2, 3, 2], "1 of the learners have answers in several folds"),
        ("abcd", [1, 2, 3, None], "empty for 1 of the answers"),
        ("abcd", [1, 2, 1, 2], "needs 3 folds"),
        ("abcd", None, "the log has 4"),
    ],
)
def test_folds_that_would_leak_or_not_suffice_are_refused(learners, folds, message):
    with pytest.raises(UserError, match=message):
        with_folds(log_of(learners, folds), 0)
