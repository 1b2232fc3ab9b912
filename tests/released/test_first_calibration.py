"""An upgraded course has no calibration, and gets one unasked."""

import pytest

from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage.connection.migrate import open_database
from tests.released.frozen import service_on
from tests.support.requests import ok


@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_the_upgrade_asks_for_the_refit_that_calibrates(backend, request, monkeypatch):
    with service_on("0.2.0", backend, request) as released:
        uncalibrated = ok(released.client.get("/learners/ada/skills"))["skills"]
        for name, value in released.environment.items():
            monkeypatch.setenv(name, value)
        database = open_database(Settings())
        Upkeep(database, Settings()).refit()
        database.close()
        assert ok(released.client.get("/learners/ada/skills"))["skills"] != uncalibrated
