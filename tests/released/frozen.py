"""Opening what a release stored, and comparing it with what that release said of it."""

import json
import lzma
import os
import subprocess
import uuid
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.released import sent
from tests.support.processes import Api
from tests.support.requests import ok

STORED = Path(__file__).with_name("stored")
RELEASES = sorted(folder.name for folder in STORED.iterdir())
BACKENDS = ["sqlite", "postgresql"]


def unpacked(release, name):
    return lzma.decompress((STORED / release / f"{name}.xz").read_bytes())


def deploy(release, backend, request):
    """The settings for a copy of a frozen database, and what its release said of it."""
    folder = request.getfixturevalue("tmp_path_factory").mktemp("released")
    environment = {name: "" for name in os.environ if name.startswith("KTSERVE_")}
    environment["KTSERVE_DATA_DIR"] = str(folder)
    if backend == "sqlite":
        (folder / "ktserve.db").write_bytes(unpacked(release, "ktserve.db"))
    else:
        server = request.getfixturevalue("postgres_server")
        environment["KTSERVE_DATABASE_URL"] = restored(server, unpacked(release, "postgresql.sql"))
    return environment, json.loads(unpacked(release, f"{backend}.json"))


@contextmanager
def service_on(release, backend, request):
    """A service with no worker, on such a copy."""
    environment, facts = deploy(release, backend, request)
    if release == "0.1.0":  # It had no live estimates.
        environment["KTSERVE_LEARN"] = "off"
    with Api("--no-train", **environment) as api:
        yield SimpleNamespace(release=release, client=api.client, environment=environment, **facts)


def restored(server, dump):
    name = f"released_{uuid.uuid4().hex}"
    server.execute(f"CREATE DATABASE {name}")
    psql = [server.programs / "psql", "-X", "-v", "ON_ERROR_STOP=1", server.url(name)]
    subprocess.run(psql, input=dump, check=True, stdout=subprocess.DEVNULL)
    return server.url(name)


def released_part(found, frozen):
    """`found` without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(frozen, dict):
        return {name: released_part(found[name], frozen[name]) for name in frozen if name in found}
    if isinstance(found, list) and isinstance(frozen, list) and len(found) == len(frozen):
        return list(map(released_part, found, frozen))
    return found


def plainly_spelt(value):
    """Without the rows that name an awkwardly spelt id, which have a test of their own."""
    if isinstance(value, dict):
        return {name: plainly_spelt(each) for name, each in value.items()}
    if isinstance(value, list):
        return [row for row in value if sent.ODD not in json.dumps(row)]
    return value


def assert_same_facts(found, frozen, what):
    frozen = plainly_spelt(frozen)
    assert released_part(plainly_spelt(found), frozen) == frozen, what


def assert_same_predictions(client, replies):
    for path, frozen in replies.items():
        found = ok(client.get(path))
        for name in ("model_version", "granularity", "interactions"):
            assert found[name] == frozen[name], path
        for now, then in zip(found["predictions"], frozen["predictions"], strict=True):
            assert now["known"] == then["known"], path
            assert now["probability"] == pytest.approx(then["probability"], abs=1e-4), path


def bearer(key):
    return {"Authorization": f"Bearer {key}"}
