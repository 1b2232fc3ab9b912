from math import log, sqrt
from statistics import median

import polars as pl
import pytest

from ingest.log import Log
from models.starter import Starter
from training.evaluation.benchmark.curves import band_label, calibration_curve, history_curve
from training.evaluation.benchmark.direction import direction
from training.evaluation.benchmark.figures import LABELS, mean_and_spread, prediction_figures


def test_a_model_that_only_knows_which_questions_are_easy():
    predictions = pl.DataFrame(
        [
            (0, "easy", True, True, 0.8),
            (0, "hard", True, False, 0.4),
            (0, "hard", False, True, 0.4),
            (1, "easy", True, False, 0.8),
            (1, "easy", False, True, 0.8),
            (1, "hard", True, False, 0.4),
        ],
        ["learner", "question_id", "first_attempt", "correct", "probability"],
        orient="row",
    )
    assert prediction_figures(predictions) == pytest.approx(
        {
            "auc": 6 / 9,
            "log_loss": -log(0.8 * 0.6 * 0.4 * 0.2 * 0.8 * 0.6) / 6,
            "accuracy": 4 / 6,
            "rmse": sqrt((0.04 + 0.16 + 0.36 + 0.64 + 0.04 + 0.16) / 6),
            "auc_within_questions": 0.5,
            "auc_within_learners": 0.75,
            "auc_first_attempts": 2.5 / 3,
            "calibration_error": ((0.8 - 2 / 3) + (0.4 - 1 / 3)) / 2,
        }
    )


def test_mean_and_spread_go_over_the_rounds_that_define_a_figure():
    undefined = dict.fromkeys(LABELS)
    rounds = [undefined | {"auc": auc} for auc in (0.6, None, 0.7, 0.8)]
    rounds[0]["rmse"] = 0.4
    mean, spread = mean_and_spread(rounds)
    assert mean == pytest.approx(undefined | {"auc": 0.7, "rmse": 0.4})
    assert spread == pytest.approx(undefined | {"auc": 0.1})


def test_curves_band_histories_by_doubling_and_leave_out_thin_points():
    history = pl.Series([0, 1, 2, 3, 4, 7] * 30 + [8])
    predictions = pl.DataFrame({"history": history, "correct": history % 3 != 0}).with_columns(
        probability=pl.when(history < 8).then(0.9).otherwise(0.1)
    )
    curve = history_curve(predictions)
    assert [band_label(band) for band in curve["band"]] == ["0", "1", "2\u20133", "4\u20137"]
    assert curve["accuracy"].to_list() == [0, 1, 0.5, 1]
    [point] = calibration_curve(predictions).select("predicted", "observed", "answers").rows()
    assert point == pytest.approx((0.9, 2 / 3, 180))


def log_of(*answers):
    """From (learner, question, skills), with a letter for each skill."""
    rows = [(learner, question, list(skills), True) for learner, question, skills in answers]
    schema = {"learner_id": str, "question_id": str, "skills": pl.List(str), "correct": bool}
    return Log.from_rows(pl.DataFrame(rows, schema, orient="row"))


def starter_gap(answers, of_skill):
    """What one more success adds to a skill's rate, itself and through the overall rate."""
    return (1 + 2 / (answers + 2)) / (of_skill + 2)


def test_each_probe_starts_from_its_own_history():
    training = log_of(("t", "q1", "a"), ("t", "q2", "a"), ("t", "alone", "b"))
    test = log_of(
        *[("x", "alone", "b"), ("x", "q1", "a"), ("x", "alone", "b"), ("x", "q2", "a")],
        *[("x", "q1", "a"), ("y", "new", "a")],
    )
    gaps = [starter_gap(2, 1), starter_gap(4, 2), starter_gap(5, 3), starter_gap(1, 1)]
    found = direction(Starter(), training, test, 0)
    assert found == pytest.approx({"direction": 1, "direction_gap": median(gaps)})


class Moved(Starter):
    """Goes by the last result alone, and moves each question as far as `moves` says."""

    def __init__(self, **moves):
        self.moves = moves

    def advance(self, states, histories):
        return [new[-1].correct if new else old for old, new in zip(states, histories, strict=True)]

    def predict(self, states, questions, at=None):
        return [
            [0.5 + right * self.moves[asked.id]]
            for right, (asked,) in zip(states, questions, strict=True)
        ]


def test_direction_asks_another_question_and_counts_no_tie():
    training = log_of(*[("t", f"{skill}{nth}", skill) for skill in "abc" for nth in (1, 2)])
    test = log_of(*[("x", f"{skill}1", skill) for skill in "aabbc" * 4])
    model = Moved(a1=0.4, a2=0.2, b1=0.4, b2=-0.1, c1=0.4, c2=0)
    assert direction(model, training, test, 0) == {"direction": 0.4, "direction_gap": 0}


def test_where_each_question_is_a_skill_it_is_asked_itself():
    skills = log_of(("x", "a", "a"), ("x", "b", "b"), ("x", "a", "a"))
    found = direction(Moved(a=0.25, b=-0.1), skills, skills, 0)
    assert found == pytest.approx({"direction": 2 / 3, "direction_gap": 0.25})


def test_direction_has_no_meaning_without_tags():
    untagged = log_of(("x", "q1", ""), ("x", "q2", ""))
    assert direction(Starter(), untagged, untagged, 0) == {"direction": None, "direction_gap": None}
