"""The manifests, without a cluster."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx2
import kubernetes_validate
import psycopg
import pytest
import yaml

from app.settings import Settings
from app.storage.connection.database import CHILD_CONNECTIONS
from app.storage.connection.migrate import open_database
from tests.support.processes import Api

FILE = Path(__file__).parents[2] / "docker/kubernetes.yml"
MANIFESTS = list(yaml.safe_load_all(FILE.read_text()))


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda manifest: manifest["kind"])
def test_a_manifest_follows_the_kubernetes_schema(manifest):
    assert kubernetes_validate.validate(manifest, "1.31", strict=True)


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_a_replica_answers_its_probes_and_writes_nothing_to_its_disk(sql_backend, model):
    (container,) = MANIFESTS[0]["spec"]["template"]["spec"]["containers"]
    with Api() as api:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert httpx2.get(api.url + container[probe]["httpGet"]["path"]).is_success
    assert not Settings().data_dir.exists()


def named(kind, name):
    return next(m["spec"] for m in MANIFESTS if (m["kind"], m["metadata"]["name"]) == (kind, name))


def pool_of(deployment):
    (container,) = deployment["template"]["spec"]["containers"]
    given = {each["name"]: each.get("value") for each in container["env"]}
    return int(given.get("KTSERVE_DATABASE_CONNECTIONS", Settings().database_connections))


def most_pods(deployment, replicas):
    strategy = deployment["strategy"]
    if strategy.get("type") == "Recreate":
        return replicas
    step = strategy["rollingUpdate"]["maxSurge"] + strategy["rollingUpdate"]["maxUnavailable"]
    grace = deployment["template"]["spec"]["terminationGracePeriodSeconds"]
    draining = step if deployment.get("minReadySeconds", 0) > grace else replicas
    return replicas + strategy["rollingUpdate"]["maxSurge"] + draining


def test_all_pods_fit_the_connections_of_a_default_postgresql_during_an_update(postgres_url):
    with psycopg.connect(postgres_url) as connection:
        most, reserved = (
            int(connection.execute(f"SHOW {name}").fetchone()[0])
            for name in ("max_connections", "superuser_reserved_connections")
        )

    def opened(*pools):
        return sum(pool + 1 for pool in pools)  # Each process has its watchdog's probe too.

    api, worker = named("Deployment", "ktserve-api"), named("Deployment", "ktserve-worker")
    replicas = named("HorizontalPodAutoscaler", "ktserve-api")["maxReplicas"]
    # Beside the API an upload; beside the worker a job, and `worker --check`, which asks once.
    total = most_pods(api, replicas) * opened(pool_of(api), CHILD_CONNECTIONS)
    total += most_pods(worker, worker["replicas"]) * opened(pool_of(worker), CHILD_CONNECTIONS, 1)
    assert total <= most - reserved == 97
    assert f"at most {total} of" in FILE.read_text()


@pytest.mark.parametrize("limit", [4, 12])
def test_a_busy_process_opens_no_more_connections_than_it_is_given(postgres_url, limit):
    def slowly(connection):
        return connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.3)").scalar()

    settings = Settings(database_url=postgres_url, database_connections=limit)
    with closing(open_database(settings)) as database, ThreadPoolExecutor(16) as threads:
        assert 1 < len(set(threads.map(database.read, [slowly] * 16))) <= limit
