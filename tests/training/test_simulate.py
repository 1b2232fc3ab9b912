from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ingest.log import ANSWERS, QUESTIONS, Log
from training.data.simulate import Simulation, simulate_course

NOW = 1.7e9


def test_a_course_has_the_size_asked_for():
    log = simulate_course(learners=50, questions=90, skills=30, answers=40)
    assert (log.answers.schema, log.questions.schema) == (ANSWERS, QUESTIONS)
    assert (len(log.answers), log.answers["learner_id"].n_unique()) == (2000, 50)
    assert len(log.questions) == log.questions["text"].n_unique() == 90
    assert set(log.questions["skills"].list.len()) == {1, 2}
    assert {"Decimals", "Skill 30"} < set(log.questions["skills"].explode())
    assert log.answers.select("learner_id", "fold").unique()["fold"].sort().to_list() == sorted(
        [1, 2, 3, 4, 5] * 10
    )


def test_the_seed_fixes_the_course():
    assert_frame_equal(simulate_course(seed=3).answers, simulate_course(seed=3).answers)
    assert not simulate_course(seed=3).answers.equals(simulate_course(seed=4).answers)


def test_answers_are_in_order_and_over_by_the_end():
    end = datetime(2024, 3, 1, tzinfo=UTC)
    answers = simulate_course(end=end).answers
    assert_frame_equal(Log.from_rows(answers).answers, answers, check_column_order=False)
    assert 0 <= (end - answers["timestamp"].max()).days < 1
    gaps = answers.select(pl.col("timestamp").diff().over("learner_id")).to_series()
    assert gaps.dt.total_seconds().min() >= 1


def test_answers_follow_the_true_chances():
    course, everyone = Simulation(learners=20_000), np.arange(20_000)
    chances = course.chances(everyone, 5, NOW)
    correct = course.step(everyone, 5, NOW)
    for half in (chances < np.median(chances), chances >= np.median(chances)):
        assert correct[half].mean() == pytest.approx(chances[half].mean(), abs=0.02)


def test_practice_raises_one_skill_and_some_of_it_fades():
    course = Simulation()
    before = course.chances(0, 0, NOW)
    for _ in range(10):
        course.step(0, 0, NOW)
    after, later = (course.chances(0, 0, NOW + days * 86_400) for days in (0, 60))
    assert before < later < after
    assert course.chances(1, 0, NOW) == Simulation().chances(1, 0, NOW)
    untouched = [
        n for n, tags in enumerate(course.questions["skills"]) if "Place value" not in tags
    ]
    np.testing.assert_array_equal(
        course.chances(0, np.array(untouched), NOW),
        Simulation().chances(0, np.array(untouched), NOW),
    )
