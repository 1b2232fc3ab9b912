import pytest


@pytest.fixture(autouse=True)
def _learning_off(learning_off):
    """These tests compare a course before and after an import."""
