"""Each release's deployment is upgraded with the commands in CHANGELOG.md, and no others."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from urllib.parse import quote

import pytest
import sqlalchemy

from tests.fixtures.servers import go_without
from tests.released.frozen import BACKENDS, RELEASES, bearer, deploy, restored
from tests.support.processes import Api, Process, ktserve
from tests.support.requests import answer, finished, metric, ok, read
from tests.support.servers import wait_until

ROOT = Path(__file__).parents[2]


def section(page, anchor):
    parts = re.split(r"^## (.*)\n", (ROOT / page).read_text(), flags=re.M)
    anchors = [heading.lower().replace(" ", "-") for heading in parts[1::2]]
    return parts[2::2][anchors.index(anchor)]


def steps():
    return section("CHANGELOG.md", "how-to-upgrade")


def back_up_and_restore(backend, request, tmp_path):
    """By the section that the steps link. Gives the URL of the restored copy."""
    linked = section(*re.search(r"\[back up\]\((.*?)#(.*?)\)", steps()).groups())
    paragraphs = re.search(r"^```sh\n(.*?)^```", linked, re.M | re.S)[1].split("\n\n")
    (own,) = (each for each in paragraphs if each.lower().startswith(f"# {backend}"))
    back_up, restore = own.splitlines()[-2:]
    path = os.environ["PATH"]
    if backend == "sqlite":
        if not shutil.which("sqlite3"):
            go_without("The sqlite3 command is not installed")
        word, live, empty = "DATA", os.environ["KTSERVE_DATA_DIR"], tmp_path / "restored"
        empty.mkdir()
        url = f"sqlite:///{empty}/ktserve.db"
    else:
        server = request.getfixturevalue("postgres_server")
        word, live, empty = "URL", os.environ["KTSERVE_DATABASE_URL"], restored(server, b"")
        url, path = empty, f"{server.programs}{os.pathsep}{path}"
    script = [paragraphs[0], back_up.replace(word, live), restore.replace(word, str(empty))]
    subprocess.check_call(
        ["sh", "-ec", "\n".join(script)], cwd=tmp_path, env=os.environ | {"PATH": path}
    )
    return url


def connected(url):
    url = url.replace("postgresql:", "postgresql+psycopg:")
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin()


def follow_the_steps(backend, running):
    """Gives the service. This release is installed already."""
    for condition, command in re.findall(r"(on PostgreSQL,\s+)?`ktserve (.*?)`", steps()):
        name, *options = command.split()
        if condition and backend != "postgresql":
            continue
        if name == "serve":
            service = running.enter_context(Api(*options))
        elif name == "worker":
            running.enter_context(Process(name, *options))
        else:
            ktserve(name, *options)
    return service


@pytest.mark.parametrize(("release", "backend"), list(product(RELEASES, BACKENDS)))
def test_a_deployment_works_after_the_changelogs_steps(
    release, backend, request, tmp_path, monkeypatch
):
    environment, facts = deploy(release, backend, request)
    if backend == "postgresql":
        environment["KTSERVE_REDIS_URL"] = request.getfixturevalue("redis_url")
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    file = f"sqlite:///{environment['KTSERVE_DATA_DIR']}/ktserve.db"
    with connected(environment.get("KTSERVE_DATABASE_URL", file)) as database:
        # A job of a thousand epochs would be taken up again.
        database.exec_driver_sql("UPDATE jobs SET status = 'cancelled' WHERE status = 'running'")

    with connected(back_up_and_restore(backend, request, tmp_path)) as copy:
        schema = copy.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()
    assert f"schema {schema}" in section("CHANGELOG.md", release)

    with ExitStack() as running:
        service = follow_the_steps(backend, running)
        client, keys = service.client, {name: bearer(key) for name, key in facts["keys"].items()}
        client.headers.update(keys["admin"])
        courses = [quote(each["course_id"]) for each in ok(client.get("/courses"))["courses"]]
        (gauge,) = re.findall(r"`(ktserve_\w+)`", steps())
        assert gauge in client.get("/metrics").text
        wait_until(lambda: not metric(client, gauge), "the courses")
        for course in courses:
            assert ok(client.get(f"/courses/{course}/admin/learning"))["up_to_date"], course

        def of_ada():
            skills = ok(client.get("/learners/ada/skills", headers=keys["read"]))["skills"]
            (skill,) = (each for each in skills if each["skill"] == "s0")
            now = read(client, "ada", "q0")
            return now["interactions"], skill["answers"], skill["mastery"], now["predictions"]

        count, in_skill, mastery, predictions = of_ada()
        learners = facts["replies"]["/learners"]["learners"]
        assert [count] == [each["interactions"] for each in learners if each["learner_id"] == "ada"]
        new = answer("ada", "q6", event_id="after the upgrade")
        assert client.post("/interactions", json=new, headers=keys["revoked"]).status_code == 401
        recorded = ok(client.post("/interactions", json=new, headers=keys["write"]))
        assert recorded["status"] == "recorded"
        after = of_ada()
        assert after[:2] == (count + 1, in_skill + 1)
        assert after[2] > mastery
        assert after[3] != predictions
        report = ok(client.get("/reports/class?group=7b", headers=keys["limited"]))
        rows = {row["learner_id"]: row["interactions"] for row in report["rows"]}
        assert (rows["ada"], "dee" in rows) == (count + 1, False)

        jobs = facts["replies"]["/admin/jobs"]["jobs"]
        (queued,) = (job["job_id"] for job in jobs if job["status"] == "queued")
        job = finished(client, queued)
        assert job["status"] == "succeeded", job
        ok(client.post(f"/admin/models/{job['model_version']}/activate"))
        retrained = read(client, "ada", "q0")
        assert retrained["model_version"] == job["model_version"]
        assert retrained["interactions"] == count + 1
        assert "Traceback" not in service.output()
