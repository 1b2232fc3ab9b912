"""The same for courses, and the other kinds of row that releases have stored since 0.2.0."""

import json
from itertools import product

import pytest

from tests.released import sent
from tests.released.frozen import (
    BACKENDS,
    RELEASES,
    assert_same_facts,
    assert_same_predictions,
    bearer,
    released_part,
    service_on,
)
from tests.support.processes import ktserve
from tests.support.requests import ok

ALGEBRA, LMS = "/courses/algebra", "/courses/lms%20%C3%A9t%C3%A9"


@pytest.fixture(scope="module", params=list(product(RELEASES[1:], BACKENDS)), ids="-".join)
def released(request):
    """Tests share it, and change nothing in it."""
    with service_on(*request.param, request) as service:
        yield service


def assert_unchanged(released):
    for path, frozen in released.courses["replies"].items():
        assert_same_facts(ok(released.client.get(path)), frozen, path)


def test_every_fact_of_every_course_is_found(released):
    assert_unchanged(released)
    command = ["platforms", "list", "--course", "lms été", "--json"]
    platforms = json.loads(ktserve(*command, **released.environment).stdout)
    assert_same_facts(platforms, released.courses["platforms"], "platforms")


def test_the_audit_trails_are_whole(released):
    for path, frozen in released.courses["audit"].items():
        # The latest come first.
        found = ok(released.client.get(path))["entries"][-len(frozen["entries"]) :]
        assert released_part(found, frozen["entries"]) == frozen["entries"], path


def test_live_estimates_and_checkpoints_give_the_same_predictions(released):
    assert_same_predictions(released.client, released.courses["predictions"])


def test_mastery_counts_a_log_that_has_checkpoints(released):
    skills = ok(released.client.get(f"{ALGEBRA}/learners/long/skills"))["skills"]
    of_s2 = [each for each in sent.LONG_HISTORY if each["question_id"] in ("q2", "q5")]
    found = next(each for each in skills if each["skill"] == "s2")
    assert (found["answers"], found["questions"]) == (len(of_s2), 2)


def test_keys_keep_their_courses(released):
    def allowed(name):
        headers, client = bearer(released.keys[name]), released.client
        repeat = sent.COURSE_ANSWERS[0]
        return [
            client.post(f"{ALGEBRA}/interactions", json=repeat, headers=headers).status_code,
            client.get(f"{ALGEBRA}/learners/ada/interactions", headers=headers).status_code,
            client.get(f"{ALGEBRA}/learners/hal/interactions", headers=headers).status_code,
            client.get("/learners/ada/interactions", headers=headers).status_code,
        ]

    assert allowed("send") == [200, 403, 403, 403]
    assert allowed("course-teacher") == [403, 200, 403, 403]
    assert allowed("course-admin") == [200, 200, 200, 403]


def test_repeats_are_duplicates_and_undo_nothing(released):
    client = released.client
    replies = ok(client.post(f"{ALGEBRA}/interactions", json=sent.COURSE_ANSWERS))
    assert {each["status"] for each in replies} == {"duplicate"}
    statements = sent.PLATFORM_STATEMENTS
    ok(client.post(f"{LMS}/xapi/statements", json=statements, headers=sent.XAPI_HEADERS))
    for text, options, rows in (
        (sent.course_file(), {}, 600),
        (sent.MARKS_FILE, sent.MARKS_OPTIONS, 3),
    ):
        params = {"name": "log.csv", **options}
        summary = ok(client.post(f"{ALGEBRA}/admin/import", params=params, content=text))
        assert (summary["imported"], summary["duplicates"]) == (0, rows)
    assert_unchanged(released)
