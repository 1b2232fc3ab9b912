import pytest

from models.kinds import DEFAULT_MODEL
from tests.isolation.school import School


@pytest.fixture
def school(request, learning_off, sql_backend, database, start_replica, monkeypatch):
    """On SQLite with the cache in memory, and on PostgreSQL with Redis."""
    if sql_backend == "postgresql":
        monkeypatch.setenv("KTSERVE_REDIS_URL", request.getfixturevalue("redis_url"))
    return School(start_replica(), database.shared)


@pytest.fixture
def bundle(bundle_of):
    return bundle_of(DEFAULT_MODEL)
