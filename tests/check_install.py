"""Installs the product and its client outside the checkout, then migrates, trains and serves.

Every dependency has the lowest version that pyproject.toml allows. The suite runs the newest.

python -m tests.check_install wheel|git
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
import venv
from pathlib import Path

from packaging.requirements import Requirement

from tests.support.files import write_log
from tests.support.processes import ADMIN_KEY, Api
from tests.support.requests import answer, metric, ok, post, read
from tests.support.servers import PostgresServer, RedisServer
from training.data.simulate import simulate_course

ROOT = Path(__file__).resolve().parents[1]
RECORD = """
import sys
from importlib.resources import files
from ktserve_client import Client
assert (files("ktserve_client") / "py.typed").is_file()
Client(*sys.argv[1:]).record("l1", "q1", True)
"""


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel_of(project, folder, *options):
    run(sys.executable, "-m", "build", *options, "--outdir", folder, project)
    return next(Path(folder).resolve().glob("*.whl")).as_uri()


def lowest_versions():
    project, client = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "clients/python")
    )
    listed = project["dependencies"] + project["optional-dependencies"]["train"]
    listed += client["dependencies"]
    for each in map(Requirement, listed):
        (lowest,) = (bound.version for bound in each.specifier if bound.operator == ">=")
        yield f"{each.name}=={lowest}\n"


def check_production(ktserve):
    with PostgresServer("--fsync=off") as postgres, RedisServer() as redis:
        os.environ.update(KTSERVE_DATABASE_URL=postgres.url(), KTSERVE_REDIS_URL=redis.url())
        version = run(ktserve, "models", "add", "bundle", "--activate").strip()
        with Api(launcher=[ktserve]) as api:
            client, log = api.client, Path("log.csv").read_bytes()
            ok(client.post("/admin/import", params={"name": "log.csv"}, content=log))
            for count in (2, 4):
                post(client, [answer("ada"), answer("ada", "q2")])
                reply = read(client, "ada")
                assert (reply["model_version"], reply["interactions"]) == (version, count)
            for path in ("/learners/ada/skills", "/openapi.json", "/docs", "/"):
                assert client.get(path).is_success, path
            assert metric(client, "ktserve_cache_hits_total") > 0
            assert '"level":"error"' not in api.output(), api.output()


def check(source):
    if source == "wheel":
        location = wheel_of(ROOT, "dist")
        client = wheel_of(ROOT / "clients/python", "client-dist", "--wheel")
    else:
        location = f"git+file://localhost{ROOT}"
        client = f"{location}#subdirectory=clients/python"
    venv.create("env", with_pip=True)
    pip, ktserve = (str(Path("env/bin", name).resolve()) for name in ("pip", "ktserve"))
    Path("lowest.txt").write_text("".join(lowest_versions()))
    install = (pip, "install", "--quiet", "--no-compile", "--constraint", "lowest.txt")

    # First, so that what it needs cannot have come with the server.
    run(*install, f"ktserve-client @ {client}")
    run("env/bin/python", "-I", "-c", "import ktserve_client")
    assert not {"fastapi", "numpy", "pydantic"} & set(run(pip, "list").split())

    run(*install, f"ktserve @ {location}")
    assert "torch" not in run(pip, "freeze")
    course = simulate_course(learners=60, answers=30)
    run(ktserve, "migrate")
    summary = json.loads(run(ktserve, "import", write_log(course, Path("log.csv")), "--json"))
    assert summary["imported"] == len(course.answers)
    with Api(launcher=[ktserve]) as api:
        run("env/bin/python", "-I", "-c", RECORD, api.url, ADMIN_KEY)
        assert read(api.client)["model_version"] == "starter"

        run(*install, f"ktserve[train] @ {location}")
        run(ktserve, "train", "--out", "bundle")
        version = run(ktserve, "models", "add", "bundle", "--activate").strip()
        reply = read(api.client)
        assert (reply["model_version"], reply["interactions"]) == (version, 1)
    check_production(ktserve)
    print(f"Installed from {source}: migrated, imported, trained and served, on both back ends.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ktserve-") as folder:
        os.chdir(folder)
        for name in [name for name in os.environ if name.startswith("KTSERVE_")]:
            del os.environ[name]
        os.environ["KTSERVE_DATA_DIR"] = f"{folder}/data"
        check(sys.argv[1])
