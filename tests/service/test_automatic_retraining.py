"""With no settings, a course is retrained as its log grows."""

import pytest

from app.learning.upkeep import Upkeep
from app.learning.worker import Worker
from app.settings import Settings
from app.storage.control import jobs, registry, workers
from tests.support.requests import answer, finished, ok, post, post_log, read
from tests.support.servers import wait_until
from training.promotion import FIRST_TRAINING


def fill(client, count):
    for first in range(0, count, 1000):
        part = range(first, min(first + 1000, count))
        post(client, [answer(f"l{n % 50}", f"q{n % 7}", n % 3 > 0) for n in part])


def queued(database):
    Upkeep(database.shared, Settings()).schedule()
    return database.read(jobs.count_by_status).get("queued", 0)


def summary(client):
    return ok(client.get("/admin/learning"))["summary"]


@pytest.mark.parametrize("sql_backend", ["sqlite"], indirect=True)
def test_a_model_is_trained_and_judged_with_live_estimates(database, start_replica, course):
    client = start_replica()
    post_log(client, course)
    with Worker(database.shared, Settings()).in_background():
        (job,) = wait_until(lambda: ok(client.get("/admin/jobs"))["jobs"], "a job")
        job = finished(client, job["job_id"])
        assert ok(client.get("/admin/learning"))["next_retraining"] == 2 * len(course.answers)
    assert (job["status"], job["request"]["automatic"]) == ("succeeded", True)
    assert "both with live estimates" in job["reason"]
    active = job["model_version"] if job["activated"] else "starter"
    assert read(client, "l1", "q1")["model_version"] == active


def test_a_job_is_queued_once_at_each_doubling(database, start_replica, monkeypatch):
    monkeypatch.setenv("KTSERVE_TRAIN_MEGABYTES", "1100")
    client = start_replica()

    def grow(count):
        fill(client, count)
        database.shared.write(workers.check_in, "a worker", True)
        return queued(database)

    assert [grow(FIRST_TRAINING - 1), grow(1), grow(1)] == [0, 1, 1]
    (job,) = database.read(jobs.latest, 5)
    assert job.request["max_answers"] == 2**20
    database.write(jobs.finish, database.shared.write(jobs.claim_next), "failed", "Too little.")
    assert [grow(FIRST_TRAINING), grow(1)] == [0, 1]


def test_a_cancelled_job_is_queued_again_with_the_next_answer(database, start_replica):
    client = start_replica()
    fill(client, FIRST_TRAINING)
    database.shared.write(workers.check_in, "a worker", True)
    assert queued(database) == 1
    ok(client.post(f"/admin/jobs/{database.shared.write(jobs.claim_next).job_id}/cancel"))
    assert ok(client.get("/admin/learning"))["next_retraining"] == FIRST_TRAINING
    assert queued(database) == 0
    post(client, answer())
    assert queued(database) == 1


def test_the_service_says_why_nothing_is_retrained_until_it_is(database, start_replica, model):
    client = start_replica()
    assert "No worker is running" in summary(client)
    database.shared.write(workers.check_in, "a worker", False)
    assert "ktserve[train]" in summary(client)
    ok(client.post("/admin/models/starter/activate"))
    fill(client, FIRST_TRAINING)
    database.shared.write(workers.check_in, "a worker", True)
    upkeep = Upkeep(database.shared, Settings())
    upkeep.schedule()
    assert not database.read(jobs.count_by_status)
    assert "pinned" in ok(client.get("/readyz"))["learning"]
    database.write(registry.unpin)
    upkeep.schedule()
    assert database.read(jobs.count_by_status) == {"queued": 1}


def test_only_the_versions_that_nobody_asked_for_are_pruned(database, bundles, bundle_of):
    own = bundles.add(bundle_of("logistic")).version
    names = ["dkt", "static-dkt", "bertkt", "static-bertkt", "qdkt"]
    staged = [bundles.stage(bundle_of(name)) for name in names]
    for each in staged:
        database.write(each.register, automatic=True)
    chosen, _, *newest = (each.manifest.version for each in staged)
    for version in (chosen, own, "starter"):
        bundles.activate(version)
    Upkeep(database.shared, Settings()).prune()
    left = {each.version for each in database.read(registry.listing)[1]}
    assert left == {"starter", own, chosen, *newest}
