"""What qdkt-plus promises beyond the suite for every model. The logs are simulated."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime as ort
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from models.bundle import ADVANCE, PREDICT
from models.interface import Interaction, Question
from models.live.estimates import Estimates
from models.live.refit import History, learn_histories
from models.networks.base import Answers, Asked
from models.networks.plus import backbone
from models.networks.plus.difficulty import COLUMNS
from models.networks.plus.features import TRUST
from models.networks.plus.network import QDKTPlus
from models.runtime.bundle_model import load_model
from models.settings import PlusSettings
from models.vocabulary import Vocabulary
from training.batches import answered_questions, to_sequences
from training.data import holdout
from training.data.simulate import simulate_course
from training.evaluation.evaluate import evaluate, predict_log
from training.evaluation.metrics import calibration_error, metrics
from training.train import train

NOW, MINUTE, DAY = 1.7e9, 60.0, 86_400.0


@pytest.fixture(scope="module")
def model(bundle_of):
    return load_model(bundle_of("qdkt-plus"))


@pytest.fixture(scope="module")
def bank(course):
    return answered_questions(course)


@pytest.fixture(scope="module")
def sequences(course, bank):
    return to_sequences(course, Vocabulary(bank))


@pytest.fixture(scope="module")
def solve(bank):
    """Gives a network, with the last 20 learners as the stopping ones, and its features."""

    def solved(sequences):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            network = QDKTPlus(Vocabulary(bank), PlusSettings(units=16)).eval()
            features = network.solve(sequences, len(sequences.starts) - 21, seed=0)
            for weight in network.parameters():  # Weights that no training would choose
                weight.data += 0.15 * torch.randn_like(weight)
        return network.requires_grad_(False), features.float()

    return solved


@pytest.fixture(scope="module")
def scrambled(solve, sequences):
    return solve(sequences)[0]


def practice(bank, count=12, gap=MINUTE):
    return [Interaction(*bank[n % 8], n % 4 > 0, NOW + gap * n) for n in range(count)]


def read(model, history, questions, at=None):
    return model.predict(model.advance([model.initial_state()], [history]), [questions], [at])[0]


@given(
    st.lists(st.tuples(st.sampled_from([0, 1, 1, 2, 30]), st.booleans()), min_size=1, max_size=25),
    st.sampled_from([np.nan, NOW + 30 * DAY]),
)
def test_a_right_answer_leaves_every_chance_higher_whatever_the_weights(scrambled, answers, at):
    tags = torch.tensor(scrambled.tags)
    question, correct = torch.tensor([answers, answers]).unbind(-1)
    correct[:, -1] = torch.tensor([0, 1])
    times = NOW + MINUTE * torch.arange(len(answers)).double().expand(2, -1)
    given = Answers(question, tags[question], correct, times, torch.empty(*question.shape, 0))
    _, state = scrambled.advance(scrambled.initial_state(2), given)
    every = torch.arange(len(tags)).expand(2, -1)
    asked = Asked(every, tags[every], torch.tensor([at, at], dtype=torch.float64))
    wrong, right = scrambled.predict(state, asked)
    assert (right - wrong > 0.019).all()


def test_no_answers_own_result_is_in_its_question_statistics(solve, sequences):
    """Flipping a learner's results moves the others' statistics, and hardly that learner's."""
    own = np.arange(len(sequences)) < sequences.starts[1]
    flipped = replace(sequences, correct=sequences.correct ^ own)
    change = solve(sequences)[1] - solve(flipped)[1]
    moved = change[:, TRUST : TRUST + COLUMNS].abs().mean(1).numpy()
    assert moved[own].mean() < moved[~own].mean() / 10


def test_training_sees_the_features_that_serving_computes(solve, sequences, monkeypatch):
    monkeypatch.setattr(backbone.Difficulties, "on", lambda self, used: self)
    network, features = solve(sequences)
    places = np.arange(*sequences.starts[-2:])[None]
    answers, state = Answers.at(sequences, places), network.initial_state(1)
    real = torch.ones_like(answers.correct)
    trained, _, _ = network.second_stage(state, answers, features[places], real)
    assert_allclose(trained, network.advance(state, answers)[0], atol=0.02)  # Half precision


def test_a_later_moment_shows_forgetting(model, bank):
    history, asked = practice(bank), bank[:8]
    gaps = [-DAY, 0, 29 * MINUTE, DAY, 30 * DAY, 10**5 * DAY]
    past, now, soon, day, month, ages = (
        read(model, history, asked, history[-1].time + gap) for gap in gaps
    )
    for same in (past, now, soon):
        assert_allclose(same, read(model, history, asked), atol=1e-6)
    assert ((now > day) & (day > month) & (month > ages) & (ages > 0.02)).all()
    assert (now - month).mean() > 0.02


def test_nothing_is_forgotten_since_an_unknown_time(model, bank):
    untimed = [*practice(bank), Interaction(*bank[0], True)]
    for history in ([], untimed):
        assert_allclose(read(model, history, bank, NOW + 9 * DAY), read(model, history, bank))


def test_a_missing_time_is_not_a_zero_gap(model, bank):
    at_once = practice(bank, gap=0)
    untimed = [answer._replace(time=None) for answer in at_once]
    assert np.abs(read(model, at_once, bank) - read(model, untimed, bank)).max() > 1e-3


def test_a_plain_score_does_not_know_the_gap_before_its_answer(model, bank):
    history = practice(bank)
    delayed = [*history[:-1], history[-1]._replace(time=NOW + 50 * DAY)]
    _, (prompt, late) = model.score([model.initial_state()] * 2, [history, delayed])
    assert_allclose(prompt, late, atol=1e-6)


