"""`ktserve backtest`, on simulated logs."""

import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest
from fsrs import Card, Rating, Scheduler
from typer.testing import CliRunner

from app.cli.main import cli
from ingest.log import Log
from models.errors import UserError
from models.interface import Interaction, Question
from models.live.estimates import Estimates
from models.live.evidence import observe
from models.live.learning import learn
from models.live.model import Live
from models.starter import Starter
from tests.support.flashcards import reviews
from training.contest import ARRIVAL
from training.evaluation.backtest.arrival import in_arrival_order
from training.evaluation.backtest.course import PUBLISH_EVERY, SimulatedCourse
from training.evaluation.metrics import metrics
from training.evaluation.study import ROW


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def rows(course):
    columns = "learner_id", "question_id", "correct", "skills", "timestamp"
    return course.answers.select(columns).sort("timestamp", maintain_order=True)


def backtest(rows, *arguments, file="log.csv"):
    rows.with_columns(pl.col("^skills$").list.join("|")).write_csv(file)
    command = ["backtest", file, "--json", "--predictions", "out.csv", *arguments]
    result = CliRunner().invoke(cli, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), pl.read_csv("out.csv"), result.stderr


def test_with_no_options_it_retrains_and_beats_elo(rows, tmp_path):
    figures, predictions, told = backtest(rows.head(5200))
    service, elo = figures["models"]
    assert {"answers", "auc", "log_loss", "accuracy", "rmse", "model_version"} <= set(figures)
    assert figures["log_loss"] == service["log_loss"] < elo["log_loss"]
    assert [each["answers"] for each in service["retrainings"]] == [5000]
    assert sum(period["answers"] for period in service["over_time"]) == 5200
    assert service["new_questions"]["answers"] <= 10 * rows["question_id"].n_unique()
    assert predictions.columns == [
        "learner_id",
        "question_id",
        "correct",
        "probability",
        "skills",
        "timestamp",
    ]
    assert "100% played" in told
    page = (tmp_path / "results" / "log-backtest.html").read_text()
    assert f"{figures['auc']:.4f}" in page
    assert all(part in page for part in ("Over time", "New questions", "New learners", "<polyline"))


def test_it_reports_how_well_mastery_is_calibrated(rows, tmp_path):
    mastery = backtest(rows, "--model", "elo")[0]["mastery"]
    assert abs(mastery["bias"]) <= mastery["error"] < 0.06
    assert sum(band["cases"] for band in mastery["bands"]) == mastery["cases"] > 100
    assert f"{mastery['bias']:+.3f}" in (tmp_path / "results" / "log-backtest.html").read_text()


def test_mastery_is_checked_with_the_lucky_guesses_that_options_allow(rows):
    rows.select(pl.col("question_id").unique(), option_count=2).write_csv("bank.csv")
    plain, chosen = (
        backtest(rows.head(800), "--model", "elo", *more)[0]["mastery"]
        for more in ([], ["--questions", "bank.csv"])
    )
    assert chosen["bands"][0]["mastery"] > 0.5 > plain["bands"][0]["mastery"]


def test_without_the_train_extra_it_learns_live_only(rows, monkeypatch):
    monkeypatch.setattr("training.extra.find_spec", lambda name: None)
    figures, _, told = backtest(rows.head(300))
    assert [model["name"] for model in figures["models"]] == ["starter", "elo"]
    assert "without retraining" in told


@pytest.mark.parametrize("model", ["starter", "elo"])
def test_no_prediction_depends_on_its_own_or_a_later_answer(rows, model):
    rows = rows.head(400)
    flipped = rows.with_columns(pl.col("correct") ^ (pl.int_range(pl.len()) >= 310))
    ours, theirs = (backtest(each, "--model", model)[1]["probability"] for each in (rows, flipped))
    assert ours[:311].equals(theirs[:311])
    assert not ours.equals(theirs)


