"""Retraining with real processes."""

import json
import os
import signal

import psutil
import pytest

from models.kinds import DEFAULT_MODEL
from tests.fixtures.bundles import tiny_settings
from tests.support.processes import Api, Process
from tests.support.requests import answer, finished, job_when, ok, post, post_log, read
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("learning_off")

REQUEST = {"settings": tiny_settings(DEFAULT_MODEL)}


def training_process(parent):
    def find():
        children = psutil.Process(parent.process.pid).children()
        return next((child for child in children if "spawn_main" in str(child.cmdline())), None)

    return wait_until(find, "the training process")


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_serve_retrains_in_a_child_while_requests_succeed(course):
    with Api() as api:
        client = api.client
        job = finished(client, ok(client.post("/admin/retrain"), 202)["job_id"])
        assert job["status"] == "failed"
        assert "Too little" in job["reason"]
        wait_until(lambda: "is now failed" in api.output(), "the first job's process to end")
        lines = [json.loads(line) for line in api.output().splitlines() if job["job_id"] in line]
        assert [line["course"] for line in lines] == ["default"] * 2

        post_log(client, course)
        job_id = ok(client.post("/admin/retrain", json=REQUEST), 202)["job_id"]
        training_process(api).kill()
        stages = set()

        def is_done(job):
            count = post(client, answer())["interactions"]
            assert read(client, "l1", "q1")["interactions"] == count
            stages.add((job["progress"] or {}).get("stage"))
            return job["finished_at"]

        job = job_when(client, job_id, is_done)
        assert (job["status"], job["activated"], job["attempts"]) == ("succeeded", True, 2)
        assert stages - {None, "done"}
        assert read(client, "l1", "q1")["model_version"] == job["model_version"]
        loaded = {mapped.path for mapped in psutil.Process(api.process.pid).memory_maps()}
        assert not [path for path in loaded if "/torch/" in path or "/gensim/" in path]


def test_a_failure_in_a_jobs_process_is_logged_with_its_course(embedded, tmp_path):
    (tmp_path / "torch.py").write_text("raise RuntimeError")  # a broken installation
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    ok(embedded.put("/courses/north", json={}), 201)
    job_id = ok(embedded.post("/courses/north/admin/retrain"), 202)["job_id"]
    with Process("worker", PYTHONPATH=path) as worker:
        wait_until(lambda: "is now failed" in worker.output(), "the job's process to end")
        lines = [json.loads(line) for line in worker.output().splitlines() if job_id in line]
        own = [line for line in lines if line["process"] != worker.process.pid]
    assert [(line["message"], line["course"]) for line in own] == [
        (f"Job {job_id} failed", "north")
    ]


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_a_job_outlives_its_workers_and_can_be_cancelled(
    sql_backend, course, start_replica, monkeypatch, tmp_path
):
    monkeypatch.setenv("KTSERVE_BUNDLE_URL", f"file://{tmp_path}/store")
    client = start_replica()
    post_log(client, course)
    job_id = ok(client.post("/admin/retrain", json=REQUEST), 202)["job_id"]
    with Process("worker") as worker:
        training_process(worker)
        assert worker.stop() == 0
        job = ok(client.get(f"/admin/jobs/{job_id}"))
        assert (job["status"], job["attempts"]) == ("queued", 0)

        worker.start()
        child = training_process(worker)
        worker.stop(signal.SIGKILL)
        wait_until(lambda: is_gone(child), "the orphan to end")

        worker.start()
        job = finished(client, job_id)
        assert (job["activated"], job["attempts"]) == (True, 2)

        wait_until(lambda: "is now succeeded" in worker.output(), "the job's process to end")
        job_id = ok(client.post("/admin/retrain"), 202)["job_id"]
        child = training_process(worker)
        assert ok(client.post(f"/admin/jobs/{job_id}/cancel"))["status"] == "cancelled"
        wait_until(lambda: is_gone(child), "the cancelled job to end")
        assert len(ok(client.get("/admin/models"))["models"]) == 2
        assert len(list((tmp_path / "store").iterdir())) == 1
