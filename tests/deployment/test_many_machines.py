"""Redis Cluster, an object store, several workers, and restoring from a backup."""

import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx2
import pytest
from moto.server import ThreadedMotoServer

from app.settings import Settings
from models.kinds import DEFAULT_MODEL
from tests.support.processes import Api, ktserve
from tests.support.requests import answer, chances, metric, ok, post, post_log, read, refused
from tests.support.servers import REDIS_RULES, RedisServer, free_port, wait_until


@pytest.fixture
def cluster(redis_server):
    with ExitStack() as running:
        nodes = []
        for number in range(3):
            bus = free_port()
            options = ("--cluster-enabled", "yes", "--cluster-port", str(bus))
            nodes.append(node := running.enter_context(RedisServer(*options)))
            first = 5462 * number
            node.client().cluster("ADDSLOTSRANGE", first, min(first + 5461, 16383))
            nodes[0].client().cluster("MEET", "127.0.0.1", node.port, bus)

        def is_whole():
            return all(node.client().cluster("INFO")["cluster_state"] == "ok" for node in nodes)

        wait_until(is_whole, "the cluster")
        yield nodes


@pytest.mark.usefixtures("learning_off")
def test_states_spread_over_a_redis_cluster_that_may_lose_a_node(
    cluster, monkeypatch, start_replica
):
    urls = [node.url_of_user(*REDIS_RULES, "+cluster|slots", "+command") for node in cluster]
    monkeypatch.setenv("KTSERVE_REDIS_URL", urls[0])
    client, learners = start_replica(), [f"l{n}" for n in range(60)]
    assert ok(client.get("/readyz"))["cache"] == "redis cluster"
    replays = metric(client, "ktserve_replays_total")
    for _ in range(2):
        post(client, [answer(learner) for learner in learners])
    assert {chances(client, learner, "q1")[0] for learner in learners} == {0.75}
    assert metric(client, "ktserve_replays_total") == replays
    sizes = [node.client().dbsize() for node in cluster]
    assert (sum(sizes), min(sizes) > 0) == (60, True)

    cluster[1].stop()
    post(client, [answer(learner) for learner in learners])
    assert {chances(client, learner, "q1")[0] for learner in learners} == {0.8}


@pytest.fixture
def bucket(monkeypatch):
    """The URL of an empty bucket on a local S3 server, which the environment points at."""
    port = free_port()
    server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{port}"
    httpx2.put(f"{endpoint}/school").raise_for_status()
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    local = {"ENDPOINT_URL": endpoint, "EC2_METADATA_DISABLED": "true"}
    for name, value in (local | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield f"{endpoint}/school"
    server.stop()


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
@pytest.mark.parametrize("store", ["sql", "s3"])
def test_a_bundle_reaches_a_replica_that_shares_no_disk(
    store, sql_backend, bundle_of, request, tmp_path
):
    elsewhere = {"KTSERVE_DATA_DIR": str(tmp_path / "another machine")}
    if store == "s3":
        bucket = request.getfixturevalue("bucket")
        elsewhere["KTSERVE_BUNDLE_URL"] = "s3://school/bundles"
    with Api() as api:
        added = ktserve("models", "add", bundle_of(DEFAULT_MODEL), "--activate", **elsewhere)
        version = added.stdout.strip()
        assert read(api.client)["model_version"] == version
        if store == "s3":
            assert f"bundles/{version}/manifest.json" in httpx2.get(bucket).text
            ok(api.client.post("/admin/models/starter/activate"))
            httpx2.post(bucket.replace("school", "moto-api/reset")).raise_for_status()
            response = api.client.post(f"/admin/models/{version}/activate")
            refused(response, 409, "bundle_unusable", "version")


def test_metrics_add_up_over_several_workers():
    with Api("--workers", 2) as api, ThreadPoolExecutor(8) as pool:
        wait_until(lambda: api.output().count("startup complete") == 2, "both workers")
        api.client.headers["Connection"] = "close"
        list(pool.map(lambda number: post(api.client, answer(f"l{number}")), range(100)))
        for _ in range(10):
            assert metric(api.client, "ktserve_answers_total", status="recorded") == 100
            assert metric(api.client, "ktserve_batch_size_sum", lane="write") == 100
            assert metric(api.client, "ktserve_model_info", version="starter") == 1
        assert metric(api.client, "ktserve_request_seconds_count", route="/interactions") == 100


@pytest.mark.usefixtures("learning_off")
def test_a_backup_restores_answers_and_models(
    sql_backend, model, course, redis_url, start_replica, monkeypatch, tmp_path, request
):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_url)
    client = start_replica()
    post_log(client, course.filter(course.answers["fold"] == 1))
    learner = course.answers.filter(fold=1)["learner_id"][0]
    before, backup = read(client, learner), tmp_path / "backup"

    if sql_backend == "sqlite":
        with closing(sqlite3.connect(Settings().data_dir / "ktserve.db")) as live:
            live.execute("VACUUM INTO ?", [str(backup)])
        restored = f"sqlite:///{backup}"
    else:
        server = request.getfixturevalue("postgres_server")
        url, restored = os.environ["KTSERVE_DATABASE_URL"], server.url("restored")
        for program, *arguments in (
            ("pg_dump", "--format=custom", "--file", backup, url),
            ("createdb", "--maintenance-db", server.url(), "restored"),
            ("pg_restore", "--no-owner", "--dbname", restored, backup),
        ):
            subprocess.check_call([server.programs / program, *arguments])

    post(client, answer(learner))  # Redis is now ahead of the backup.
    monkeypatch.setenv("KTSERVE_DATABASE_URL", restored)
    monkeypatch.setenv("KTSERVE_DATA_DIR", str(tmp_path / "a new machine"))
    after = read(start_replica(), learner)
    assert (after["model_version"], after["interactions"]) == (
        model.version,
        before["interactions"],
    )
    expected = [p["probability"] for p in before["predictions"]]
    assert [p["probability"] for p in after["predictions"]] == pytest.approx(expected, abs=1e-4)
