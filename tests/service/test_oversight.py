import math

import numpy as np
import polars as pl
import pytest

from app.learning.upkeep import Upkeep
from app.monitoring.item_analysis import analyse
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.control import jobs
from ingest.log import Log
from models.kinds import KINDS
from tests.support.requests import answer, chances, metric, ok, post, post_log
from training.data.holdout import held_out
from training.evaluation.evaluate import evaluate


@pytest.fixture
def api(database, start_replica):
    return start_replica()


@pytest.mark.usefixtures("learning_off")
def test_live_quality_is_of_what_was_predicted_after_training(model, api, database, monkeypatch):
    assert ok(api.get("/admin/quality"))["auc"] is None
    # This one is older than the bundle, which may have been trained on it.
    post(api, answer("l2", timestamp="2025-01-01T00:00:00Z"))
    losses = []
    for question, correct in (("q1", True), ("q2", False), ("new", True), ("q3", True)):
        (chance,) = chances(api, "l2", question)
        losses.append(-math.log(chance if correct else 1 - chance))
        post(api, answer("l2", question, correct))

    few = ok(api.get("/admin/quality"))
    assert (few["answers"], few["log_loss"], few["calibration"]) == (4, None, [])

    monkeypatch.setattr("app.learning.quality.MIN_ANSWERS", 4)
    post(api, answer("l3", timestamp="2025-01-01T00:00:00Z"))
    Upkeep(database.shared, Settings()).measure()
    assert metric(api, "ktserve_live_log_loss") == pytest.approx(np.mean(losses), abs=1e-4)
    quality = ok(api.get("/admin/quality"))
    assert (quality["answers"], quality["unknown_share"]) == (4, 0.25)
    assert quality["log_loss"] == pytest.approx(np.mean(losses), abs=1e-4)
    assert sum(each["answers"] for each in quality["calibration"]) == 4


@pytest.mark.usefixtures("learning_off")
def test_any_version_is_scored_on_the_held_out_learners(model, api, course):
    post_log(api, course)
    quality = ok(api.get(f"/admin/models/{model.version}/quality"))
    expected = evaluate(model, held_out(course))
    assert (quality["answers"], quality["auc"]) == pytest.approx(
        (expected["answers"], expected["auc"])
    )
    assert ok(api.get("/admin/models/starter/quality"))["answers"] == quality["answers"]


def test_item_analysis_matches_a_plain_computation():
    results = np.random.default_rng(0).random((40, 6)) < 0.6
    items = analyse([{f"q{n}": bool(result) for n, result in enumerate(row)} for row in results])
    assert items[0].success_rate == results[:, 0].mean()
    expected = np.corrcoef(results[:, 0], results[:, 1:].mean(1))[0, 1]
    assert items[0].discrimination == pytest.approx(expected)
    assert analyse([]) == analyse([{"q": True}]) == []


def test_a_wrongly_keyed_question_is_suspect(embedded, course):
    flipped = pl.col("correct") ^ (pl.col("question_id") == "q5")
    post_log(embedded, Log(course.answers.with_columns(flipped), course.questions))
    analysis = ok(embedded.get("/questions/analysis"))
    assert [each["question_id"] for each in analysis["suspect"]] == ["q5"]
    assert (
        analysis["hardest"][0]["success_rate"] < 0.4 < 0.7 < analysis["easiest"][0]["success_rate"]
    )


def test_live_quality_with_estimates_judges_only_later_answers(
    database, start_replica, course, bundles, bundle_of
):
    client = start_replica()
    post_log(client, course.filter(course.answers["learner_id"].rle_id() < 10))
    bundles.activate(bundles.add(bundle_of("logistic")).version)
    names = course.answers["learner_id"].unique(maintain_order=True)[10:110]
    post(client, [answer(name, q, q == "easy") for name in names for q in ("easy", "hard")])
    quality = ok(client.get("/admin/quality"))
    earlier = held_out(course.filter(course.answers["learner_id"].rle_id() < 10)).answers
    assert quality["answers"] == 200 + len(earlier)
    assert quality["auc"] > 0.7


def test_every_version_is_measured_as_served_on_the_same_answers(model, api, course):
    post_log(api, course)
    served, own, starter = (
        ok(api.get(f"/admin/{path}quality")) | {"measured_at": None}
        for path in ("", f"models/{model.version}/", "models/starter/")
    )
    assert served == own
    assert starter["answers"] == served["answers"] == len(held_out(course).answers)
    ok(api.post("/admin/models/starter/activate"))
    assert ok(api.get("/admin/quality")) | {"measured_at": None} == starter


def test_no_answer_is_judged_by_estimates_that_have_seen_it(api):
    """Each question is answered once, by a coin's toss, so only a leak could foresee it."""
    tosses = (np.random.default_rng(0).random(1000) < 0.5).tolist()
    post(api, [answer(f"l{n % 20}", f"q{n}", right) for n, right in enumerate(tosses)])
    quality = ok(api.get("/admin/quality"))
    assert (quality["answers"], quality["success_rate"]) == (1000, np.mean(tosses))
    assert (quality["auc"], quality["accuracy"]) == pytest.approx((0.5, 0.5), abs=0.06)


def queued(database):
    return database.read(jobs.count_by_status).get("queued", 0)


def test_retraining_is_queued_after_enough_new_answers(api, database):
    upkeep = Upkeep(database.shared, Settings(retrain_after_answers=3))
    for _ in range(2):
        post(api, [answer(), answer("l2")])
        upkeep.schedule()
        assert queued(database) == 0
        post(api, answer())
        upkeep.schedule()
        upkeep.schedule()
        assert queued(database) == 1
        database.write(jobs.finish, database.shared.write(jobs.claim_next), "failed", "Too little.")


def test_retraining_on_a_schedule_needs_its_time_and_a_new_answer(api, database):
    soon, late = (
        Upkeep(database.shared, Settings(retrain_every_hours=hours)) for hours in (1e-9, 1)
    )
    soon.schedule()
    post(api, answer())
    late.schedule()
    Upkeep(database.shared, Settings()).schedule()
    assert queued(database) == 0
    soon.schedule()
    assert queued(database) == 1


@pytest.mark.parametrize("stored_in", ["sql", "a folder"])
def test_pruning_keeps_the_version_to_roll_back_to(
    stored_in, database, bundle_of, start_replica, monkeypatch, tmp_path
):
    if stored_in != "sql":
        monkeypatch.setenv("KTSERVE_BUNDLE_URL", (tmp_path / "store").as_uri())
    api = start_replica()
    bundles = Bundles(database, Settings())
    oldest, unused, active, newest = (
        bundles.add(bundle_of(name)).version for name in list(KINDS)[:4]
    )
    for version in (oldest, active, active):
        bundles.activate(version)
    Upkeep(database.shared, Settings(keep_models=1)).prune()
    left = [each["version"] for each in ok(api.get("/admin/models"))["models"]]
    assert left == [newest, active, oldest, "starter"]
    assert not list(tmp_path.glob(f"store/{unused}/*"))
    ok(api.post(f"/admin/models/{oldest}/activate"))


def test_chance_alone_names_hardly_any_suspect_in_a_large_bank():
    results = np.random.default_rng(0).random((30, 3000)) < 0.6
    items = analyse([{f"q{n}": bool(result) for n, result in enumerate(row)} for row in results])
    assert sum(item.suspect for item in items) <= 2