def after_20_000_answers(model, bank, practised):
    """The mean prediction for a learner who gets 20% right, and for one who gets 85%."""
    random = np.random.default_rng(0)
    for rate in (0.2, 0.85):
        history = [
            Interaction(*practised[index], random.random() < rate, NOW + MINUTE * step)
            for step, index in enumerate(random.integers(len(practised), size=20_000))
        ]
        yield read(model, history, [*bank, Question(None)]).mean()


def test_after_20_000_answers_predictions_still_follow_the_results(model, bank):
    others = [each._replace(id=f"{each.id}/{n}") for each in bank for n in range(200)]
    weak, strong = after_20_000_answers(model, bank, [*bank, *others])
    assert 0.05 < weak < 0.55 < 0.7 < strong < 0.98


def test_learners_stay_apart_once_every_count_of_repeats_is_full(model, bank):
    """Full counts are alike for both, and lower both predictions by a seed-dependent amount."""
    weak, strong = after_20_000_answers(model, bank, bank)
    assert strong - weak > 0.5


def test_it_keeps_up_with_logistic_on_a_small_sparse_log(tmp_path):
    log = simulate_course(learners=300, questions=200, skills=6, answers=40, seed=1)
    few = pl.col("learner_id").rle_id() < 40
    aucs = {}
    for name in ("logistic", "qdkt-plus"):
        train(log.filter(few), tmp_path / name, model=name, device="cpu")
        aucs[name] = evaluate(load_model(tmp_path / name), log.filter(~few))["auc"]
    assert aucs["qdkt-plus"] > aucs["logistic"] - 0.002


def test_new_questions_beat_their_skills_success_rate(course, bank, tmp_path):
    new = pl.col("question_id").is_in([question.id for question in bank[::5]])
    train(course.filter(~new), tmp_path / "bundle", device="cpu")
    unseen = holdout.held_out(course)
    rows = unseen.answers.select(new).to_series().to_numpy()
    chances = predict_log(load_model(tmp_path / "bundle"), unseen)[rows]
    by_skill = course.filter(~new).answers.group_by(skill=pl.col("skills").list.first())
    rates = dict(by_skill.agg(pl.mean("correct")).rows())
    answers = unseen.filter(new).answers
    typical = np.array([rates[skills[0]] for skills in answers["skills"]])
    ours, theirs = (metrics(answers["correct"].to_numpy(), each) for each in (chances, typical))
    assert ours["auc"] > theirs["auc"]
    assert ours["log_loss"] < theirs["log_loss"]


def test_a_small_bank_that_doubles_gets_calibrated_predictions(tmp_path):
    log = simulate_course(learners=300, questions=120, skills=30, answers=60, seed=1)
    new = pl.col("question_id").is_in(log.questions["question_id"][::2].to_list())
    earlier = pl.col("learner_id").rle_id() < 200
    later = log.filter(~earlier)
    rows = later.answers.select(new).to_series().to_numpy()
    correct, histories = later.answers["correct"].to_numpy()[rows], list(later.histories())

    def errors(seed):
        train(log.filter(earlier).filter(~new), tmp_path / str(seed), device="cpu", seed=seed)
        model = load_model(tmp_path / str(seed))
        empty = Estimates.empty(model.version)
        _, served = learn_histories(model, empty, list(map(History, histories)))
        return [
            calibration_error(correct, own[rows]) for own in (predict_log(model, later), served)
        ]

    # The seed picks the few questions that training hides, and moves the bundle's error a lot.
    alone, served = zip(*map(errors, range(5)), strict=True)
    assert np.median(alone) < 0.04
    # On so few answers, perfect predictions would be off by about 0.02.
    assert max(served) < 0.03


def test_a_step_and_a_read_stay_short(bundle_of, tmp_path):
    """A small call's time follows its nodes."""

    def optimised(name):
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = str(tmp_path / name)
        ort.InferenceSession(bundle_of("qdkt-plus") / name, options, ["CPUExecutionProvider"])
        return onnx.load(tmp_path / name).graph

    step = onnx.helper.get_node_attr_value(optimised(ADVANCE).node[-1], "then_branch")
    assert len(step.node) < 200
    assert len(optimised(PREDICT).node) < 150


def test_a_read_of_many_blocks_keeps_each_question_in_its_place(model, bank):
    skills = sorted({skill for question in bank for skill in question.skills})
    kinds = [*bank[:20], *(Question(None, tuple(skills[:count])) for count in range(4))]
    states = model.advance([model.initial_state()] * 2, [practice(bank), practice(bank, 5)])
    drawn = [np.random.default_rng(0).integers(len(kinds), size=size) for size in (9000, 4000)]
    found = model.predict(states, [[kinds[n] for n in row] for row in drawn])
    for chances, alone, row in zip(found, model.predict(states, [kinds] * 2), drawn, strict=True):
        assert_allclose(chances, alone[row], atol=1e-6)


def test_a_read_gives_what_the_next_answer_is_scored_with_whatever_the_weights(scrambled):
    """`predict` has the head in a factored form, and a lone answer takes a shorter way."""
    tags, question = torch.tensor(scrambled.tags), torch.tensor([[1, 2, 2, 0, 30, 2, 3, 3]])
    times = NOW + MINUTE * torch.arange(8).double()[None] ** 3
    given = Answers(question, tags[question], question % 2, times, torch.empty(1, 8, 0))
    state = scrambled.initial_state(1)
    for step, expected in enumerate(scrambled.advance(state, given)[0][0]):
        one = Answers(*(each[:, step : step + 1] for each in given))
        read = scrambled.predict(state, Asked(one.question, one.skills, times[:, 0] * np.nan))
        scored, state = scrambled.advance(state, one)
        assert_allclose([read.item(), scored.item()], expected.item(), atol=1e-4)
