from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest
import safetensors.torch
import torch

from ingest.log import Log
from models.bundle import CHECKPOINT, read_manifest, read_vocabulary
from models.errors import DeviceError, UserError
from models.kinds import DEFAULT_MODEL, KINDS, parse_settings
from models.networks.base import Solved, Stacked
from models.networks.qdkt import QDKT
from models.runtime.bundle_model import load_model
from tests.fixtures.bundles import tiny_settings
from training import hardware
from training.data import holdout
from training.data.holdout_rule import RULE
from training.data.simulate import simulate_course
from training.evaluation.evaluate import evaluate
from training.export import check_export
from training.train import train, train_on_split


@pytest.fixture(scope="module")
def one_class():
    return simulate_course(learners=20, questions=12, skills=3, answers=15)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "bundle"


def train_tiny(log, out, model=DEFAULT_MODEL, settings=None, **options):
    settings = tiny_settings(model) | (settings or {})
    return train(log, out, model=model, settings=settings, device="cpu", **options)


def with_answers(log, **columns):
    return replace(log, answers=log.answers.with_columns(**columns))


@pytest.mark.parametrize("model", KINDS)
def test_the_seed_and_the_data_decide_the_version(model, one_class, tmp_path):
    first = train_tiny(one_class, tmp_path / "a", model)
    again = train_tiny(one_class, tmp_path / "b", model, cutoff=datetime.now(UTC))
    flipped = train_tiny(with_answers(one_class, correct=~pl.col("correct")), tmp_path / "c", model)
    assert first.checksums == again.checksums
    assert first.version == again.version != flipped.version


def test_another_seed_gives_another_model(one_class, tmp_path):
    first, second = (train_tiny(one_class, tmp_path / str(seed), seed=seed) for seed in (0, 1))
    assert first.version != second.version


@pytest.mark.parametrize("model", KINDS)
def test_random_results_give_an_auc_of_one_half(model, course, out):
    random = np.random.default_rng(0)
    seen, unseen = (
        with_answers(course, correct=random.random(len(course.answers)) < 0.5) for _ in range(2)
    )
    train_tiny(seen, out, model)
    assert evaluate(load_model(out), unseen)["auc"] == pytest.approx(0.5, abs=0.025)


@pytest.mark.parametrize("model", KINDS)
def test_a_log_without_skills_or_times_trains(model, course, out):
    bare = Log.from_rows(course.answers.select("learner_id", "question_id", "correct"))
    assert train_tiny(bare, out, model).trained_on.skills == 0
    assert evaluate(load_model(out), holdout.held_out(bare))["auc"] > 0.6


@pytest.mark.parametrize("model", KINDS)
def test_the_manifests_figures_are_what_the_runtime_gives(model, bundle_of, course):
    _, stopping = holdout.split(course)
    figures = evaluate(load_model(bundle_of(model)), stopping)
    stated = read_manifest(bundle_of(model)).metrics
    if issubclass(resolve_name(KINDS[model].network), Solved | Stacked):
        # These go on to learn from the stopping learners, whose figures must come from before.
        assert 1e-3 < stated["log_loss"] - figures["log_loss"] < 0.03
    else:
        assert stated == pytest.approx(figures, abs=1e-4)


@pytest.mark.parametrize("model", KINDS)
def test_the_checkpoint_is_the_served_network_and_any_other_fails_the_check(model, bundle_of):
    bundle = bundle_of(model)
    vocabulary, served = read_vocabulary(bundle), load_model(bundle)
    settings = parse_settings(model, read_manifest(bundle).settings)
    network = resolve_name(KINDS[model].network)(vocabulary, settings).eval()
    network.load_state_dict(safetensors.torch.load_file(bundle / CHECKPOINT))
    check_export(network, vocabulary, served)
    for weight in network.parameters():
        weight.data *= 1.01
    with pytest.raises(UserError, match="differs"):
        check_export(network, vocabulary, served)