def test_a_log_is_played_by_time_or_else_by_row(rows):
    rows = rows.head(300).unique("timestamp", maintain_order=True)
    shuffled = rows.sample(fraction=1, shuffle=True, seed=0)
    assert backtest(shuffled, "--model", "elo")[1]["learner_id"].equals(rows["learner_id"])
    bare = shuffled.drop("timestamp", "skills")
    assert backtest(bare, "--model", "starter")[1]["learner_id"].equals(shuffled["learner_id"])


def test_it_predicts_what_a_service_would(rows):
    rows = rows.head(200)
    log = in_arrival_order(Log.from_rows(rows.with_row_index(ROW)))
    live, states = Live(Starter(), Estimates.empty("starter")), {}
    served, pending = [], []
    for learner, question, correct, skills, time in rows.iter_rows():
        answer = Interaction(question, tuple(skills), correct, time.timestamp())
        state = [states.get(learner, live.initial_state())]
        served += live.predict(state, [[Question(question, answer.skills)]], [answer.time])
        pending.append(observe(live, state, [[answer]]))
        (states[learner],) = live.advance(state, [[answer]])
        if len(pending) == PUBLISH_EVERY:
            delta = learn(live.estimates, sum(pending[1:], pending[0]))
            live, pending = Live(live.base, live.estimates.updated(delta)), []
    assert np.allclose(SimulatedCourse(log, None).run(), np.concatenate(served), atol=1e-4)


def test_training_sees_only_the_past_less_its_latest_answers_and_may_fail(rows):
    def refuse(past):
        assert past.answers[ARRIVAL].max() == 4499
        raise UserError("Too little data.")

    course = SimulatedCourse(
        in_arrival_order(Log.from_rows(rows.head(5100).with_row_index(ROW))), refuse
    )
    assert len(course.run()) == 5100
    assert course.retrainings == [(5000, False, "Too little data.")]


def test_a_log_of_one_answer_has_a_report_that_keeps_its_name_as_text(rows, tmp_path):
    figures, _, _ = backtest(rows.head(1), "--model", "starter", "--out", "r.html", file="<b>.csv")
    assert figures["auc"] is None
    assert "&lt;b&gt;.csv" in (tmp_path / "r.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "nope"], "Choose from elo, starter"),
        (["--model", "elo:k=1"], "has no settings"),
        (["--model", "elo", "--out", "log.csv"], "would overwrite"),
    ],
)
def test_a_mistake_is_named_before_anything_is_played(rows, arguments, message):
    with pytest.raises(UserError, match=message):
        backtest(rows.head(5), *arguments)


def test_where_questions_repeat_after_a_day_fsrs_is_a_baseline(tmp_path):
    history, scheduler, cards, expected = reviews(), Scheduler(), {}, []
    times = [datetime.fromtimestamp(answer.time, UTC) for answer in history]
    for (question, _, correct, *_), time in zip(history, times, strict=True):
        card = cards.get(question, Card(0))
        if card.last_review and (time - card.last_review).days:
            expected.append((correct, scheduler.get_card_retrievability(card, time)))
        rating = Rating.Good if correct else Rating.Again
        cards[question] = scheduler.review_card(card, rating, time)[0]
    questions, _, correct, *_ = zip(*history, strict=True)
    rows = pl.DataFrame({"question_id": questions, "correct": correct, "timestamp": times})
    rows = rows.with_columns(learner_id=pl.lit("solo"))

    ours, theirs = backtest(rows, "--model", "starter")[0]["reviews"]
    assert (ours["name"], theirs.pop("name")) == ("starter", "FSRS")
    assert theirs == pytest.approx(metrics(*map(np.array, zip(*expected, strict=True))), abs=1e-5)
    assert ours["log_loss"] < theirs["log_loss"]
    assert '<th scope="row">FSRS</th>' in (tmp_path / "results/log-backtest.html").read_text()
    assert backtest(rows.drop("timestamp"), "--model", "starter")[0]["reviews"] == []
