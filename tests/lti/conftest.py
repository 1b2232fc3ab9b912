import pytest

from tests.support.lms import school


@pytest.fixture
def lms():
    with school() as running:
        yield running