def test_an_export_that_froze_a_size_is_not_kept(one_class, out, monkeypatch):
    predict = QDKT.predict

    def frozen(self, state, asked):
        return predict(self, state, asked) + int(asked.question.shape[1]) / 100

    monkeypatch.setattr(QDKT, "predict", frozen)
    with pytest.raises(UserError, match="differs"):
        train_tiny(one_class, out, "qdkt")
    assert list(out.parent.iterdir()) == []


def test_held_out_learners_have_no_effect_on_the_bundle(course, bundle_of, out):
    unseen = pl.col("learner_id").is_in(holdout.held_out(course).answers["learner_id"].implode())
    manifest = train_tiny(with_answers(course, correct=pl.col("correct") ^ unseen), out)
    assert manifest.version == read_manifest(bundle_of(DEFAULT_MODEL)).version
    assert manifest.holdout == RULE


def test_training_stops_early_and_keeps_the_best_epoch(one_class, out):
    reports = []
    manifest = train_tiny(
        one_class, out, settings={"epochs": 500, "patience": 2}, progress=reports.append
    )
    losses = [report.log_loss for report in reports if report.log_loss is not None]
    assert manifest.epochs == np.argmin(losses) + 1 < len(losses) < 500
    assert manifest.metrics["log_loss"] == min(losses)
    assert (reports[0].stage, reports[-1].stage) == ("preparing", "exporting")


@pytest.mark.parametrize(("learners", "waited"), [(20, 2), (100, 1)])
def test_the_default_waits_longer_where_few_answers_judge_an_epoch(
    one_class, out, learners, waited
):
    stopping, reports = simulate_course(learners=learners, questions=12, skills=3, answers=60), []
    settings = {"units": 4, "learning_rate": 1e-9}  # No epoch after the first gains anything.
    train_on_split(one_class, stopping, out, settings=settings, progress=reports.append)
    assert sum(report.log_loss is not None for report in reports) == 1 + waited


def test_a_cancelled_run_leaves_nothing(one_class, out):
    def cancel(progress):
        if progress.stage == "exporting":
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train_tiny(one_class, out, progress=cancel)
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.filter(pl.lit(False)), "Too little data"),
        (lambda log: log.filter(pl.col("learner_id").rle_id() < 3), "Too little data"),
        (lambda log: with_answers(log, correct=True), "Every answer .* is right"),
    ],
)
def test_a_log_that_teaches_nothing_is_refused(one_class, out, change, message):
    with pytest.raises(UserError, match=message):
        train_tiny(change(one_class), out)


@pytest.mark.parametrize(("factor", "message"), [(np.nan, "diverged in epoch 1"), (0, "constant")])
def test_a_fit_that_ends_in_nan_or_a_constant_is_refused(
    one_class, out, monkeypatch, factor, message
):
    advance = QDKT.advance

    def broken(*args):
        logits, state = advance(*args)
        return logits * factor, state

    monkeypatch.setattr(QDKT, "advance", broken)
    with pytest.raises(UserError, match=message):
        train_tiny(one_class, out, "qdkt")
    assert not out.exists()


def test_the_penalty_draws_the_questions_of_a_skill_together(course, tmp_path):
    spreads = []
    for penalty in (0, 100):
        out = tmp_path / str(penalty)
        train_tiny(course, out, "qdkt", {"penalty": penalty, "fasttext": False})
        model, questions = load_model(out), read_vocabulary(out).questions
        alike = [question for question in questions if question.skills == questions[0].skills]
        spreads.append(model.predict([model.initial_state()], [alike])[0].std())
    assert spreads[1] < spreads[0] / 2


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA is there")
def test_cuda_is_refused_without_a_gpu(one_class, out):
    with pytest.raises(DeviceError, match="Cannot train on CUDA"):
        train(one_class, out, device="cuda")


def test_threads_follow_the_containers_cpus(one_class, out, monkeypatch, request):
    monkeypatch.setattr(hardware.joblib, "cpu_count", lambda: 1)
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(2)
    during = set()
    train_tiny(one_class, out, progress=lambda _: during.add(torch.get_num_threads()))
    assert (during, torch.get_num_threads()) == ({1}, 2)
