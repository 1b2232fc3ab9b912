"""What adding, activating and retraining do to the catalogue and the object store."""

import shutil
from dataclasses import replace

import httpx2
import polars as pl
import pytest

from app.learning.retrain import retrain
from app.learning.upkeep import Upkeep
from app.registry import object_store
from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.control import jobs
from models.errors import BundleError
from models.kinds import DEFAULT_MODEL
from tests.deployment.test_many_machines import bucket  # noqa: F401
from tests.service.test_catalogue import catalogue, put
from tests.service.test_catalogue_changes import recommended
from tests.support.requests import answer, ok, post, post_log, read

on_sqlite = pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)


@pytest.fixture
def api(database, start_replica):
    return start_replica()


@pytest.fixture
def claim(api, database):
    ok(api.post("/admin/retrain", json={"model": "logistic"}), 202)
    return database.shared.write(jobs.claim_next)


def post_easy_answers(api, course, question_ids):
    """Easier than the active model was taught, so that a new one has the lower log loss."""
    rows = course.answers.filter(pl.col("question_id").is_in(question_ids))
    easy = rows.with_columns(correct=pl.int_range(pl.len()) % 20 > 0)
    post_log(api, replace(course, answers=easy))


def test_a_bundles_questions_are_seen_only_while_it_is_active(api, bundles, bundle_of, course):
    tags = dict(course.questions.select("question_id", "skills").iter_rows())
    put(api, {"question_id": "q1"}, {"question_id": "q2", "skills": ["own"]})
    own = recommended(api)
    version = bundles.add(bundle_of(DEFAULT_MODEL)).version
    assert recommended(api) == own

    for _ in range(2):
        bundles.activate(version)
        assert recommended(api) == tags | {"q2": ["own"]}
        bundles.activate("starter")
        assert recommended(api) == own

    bundles.activate(version)
    post(api, [answer(question="q1"), answer(question="q3")])
    put(api, {"question_id": "q4"})
    bundles.activate("starter")
    assert recommended(api) == own | {name: tags[name] for name in ("q3", "q4")}


@on_sqlite
@pytest.mark.parametrize("retired", [False, True])
def test_a_model_that_knows_far_fewer_questions_in_use_stays_inactive(
    retired, api, database, model, claim, course, tmp_path
):
    few = [f"q{n}" for n in range(1, 9)]
    post_easy_answers(api, course, few)
    if retired:
        put(api, *({"question_id": q, "retired": True} for q in catalogue(api) if q not in few))
    retrain(database, Settings(), claim, tmp_path)

    job = ok(api.get(f"/admin/jobs/{claim.job_id}"))
    assert job["metrics"]["new"]["log_loss"] < job["metrics"]["active"]["log_loss"]
    assert job["activated"] == retired
    assert ("knows only 8 of the 40 questions in use" in job["reason"]) != retired
    assert read(api)["model_version"] == (job["model_version"] if retired else model.version)


@on_sqlite
@pytest.mark.usefixtures("learning_off")
def test_retraining_takes_no_question_away(api, database, bundles, model, claim, course, tmp_path):
    before = catalogue(api)
    post_easy_answers(api, course, list(before)[:-2])
    retrain(database, Settings(), claim, tmp_path)
    job = ok(api.get(f"/admin/jobs/{claim.job_id}"))
    assert job["activated"], job["reason"]
    bundles.activate(job["model_version"])
    assert catalogue(api) == before


@on_sqlite
@pytest.mark.parametrize("its_worker_lives", [True, False])
@pytest.mark.parametrize("ending", ["cancelled", "failed", "killed", "succeeded"])
def test_only_a_job_that_adds_a_version_leaves_files(
    ending, its_worker_lives, api, database, claim, bundle_of, tmp_path, monkeypatch
):
    store = tmp_path / "store"
    settings = Settings(bundle_url=f"file://{store}")
    bundles, upload = Bundles(database, settings), object_store.put
    upkeep = Upkeep(database.shared, settings)

    def upload_then_end(source, url):
        upload(source, url)
        if ending == "cancelled":
            ok(api.post(f"/admin/jobs/{claim.job_id}/cancel"))
        elif ending == "failed":
            database.write(jobs.finish, claim, "failed", "")
        elif ending == "killed":
            database.write(jobs.release, claim, attempted=True)
        else:
            upkeep.remove_abandoned()  # Another worker must leave a running job's files alone.

    trained = bundle_of(DEFAULT_MODEL)
    monkeypatch.setattr(
        "app.learning.retrain.train", lambda _, to, **__: shutil.copytree(trained, to)
    )
    monkeypatch.setattr(object_store, "put", upload_then_end)
    retrain(database, settings, claim, tmp_path / "scratch")
    assert list(store.iterdir())

    bundles.clean_up_after(claim) if its_worker_lives else upkeep.remove_abandoned()
    if ending == "succeeded":
        version = ok(api.get(f"/admin/jobs/{claim.job_id}"))["model_version"]
        assert bundles.load(version).version == version
    else:
        assert not list(store.iterdir())


@on_sqlite
def test_a_mistyped_bucket_is_an_error_and_is_not_made(bucket, database, claim, bundle_of):  # noqa: F811
    bundle = bundle_of(DEFAULT_MODEL)
    with pytest.raises(BundleError, match="no bucket or folder schol"):
        Bundles(database, Settings(bundle_url="s3://schol/bundles")).add(bundle)
    assert httpx2.get(bucket.replace("school", "schol")).status_code == 404

    bundles = Bundles(database, Settings(bundle_url="s3://school"))
    bundles.stage(bundle, claim)
    assert "<Key>" in httpx2.get(bucket).text
    bundles.clean_up_after(claim)
    assert "<Key>" not in httpx2.get(bucket).raise_for_status().text
