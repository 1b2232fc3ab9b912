from datetime import UTC, datetime

import pytest

from ingest.formats.detection import parse_file
from ingest.read_options import ReadOptions


@pytest.fixture
def save(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """In the test's own process, which is quicker."""

    def read(content, name="log.csv", columns=None, **options):
        options["column"] = [f"{field}={name}" for field, name in (columns or {}).items()]
        now = datetime(2025, 1, 1, tzinfo=UTC)
        return parse_file(save(content, name), now, ReadOptions(**options), lambda rows: None)

    return read
