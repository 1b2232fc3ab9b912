"""An LMS that can open ktserve by LTI."""

import pytest

from tests.support.lms import TEACHER, Lms


@pytest.fixture
def lms():
    """Course 7a has a teacher and three pupils. Ids are numbers, as Moodle's are."""
    with Lms() as running:
        course = running.add_course("7a", "Maths 7A")
        course.enrol("2", "Tess Okafor", "tess@school.example", roles=[TEACHER])
        course.enrol("11", "Ada Byron", "ada@school.example")
        course.enrol("12", "José Núñez", "jose@school.example")
        course.enrol("13", "İpek Kaya", "ipek@school.example")
        yield running
