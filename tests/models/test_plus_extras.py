"""Scores, durations and hints in qdkt-plus. The log is simulated."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from models.bundle import read_manifest
from models.interface import EXTRAS, Interaction, Question
from models.runtime.bundle_model import load_model
from training.batches import answered_questions
from training.data.simulate import simulate_course
from training.evaluation.evaluate import evaluate
from training.train import train

TRAINED_ON = pl.col("learner_id").rle_id() < 400
SETTINGS = {"epochs": 2, "units": 16}
extras = st.tuples(
    st.none() | st.floats(0, 1),
    st.none() | st.floats(0, 100) | st.floats(min_value=0),
    st.none() | st.integers(0, 5) | st.integers(0, 2**63),
)
steps = st.lists(st.tuples(st.integers(0, 5), st.booleans(), extras), min_size=1, max_size=10)


@pytest.fixture(scope="module")
def log():
    """Weak learners are slow and ask for hints. A tenth of the durations are missing."""
    log = simulate_course(learners=800, questions=20, skills=3, answers=12, seed=0)
    random, count = np.random.default_rng(0), len(log.answers)
    weakness, wrong = 1 - pl.col("correct").mean().over("learner_id"), ~pl.col("correct")
    seconds = (2 + 3 * weakness + pl.Series(random.normal(0, 0.5, count))).exp()
    answers = log.answers.with_columns(
        score=pl.when(wrong).then((1 - weakness) * pl.Series(random.random(count))).otherwise(1),
        duration_seconds=pl.when(pl.Series(random.random(count) < 0.9)).then(seconds),
        hints=(wrong * weakness * 4).cast(pl.Int32),
    )
    return replace(log, answers=answers)


def bare(log):
    return replace(log, answers=log.answers.drop(EXTRAS))


@pytest.fixture(scope="module")
def bundles(log, tmp_path_factory):
    """One that was trained with the extras, and one without."""
    paths = [tmp_path_factory.mktemp("extras") / "bundle" for _ in range(2)]
    for each, path in zip((log, bare(log)), paths, strict=True):
        train(each.filter(TRAINED_ON), path, settings=SETTINGS, device="cpu")
    return paths


@pytest.fixture(scope="module")
def model(bundles):
    return load_model(bundles[0])


@pytest.fixture(scope="module")
def bank(log):
    known = answered_questions(log)
    return [*known[::5], Question("new", known[0].skills), Question("untagged")]


def history_of(bank, drawn):
    return [Interaction(*bank[n], correct, None, *more) for n, correct, more in drawn]


def test_extras_improve_later_predictions_and_are_not_needed(log, model, bundles):
    unseen = log.filter(~TRAINED_ON)
    never = evaluate(load_model(bundles[1]), unseen)["auc"]
    assert evaluate(model, unseen)["auc"] > never + 0.02
    assert evaluate(model, bare(unseen))["auc"] > never - 0.003


def test_extras_that_do_not_help_unseen_learners_are_ignored(log, tmp_path):
    noise = np.random.default_rng(0).lognormal(2, 1, len(log.answers))
    noisy = replace(log, answers=bare(log).answers.with_columns(duration_seconds=noise))
    train(noisy.filter(TRAINED_ON), tmp_path / "bundle", settings=SETTINGS, device="cpu")
    model, unseen = load_model(tmp_path / "bundle"), noisy.filter(~TRAINED_ON)
    assert evaluate(model, unseen) == evaluate(model, bare(log).filter(~TRAINED_ON))


@given(steps, extras, steps)
def test_no_answers_own_extras_reach_its_prediction(model, bank, drawn, other, later):
    changed = [*drawn[:-1], (*drawn[-1][:2], other), *later]
    histories = [history_of(bank, drawn), history_of(bank, changed)]
    _, (first, second) = model.score([model.initial_state()] * 2, histories)
    assert_allclose(first, second[: len(first)], atol=1e-6)


@given(steps)
def test_any_extras_give_finite_predictions_alike_in_a_stream_and_a_batch(model, bank, drawn):
    history, state, streamed = history_of(bank, drawn), [model.initial_state()], []
    for answer in history:
        streamed.extend(model.predict(state, [[Question(*answer[:2])]])[0])
        state = model.advance(state, [[answer]])
    assert np.isfinite([*streamed, *model.predict(state, [bank])[0]]).all()
    assert_allclose(streamed, model.score([model.initial_state()], [history])[1][0], atol=1e-5)


@given(steps)
def test_with_the_same_extras_a_right_answer_leaves_every_chance_higher(model, bank, drawn):
    *earlier, last = history_of(bank, drawn)
    histories = [[*earlier, last._replace(correct=correct)] for correct in (False, True)]
    wrong, right = model.predict(model.advance([model.initial_state()] * 2, histories), [bank] * 2)
    assert (right > wrong).all()


def test_only_a_bundle_that_takes_extras_has_the_format_that_older_releases_refuse(bundles):
    assert [read_manifest(path).format_version for path in bundles] == [2, 1]


def test_a_model_that_was_trained_without_extras_ignores_them(log, bundles):
    model, few = load_model(bundles[1]), log.filter(pl.col("learner_id").rle_id() < 20)
    assert evaluate(model, few) == evaluate(model, bare(few))
