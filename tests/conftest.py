import gc
import os

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.support", "tests.released.frozen")
pytest_plugins = [
    f"tests.fixtures.{name}" for name in ("bundles", "databases", "servers", "service")
]

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# As in a server. The collector would otherwise go through every module again and again.
gc.set_threshold(50_000, 20, 20)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    """No test reaches the data of whoever runs it."""
    for name in list(os.environ):
        if name.startswith("KTSERVE_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("KTSERVE_DATA_DIR", str(tmp_path / "data"))


@pytest.fixture
def learning_off(monkeypatch, own_environment):
    """Live estimates move predictions in the background, and a worker would queue jobs."""
    monkeypatch.setenv("KTSERVE_LEARN", "off")


@pytest.fixture(params=["memory", "redis"])
def cache_backend(request, monkeypatch, own_environment):
    """Points the environment at an empty cache of each kind."""
    if request.param == "redis":
        monkeypatch.setenv("KTSERVE_REDIS_URL", request.getfixturevalue("redis_url"))
    return request.param
