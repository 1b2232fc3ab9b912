"""The same for what releases have stored since 0.3.0, and its corrections can still be undone."""

from itertools import product

import pytest

from tests.released.frozen import (
    BACKENDS,
    RELEASES,
    assert_same_facts,
    assert_same_predictions,
    service_on,
)
from tests.support.requests import ok

CORRECTED = "/courses/corrected"


@pytest.mark.parametrize(("release", "backend"), list(product(RELEASES[2:], BACKENDS)))
def test_a_corrected_course_is_whole_and_its_corrections_can_be_undone(release, backend, request):
    with service_on(release, backend, request) as released:
        client, frozen = released.client, released.corrected
        for path, reply in frozen["replies"].items():
            assert_same_facts(ok(client.get(path)), reply, path)
        assert_same_predictions(client, frozen["predictions"])
        skills = ok(client.get(f"{CORRECTED}/learners/ada/skills"))["skills"]
        assert {each["skill"]: each["mastery"] for each in skills} == pytest.approx(
            {each["skill"]: each["mastery"] for each in frozen["mastery"]}, abs=1e-4
        )

        imports = ok(client.get(f"{CORRECTED}/admin/imports"))["imports"]
        (mistake,) = (each["import_id"] for each in imports if each["name"] == "mistake.csv")
        ok(client.delete(f"{CORRECTED}/admin/imports/{mistake}"))
        ok(client.post(f"{CORRECTED}/learners/guest/unmerge"))
        ok(client.put(f"{CORRECTED}/questions", json=[{"question_id": "q1", "void": False}]))
        for learner in ("ada", "guest"):
            answers = ok(client.get(f"{CORRECTED}/learners/{learner}/interactions"))["interactions"]
            assert [each["event_id"] for each in answers] == [f"{learner}-{n}" for n in range(4)]
            assert not any(each["void"] for each in answers)
