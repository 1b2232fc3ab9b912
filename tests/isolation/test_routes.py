"""No route shows or changes another course."""

import re

import pytest

from app.api.main import create_app
from tests.isolation.routes import REQUESTS, send_all
from tests.isolation.school import SECRET
from tests.support.requests import ok, refused

PREFIX = "/courses/{course_id}"
# The routes of the whole service. Each has its test below.
SERVICE_ROUTES = {
    "GET /healthz",
    "GET /readyz",
    "GET /metrics",
    "GET /key",
    *(f"{method} /session" for method in ("POST", "GET", "DELETE")),
    "GET /courses",
    "GET /courses/{course_id}",
    "PUT /courses/{course_id}",
    "DELETE /courses/{course_id}",
    "DELETE /admin/learners/{learner_id}",
    "GET /admin/keys",
    "POST /admin/keys",
    "DELETE /admin/keys/{key_id}",
}
# Times, and ids that are drawn at random.
_VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+]+Z?|[0-9a-f]{32}|^[0-9a-f]{12}$|key:\w+|kts_\S+")


def facts(value, path=""):
    """A reply's values by their path, without what differs from run to run."""
    if isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {
            at: leaf for key, each in items for at, leaf in facts(each, f"{path}/{key}").items()
        }
    return {path: _VARYING.sub("*", value) if isinstance(value, str) else value}


def test_every_route_of_the_openapi_document_has_a_request_here():
    paths = create_app().openapi()["paths"]
    documented = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    prefixed = {route.replace(" ", f" {PREFIX}") for route in REQUESTS}
    assert documented == REQUESTS.keys() | prefixed | SERVICE_ROUTES
    assert all(REQUESTS.values())


def test_a_course_answers_as_it_would_alone_and_changes_no_other(school, bundle):
    def replies(course_id, prefix):
        version, found = school.fill(course_id, bundle), []
        others = school.rows(but=course_id)
        own, for_all = school.key(course_id), ["POST /admin/lti"]
        for route, response in send_all(school.client, prefix, version, own, but=for_all):
            assert response.is_success, (route, response.text)
            assert SECRET not in response.text, route
            assert school.rows(but=course_id) == others, route
            is_json = response.content and "csv" not in response.headers["content-type"]
            found.append((route, facts(response.json() if is_json else response.text)))
        return found

    alone = replies("alone", "/courses/alone")
    school.fill("neighbour", bundle, neighbour=True)
    for course_id, prefix in {"north": "/courses/north", "default": ""}.items():
        for (route, got), (_, expected) in zip(replies(course_id, prefix), alone, strict=True):
            assert got == {at: pytest.approx(v, abs=1e-3) for at, v in expected.items()}, route


def test_a_key_is_refused_outside_its_course_and_an_unknown_course_is_not_made(school, bundle):
    version = school.fill("default", bundle, neighbour=True)
    school.fill("neighbour", bundle, neighbour=True)
    school.open("north")
    north, before = school.key("north"), school.rows()
    for prefix, key, problem in [
        ("/courses/neighbour", north, (403, "outside_courses")),
        ("/courses/default", north, (403, "outside_courses")),
        ("", north, (403, "outside_courses")),
        ("/courses/nowhere", north, (403, "outside_courses")),
        ("/courses/nowhere", {}, (404, "unknown_course")),
        ("/courses/North", {}, (404, "unknown_course")),
    ]:
        for route, response in send_all(school.client, prefix, version, key):
            assert (response.status_code, response.json()["code"]) == problem, (prefix, route)
            assert SECRET not in response.text
        assert school.rows() == before, prefix


def test_a_key_sees_and_changes_only_its_own_courses(school):
    client = school.client
    for course_id in ("north", SECRET):
        ok(client.put(f"/courses/{course_id}", json={"name": course_id}), 201)
    north, others = school.key("north"), school.rows(but="north")
    for path in ("/key", "/courses", "/courses/north", "/healthz", "/readyz", "/metrics"):
        response = client.get(path, headers=north)
        assert response.is_success
        assert SECRET not in response.text
    listed = ok(client.get("/courses", headers=north))["courses"]
    assert [course["course_id"] for course in listed] == ["north"]
    for other in (SECRET, "default", "nowhere"):
        for method in ("GET", "PUT"):
            response = client.request(method, f"/courses/{other}", headers=north)
            refused(response, 403, "outside_courses", "course_id")
    refused(client.get("/courses/nowhere"), 404, "unknown_course", "course_id")
    ok(client.put("/courses/north", json={"name": "North", "learn": False}, headers=north))
    assert school.rows(but="north") == others


def test_a_key_manages_no_key_of_another_course(school):
    client = school.client
    for course_id in ("north", SECRET):
        school.open(course_id)
    north = school.key("north")
    for reach in ([SECRET], ["north", SECRET], None):
        asked = {"role": "read", "courses": reach, "all_courses": not reach}
        ok(client.post("/admin/keys", json=asked, headers=north), 403)
        key_id = ok(client.post("/admin/keys", json=asked), 201)["key_id"]
        ok(client.delete(f"/admin/keys/{key_id}", headers=north), 404)
    assert [key["courses"] for key in ok(client.get("/admin/keys", headers=north))["keys"]] == [
        ["north"]
    ]
    assert {key["revoked_at"] for key in ok(client.get("/admin/keys"))["keys"]} == {None}


def test_erasing_from_a_keys_courses_and_deleting_a_course_leave_the_others(school, bundle):
    client = school.client
    school.fill("north", bundle)
    school.fill("neighbour", bundle, neighbour=True)
    north, others = school.key("north"), school.rows(but="north")
    assert ok(client.delete("/admin/learners/l1", headers=north))["courses"] == ["north"]
    assert ok(client.delete(f"/admin/learners/{SECRET}", headers=north))["courses"] == []
    response = client.delete("/courses/neighbour?confirm=neighbour", headers=north)
    refused(response, 403, "outside_courses", "course_id")
    refused(client.delete("/courses/nowhere?confirm=nowhere"), 404, "unknown_course", "course_id")
    assert client.delete("/courses/north?confirm=north").status_code == 204
    assert school.rows() == others


def test_metrics_do_not_grow_with_courses(school):
    def series_after_using(course_id):
        school.open(course_id)
        at = f"/courses/{course_id}"
        body = {"learner_id": "l1", "question_id": "q1", "correct": True}
        ok(school.client.post(f"{at}/interactions", json=body))
        for path in ("/learners/l1/predictions?question_id=q1", "/groups", "/admin/quality"):
            ok(school.client.get(at + path))
        ok(school.client.post(f"{at}/admin/retrain"), 202)
        ok(school.client.get(f"{at}-unknown/groups"), 404)
        school.client.get(f"{at}/no-such-route")
        lines = school.client.get("/metrics").text.splitlines()
        return {line.rpartition(" ")[0] for line in lines}

    series_after_using("first")  # The scrape itself is counted once it is over.
    few = series_after_using("second")
    assert [series_after_using(f"course-{n}") for n in range(10)][-1] == few
