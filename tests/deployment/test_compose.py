"""The Compose files, without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx2
import psycopg
import pytest
import redis

from models.kinds import DEFAULT_MODEL
from tests.fixtures.bundles import tiny_settings
from tests.fixtures.servers import go_without
from tests.support.processes import Process
from tests.support.requests import finished, ok, post_log, read
from tests.support.servers import PostgresServer, free_port, wait_until

ROOT = Path(__file__).parents[2]


def services(*files):
    """As Compose itself reads and validates them."""
    for compose in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(compose[0]) and succeeds([*compose, "version"]):
            options = [part for file in files for part in ("-f", file)]
            config = [*compose, *options, "config", "--format", "json"]
            return json.loads(subprocess.check_output(config, cwd=ROOT))["services"]
    return go_without("Docker Compose is not installed")


def succeeds(command, **environment):
    return not subprocess.run(command, env=os.environ | environment, capture_output=True).returncode


def last_user(target):
    stages = re.split(r"^FROM .* AS (\S+)$", (ROOT / "docker/Dockerfile").read_text(), flags=re.M)
    return re.findall(r"^USER (\S+)", stages[stages.index(target) + 1], flags=re.M)[-1]


@pytest.mark.parametrize("override", [[], ["docker/compose.gpu.yml"]])
def test_only_the_api_is_published_and_nothing_runs_as_root(override):
    found = services("docker-compose.yml", *override)
    ports = [(name, port["host_ip"]) for name in found for port in found[name].get("ports", [])]
    assert ports == [("api", "127.0.0.1")]
    for name, service in found.items():
        assert (service.get("user") or last_user(service["build"]["target"])) not in ("root", "0")
        assert ("healthcheck" in service) == (name not in ("secrets", "migrate"))
    for name in ("api", "worker"):
        assert found[name]["build"]["target"] == (f"{name}-gpu" if override else name)
        assert found[name]["environment"].get("KTSERVE_DEVICE") == ("cuda" if override else None)


@pytest.mark.usefixtures("learning_off")
def test_the_services_own_commands_and_settings_work_together(
    postgres_server, redis_server, course, tmp_path, monkeypatch
):
    api_port, postgres_port, redis_port = free_port(), free_port(), free_port()
    secrets, data = tmp_path / "secrets", tmp_path / "volume"
    secrets.mkdir()
    local = {
        "$$": "$",
        "/run/ktserve": secrets,
        "/var/lib/ktserve": data,
        "0.0.0.0": "127.0.0.1",
        "@postgres:": "@127.0.0.1:",
        "@redis:": "@127.0.0.1:",
        "8000": api_port,
        "5432": postgres_port,
        "6379": redis_port,
    }
    text = json.dumps(services("docker-compose.yml"))
    found = json.loads(re.sub("|".join(map(re.escape, local)), lambda m: str(local[m[0]]), text))
    path = [Path(sys.executable).parent, postgres_server.programs, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, path)))

    def is_healthy(name):
        kind, *check = found[name]["healthcheck"]["test"]
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else check
        return succeeds(command, **found[name].get("environment", {}))

    def start(name, *more):
        environment = found[name].get("environment", {})
        running.enter_context(Process(*more, launcher=found[name]["command"], **environment))
        wait_until(lambda: is_healthy(name), name)

    assert succeeds(found["secrets"]["command"])
    passwords = {file: file.read_text() for file in secrets.glob("*-password")}
    assert succeeds(found["secrets"]["command"])
    assert {file: file.read_text() for file in passwords} == passwords
    assert len({password for password in passwords.values() if len(password) == 48}) == 2

    with ExitStack() as running:
        # What the image's entry point does with its settings.
        settings = found["postgres"]["environment"]
        password_file = Path(settings["POSTGRES_PASSWORD_FILE"])
        postgres = PostgresServer(*found["postgres"]["command"][1:], password_file=password_file)
        postgres.port = postgres_port
        with psycopg.connect(running.enter_context(postgres).url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {settings['POSTGRES_USER']}")
        assert is_healthy("postgres")
        start("redis", "--bind", "127.0.0.1", "--port", redis_port)
        assert succeeds(found["migrate"]["command"], **found["migrate"]["environment"])
        assert not is_healthy("worker")
        start("api")
        start("worker")

        headers = {"Authorization": f"Bearer {(data / 'admin.key').read_text().strip()}"}
        url = f"http://127.0.0.1:{api_port}"
        client = running.enter_context(httpx2.Client(base_url=url, headers=headers, timeout=60))
        post_log(client, course)
        job = ok(
            client.post("/admin/retrain", json={"settings": tiny_settings(DEFAULT_MODEL)}), 202
        )
        assert finished(client, job["job_id"])["model_version"] == read(client)["model_version"]
        assert ok(client.get("/readyz"))["cache"] == "redis"
        assert not (data / "ktserve.db").exists()
        with pytest.raises(redis.AuthenticationError):
            redis.Redis(port=redis_port).ping()
