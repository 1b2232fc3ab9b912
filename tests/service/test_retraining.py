"""What a job decides. Jobs run in the test's process here; `test_worker` has real workers."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest
from sqlalchemy import update

from app.learning import retrain as retraining
from app.learning.request import RetrainRequest, enqueue
from app.settings import Settings
from app.storage import schema
from app.storage.control import jobs, registry
from app.storage.schema import models
from models.errors import UserError
from models.kinds import DEFAULT_MODEL
from tests.fixtures.bundles import tiny_settings
from tests.support.requests import answer, ok, post, post_log, read, refused
from training.data.holdout import held_out

pytestmark = pytest.mark.usefixtures("learning_off")

TINY = tiny_settings(DEFAULT_MODEL)


@pytest.fixture
def api(database, start_replica):
    return start_replica()


@pytest.fixture
def run_job(api, database, tmp_path):
    def run(meanwhile=None, **request):
        """`meanwhile` is called with the job's id once it has read the log."""
        job_id = ok(api.post("/admin/retrain", json={"settings": TINY, **request}), 202)["job_id"]
        read_log = retraining._read

        def read_then_meanwhile(*arguments, **options):
            logs = read_log(*arguments, **options)
            meanwhile(job_id)
            return logs

        with pytest.MonkeyPatch.context() as patch:
            if meanwhile:
                patch.setattr(retraining, "_read", read_then_meanwhile)
            claim = database.shared.write(jobs.claim_next)
            retraining.retrain(database, Settings(), claim, tmp_path / job_id)
        return ok(api.get(f"/admin/jobs/{job_id}"))

    return run


@pytest.fixture
def trained_already(monkeypatch, bundle_of):
    """Spares the time of training, where only the decision is under test."""
    bundle = bundle_of(DEFAULT_MODEL)
    monkeypatch.setattr(
        "app.learning.retrain.train", lambda _, out, **__: shutil.copytree(bundle, out)
    )


def test_a_bundle_and_its_job_name_no_learner(api, database, run_job, course):
    named = course.answers.with_columns(pl.col("learner_id") + "@school.example")
    post_log(api, replace(course, answers=named))
    sent = [{"learner_id": each, "name": "Quixote"} for each in named["learner_id"].unique()]
    ok(api.put("/learners", json=sent))
    job = run_job(model="logistic", settings={})
    assert job["status"] == "succeeded"
    tables = (schema.jobs, schema.models, schema.bundle_files)
    stored = database.read(lambda c: str([list(map(tuple, c.execute(t.select()))) for t in tables]))
    assert "q17" in stored
    assert "school.example" not in stored
    assert "Quixote" not in stored


def active(api):
    return read(api, "l1", "q1")["model_version"]


def test_a_better_model_is_activated_and_a_worse_one_is_not(api, run_job, course):
    post_log(api, course)
    better = run_job()
    assert (better["status"], better["activated"]) == ("succeeded", True)
    assert better["metrics"]["new"]["log_loss"] < better["metrics"]["active"]["log_loss"]
    assert better["metrics"]["new"]["answers"] == held_out(course).answers.height
    assert active(api) == better["model_version"]

    worse = run_job(model="dkt", max_learners=25)
    assert (worse["status"], worse["activated"]) == ("succeeded", False)
    assert ": worse." in worse["reason"]
    assert worse["metrics"]["active"] == better["metrics"]["new"]
    assert active(api) == better["model_version"]
    shown = ok(api.get("/admin/models"))["models"]
    assert shown[0]["manifest"]["trained_on"]["learners"] <= 25
    (entry,) = ok(api.get("/admin/audit"))["entries"]
    assert (entry["actor"], entry["action"]) == (f"job:{better['job_id']}", "model_activated")
    assert "learner-" not in json.dumps([shown, ok(api.get("/admin/jobs"))])


def test_training_the_same_model_again_keeps_the_versions_date(api, run_job, course):
    post_log(api, course)
    first = run_job(model="logistic", settings={})
    versions = ok(api.get("/admin/models"))
    again = run_job(model="logistic", settings={})
    assert again["model_version"] == first["model_version"]
    assert "the very model that was active" in again["reason"]
    assert ok(api.get("/admin/models")) == versions


def test_a_rollback_stands_until_it_is_lifted(api, run_job, course, model, trained_already):
    post_log(api, course)
    ok(api.post("/admin/models/starter/activate"))
    job = run_job()
    assert (job["activated"], active(api)) == (False, "starter")
    assert "pinned" in job["reason"]
    ok(api.post("/admin/models/unpin"))
    assert run_job()["activated"]


@pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)
@pytest.mark.usefixtures("trained_already")
class TestKeptInactive:
    def test_if_it_is_for_review(self, api, run_job, course):
        post_log(api, course)
        job = run_job(activate=False, since="2025-05-01T00:00:00Z")
        assert (job["status"], job["activated"], active(api)) == ("succeeded", False, "starter")
        recent = held_out(course).answers.filter(pl.col("timestamp").dt.month() >= 5)
        assert job["metrics"]["new"]["answers"] == recent.height

    def test_if_another_became_active_meanwhile(self, api, run_job, course, bundles, bundle_of):
        post_log(api, course)
        version = bundles.add(bundle_of(DEFAULT_MODEL)).version
        job = run_job(meanwhile=lambda _: bundles.activate(version))
        assert (job["activated"], active(api)) == (False, version)
        assert "while this job ran" in job["reason"]

    def test_if_no_learner_is_held_out(self, api, run_job, course):
        held = held_out(course).answers["learner_id"].implode()
        post_log(api, course.filter(~pl.col("learner_id").is_in(held)))
        job = run_job()
        assert (job["status"], job["activated"]) == ("succeeded", False)
        assert "No fair comparison" in job["reason"]

    def test_if_the_active_one_may_have_seen_them(
        self, api, run_job, course, bundles, bundle_of, database
    ):
        version = bundles.add(bundle_of("logistic")).version
        bundles.activate(version)
        post_log(api, course)
        manifest = database.read(registry.get, version).manifest | {"holdout": None}
        change = update(models).where(models.c.version == version).values(manifest=manifest)
        database.write(lambda connection: connection.execute(change))
        job = run_job(model=DEFAULT_MODEL)
        assert (job["activated"], job["metrics"]) == (False, None)
        assert "No fair comparison" in job["reason"]

    def test_if_it_was_cancelled_at_the_last_moment(self, api, run_job, course):
        post_log(api, course)
        job = run_job(meanwhile=lambda job_id: ok(api.post(f"/admin/jobs/{job_id}/cancel")))
        assert (job["status"], job["model_version"]) == ("cancelled", None)
        assert len(ok(api.get("/admin/models"))["models"]) == 1


def test_a_job_that_nobody_asked_for_activates_nothing_once_learning_is_off(
    api, database, course, trained_already, tmp_path
):
    post_log(api, course)
    job = database.write(enqueue, RetrainRequest(), automatic=True)
    ok(api.put("/courses/default", json={"learn": False}))
    retraining.retrain(database, Settings(), database.shared.write(jobs.claim_next), tmp_path)
    assert "learning is now turned off" in ok(api.get(f"/admin/jobs/{job.job_id}"))["reason"]
    assert active(api) == "starter"


def test_too_little_data_says_so(api, run_job):
    for _ in range(2):
        with pytest.raises(UserError, match="Too little"):
            run_job()
        post(api, answer())


def test_a_job_without_a_worker_says_so_and_can_be_cancelled(api):
    job = ok(api.post("/admin/retrain"), 202)
    assert (job["status"], job["request"]["model"]) == ("queued", DEFAULT_MODEL)
    assert "ktserve worker" in job["reason"]
    assert ok(api.post(f"/admin/jobs/{job['job_id']}/cancel"))["status"] == "cancelled"
    refused(api.get("/admin/jobs/none"), 404, "unknown_job", "job_id")


def test_the_active_models_settings_carry_over_unless_a_model_is_named(api, model):
    kept = ok(api.post("/admin/retrain", json={"settings": {"epochs": 9}}), 202)["request"]
    assert kept["settings"].items() >= (TINY | {"epochs": 9}).items()
    named = ok(api.post("/admin/retrain", json={"model": DEFAULT_MODEL}), 202)["request"]
    assert named["settings"] == {}


def test_a_bad_request_queues_nothing(api):
    for request, field in (({"model": "x"}, "model"), ({"settings": {"x": 1}}, "settings")):
        refused(api.post("/admin/retrain", json=request), 422, "invalid_field", field)
    assert ok(api.get("/admin/jobs"))["jobs"] == []


def test_a_dead_workers_job_is_taken_up_three_times_at_most(api, database, monkeypatch):
    job_id = ok(api.post("/admin/retrain"), 202)["job_id"]
    first = database.shared.write(jobs.claim_next)
    assert database.shared.write(jobs.claim_next) is None
    monkeypatch.setattr(jobs, "LEASE", timedelta(0))
    assert [database.shared.write(jobs.claim_next).job_id for _ in range(2)] == [job_id] * 2
    assert not database.write(jobs.finish, first, "succeeded", "from beyond the grave")
    assert database.shared.write(jobs.claim_next) is None
    job = ok(api.get(f"/admin/jobs/{job_id}"))
    assert (job["status"], job["attempts"]) == ("failed", 3)
