"""Headless Chromium on a running service.

The service is on SQLite. `DASHBOARD_TESTS_ON=postgresql pytest tests/dashboard` moves it to
PostgreSQL. `test_main_jobs.py` takes the other of the two, in Firefox.
"""

import os
import re
import shutil
import uuid

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.fixtures.servers import go_without
from tests.support.processes import ADMIN_KEY, Api

_PATIENCE_MS = 60_000
_BACKENDS = ["sqlite", "postgresql"]


# Playwright runs an event loop in the tests' thread, so it ends with each module.
@pytest.fixture(scope="module")
def browser():
    # The shell opens a page in a third of the time.
    if not (chromium := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        go_without("chromium is not installed")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def backends():
    """That of most tests, and the other."""
    chosen = os.environ.get("DASHBOARD_TESTS_ON", "sqlite")
    assert chosen in _BACKENDS, f"DASHBOARD_TESTS_ON is one of {_BACKENDS}"
    return sorted(_BACKENDS, key=lambda backend: backend != chosen)


@pytest.fixture(scope="session")
def new_database(request, tmp_path_factory):
    """Gives the URL of a migrated database with no data."""

    def of_kind(backend):
        if backend == "sqlite":
            template = request.getfixturevalue("sqlite_template")
            return f"sqlite:///{shutil.copy(template, tmp_path_factory.mktemp('database'))}"
        server, name = request.getfixturevalue("postgres_server"), f"test_{uuid.uuid4().hex}"
        template = request.getfixturevalue("postgres_template")
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return server.url(name)

    return of_kind


@pytest.fixture
def own_environment(own_environment, request, monkeypatch, backends, new_database):
    """For a service that one test has to itself."""
    if {"browser", "module_environment", "shared_api"} & {*request.fixturenames} == {"browser"}:
        monkeypatch.setenv("KTSERVE_DATABASE_URL", new_database(backends[0]))


@pytest.fixture(scope="module")
def backend(backends):
    return backends[0]


def _environment(tmp_path_factory, database_url):
    """Settings for a service that outlives a test, and so starts before `own_environment`."""
    return {name: "" for name in os.environ if name.startswith("KTSERVE_")} | {
        "KTSERVE_ADMIN_KEY": ADMIN_KEY,
        "KTSERVE_DATA_DIR": str(tmp_path_factory.mktemp("data")),
        "KTSERVE_DATABASE_URL": database_url,
    }


@pytest.fixture(scope="module")
def module_environment(tmp_path_factory, new_database, backend):
    return _environment(tmp_path_factory, new_database(backend))


@pytest.fixture(scope="session")
def shared_api(tmp_path_factory, new_database, backends):
    """For tests that each make their own course, and leave `default` alone."""
    with Api("--no-train", **_environment(tmp_path_factory, new_database(backends[0]))) as running:
        yield running


@pytest.fixture
def api(own_environment):
    with Api("--no-train") as running:
        yield running


@pytest.fixture
def page(browser, api):
    """It fails the test on a script's error, a breach of the policy or a request to elsewhere."""
    page, faults, urls = browser.new_context().new_page(), [], []
    page.set_default_timeout(_PATIENCE_MS)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda request: urls.append(request.url.partition("#")[0]))
    yield page
    page.context.close()  # Closing only the page can hang while it navigates.
    assert [fault for fault in faults if not re.search("status of 4|_DISCONNECTED", fault)] == []
    assert [url for url in urls if not url.startswith(f"{api.url}/") or ADMIN_KEY in url] == []


@pytest.fixture
def sign_in(page, api):
    def by_link(key=ADMIN_KEY, tab=None):
        page.goto(f"{api.url}/#key={key}")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        if tab:
            page.get_by_role("link", name=tab, exact=True).click()

    return by_link
