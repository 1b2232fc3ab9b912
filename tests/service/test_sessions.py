"""Sessions, learners' tokens and launches' tickets."""

import asyncio
import time
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select, update

from app.auth.keyring import Keyring
from app.auth.roles import Role
from app.courses import recent
from app.settings import Settings
from app.storage import schema
from app.storage.control import sessions
from tests.service.test_keys import bearer, operations
from tests.support.requests import answer, listed, ok, post, refused

ENDED = 401, "invalid_token", "Authorization"
KEY_REQUIRED = 403, "key_required", "Authorization"
_OWN = ("predictions", "skills", "recommendations", "reviews", "trajectory", "interactions")
READING = {("get", f"/learners/x/{rest}") for rest in _OWN} | {
    ("post", "/learners/x/simulate"),
    ("post", "/learners/x/next"),
    ("get", "/session"),
}
WRITING = {("post", "/interactions"), ("post", "/interactions/batch")}


@pytest.fixture
def api(database, start_replica, monkeypatch):
    """A replica that caches no credential, so that no test has to wait for it."""
    for module in ("courses.recent", *(f"api.routes.{n}" for n in ("sessions", "erasure"))):
        monkeypatch.setattr(f"app.{module}.TRUST_SECONDS", 0)
    return start_replica()


def new_key(api, role, **more):
    made = ok(api.post("/admin/keys", json={"role": role, "courses": ["default"], **more}), 201)
    return bearer(made["key"]), made["key_id"]


def sign_in(api, key=None):
    return bearer(ok(api.post("/session", headers=key))["token"])


def token(api, learner="l1", key=None, at="", **asked):
    return bearer(ok(api.post(f"{at}/learners/{learner}/token", json=asked, headers=key))["token"])


def ticket(database, **limits):
    return bearer(database.write(sessions.add_ticket, "lms", Role.READ, **limits))


def rows(database):
    return database.shared.read(lambda c: c.execute(select(schema.sessions)).all())


def expire(database):
    past = update(schema.sessions).values(expires_at=datetime.now(UTC) - timedelta(seconds=1))
    database.shared.write(lambda connection: connection.execute(past))


@pytest.mark.parametrize("write", [False, True])
def test_a_token_opens_its_own_learner_and_no_other_route(embedded, write):
    ok(embedded.put("/courses/x"), 201)
    own, others = token(embedded, "x", write=write), token(embedded, "y", write=write)
    in_x = token(embedded, "x", at="/courses/x", write=write)
    for method, path in set(operations(embedded)) - {("delete", "/session")}:
        route, prefixed = (method, path.removeprefix("/courses/x")), path.startswith("/courses/x")

        def status(headers, method=method, path=path):
            return embedded.request(method, path, headers=headers).status_code

        allowed = route in (READING | WRITING if write else READING)
        assert (status(in_x if prefixed else own) == 403) != allowed, route
        if allowed and path != "/session":
            assert status(own if prefixed else in_x) == 403, route
        if allowed and "/learners/" in path and not prefixed:
            assert status(others) == 403, route


def test_a_token_records_only_its_learners_answers_and_leaves_the_catalogue_alone(api):
    ok(api.put("/questions", json=[{"question_id": "q1"}]))
    reader, writer = token(api), token(api, write=True)
    step = {"answer": {"question_id": "q1", "correct": True, "skills": ["Mine"]}}
    response = api.post("/learners/l1/next", json=step, headers=reader)
    refused(response, 403, "insufficient_role", "Authorization")

    def send(body, **params):
        return api.post("/interactions", json=body, params=params, headers=writer)

    refused(send(answer("l2")), 403, "other_learner", "learner_id")
    refused(send([answer(), answer("l2")]), 403, "other_learner", "[1].learner_id")
    refused(send(answer(question="new")), 403, "outside_catalogue", "question_id")
    new = {"answer": {"question_id": "new", "correct": True}}
    response = api.post("/learners/l1/next", json=new, headers=writer)
    refused(response, 403, "outside_catalogue", "answer.question_id")
    assert listed(api) == []

    ok(send(answer(skills=["Mine"], event_id="e1")))
    refused(send(answer(correct=False, event_id="e1")), 409, "event_conflict", "event_id")
    ok(api.post("/learners/l1/next", json=step, headers=writer))
    mixed = ok(send([answer("l2"), answer(question="new"), answer(skills=["é"])], partial=True))
    assert [each["status"] for each in mixed] == ["rejected", "rejected", "recorded"]
    assert (len(listed(api)), listed(api, "l2")) == (3, [])
    catalogue = ok(api.get("/questions"))["questions"]
    assert [(each["question_id"], each["skills"]) for each in catalogue] == [("q1", [])]


def test_a_token_may_do_no_more_than_its_key_and_dies_with_it(api):
    ok(api.put("/groups/7a", json={"learner_ids": ["l1"]}))
    teacher, key_id = new_key(api, "read", groups=["7a"])
    response = api.post("/learners/l1/token", json={"write": True}, headers=teacher)
    refused(response, 403, "insufficient_role", "Authorization")
    refused(api.post("/learners/l2/token", headers=teacher), 403, "outside_groups", "learner_id")
    pupil, session = token(api, key=teacher), sign_in(api, teacher)
    ok(api.get("/learners/l1/skills", headers=pupil))
    assert ok(api.get("/session", headers=pupil))["groups"] is None
    ok(api.put("/groups/7a", json={"learner_ids": ["l2"]}))
    for each in (pupil, session):
        refused(api.get("/learners/l1/skills", headers=each), 403, "outside_groups", "learner_id")
    assert api.delete(f"/admin/keys/{key_id}").is_success
    for each in (pupil, session):
        refused(api.get("/session", headers=each), *ENDED)


@pytest.mark.parametrize("seconds", [0, 86_401, 1.5, "60", None])
def test_a_tokens_lifetime_is_checked(embedded, seconds):
    response = embedded.post("/learners/l1/token", json={"seconds": seconds})
    refused(response, 422, "invalid_field", "seconds")


def test_a_token_expires_on_time_though_a_replica_has_just_seen_it(embedded):
    pupil = token(embedded, seconds=1)
    time.sleep(0.3)
    ok(embedded.get("/learners/l1/skills", headers=pupil))
    time.sleep(0.7)
    refused(embedded.get("/learners/l1/skills", headers=pupil), *ENDED)


@pytest.mark.parametrize("erase", ["/learners/guest", "/admin/learners/guest"])
def test_a_token_follows_a_merge_and_its_undo_and_dies_with_an_erasure(api, database, erase):
    post(api, [answer("guest"), answer("l1")])
    guest, own = token(api, "guest", write=True), token(api, write=True)

    def reads(headers, learner):
        return api.get(f"/learners/{learner}/skills", headers=headers).is_success

    ok(api.post("/learners/guest/merge", json={"into": "l1"}))
    assert all(reads(each, name) for each in (guest, own) for name in ("guest", "l1"))
    ok(api.post("/interactions", json=answer("guest"), headers=own))
    ok(api.post("/learners/guest/unmerge"))
    assert [reads(guest, "guest"), reads(guest, "l1"), reads(own, "guest")] == [True, False, False]
    ok(api.post("/learners/guest/merge", json={"into": "l1"}))
    newcomer = token(api, "newcomer")
    ok(api.delete(erase))
    ok(api.delete(erase.replace("guest", "newcomer")))
    for each in (guest, own, newcomer):
        refused(api.get("/session", headers=each), *ENDED)
    assert rows(database) == []


def test_no_replica_takes_a_token_once_an_erasure_or_a_sign_out_has_replied(
    embedded, start_replica
):
    post(embedded, answer())
    other, pupil, session = start_replica(), token(embedded, write=True), sign_in(embedded)
    ok(other.post("/interactions", json=answer(), headers=pupil))
    ok(embedded.delete("/learners/l1"))
    refused(other.post("/interactions", json=answer(), headers=pupil), *ENDED)
    ok(other.get("/learners", headers=session))
    assert embedded.delete("/session", headers=session).status_code == 204
    refused(other.get("/learners", headers=session), *ENDED)


def test_a_token_does_not_reach_a_later_course_with_the_same_id(api, database):
    ok(api.put("/courses/a"), 201)
    pupil = token(api, at="/courses/a")
    assert api.delete("/courses/a?confirm=a").is_success
    ok(api.put("/courses/a"), 201)
    refused(api.get("/courses/a/learners/l1/skills", headers=pupil), *ENDED)
    assert rows(database) == []


def test_a_session_acts_as_its_key_cannot_prolong_itself_and_expires(api, database):
    key, key_id = new_key(api, "admin")
    session = sign_in(api, key)
    ends = datetime.fromisoformat(ok(api.get("/session", headers=session))["expires_at"])
    assert timedelta(hours=7.9) < ends - datetime.now(UTC) <= timedelta(hours=8)
    assert session["Authorization"][-20:] not in str(rows(database))
    ok(api.delete("/learners/l1", headers=session))
    assert ok(api.get("/admin/audit"))["entries"][0]["actor"] == f"key:{key_id}"
    for path in ("/session", "/learners/l1/token"):
        refused(api.post(path, headers=session), *KEY_REQUIRED)
    refused(api.delete("/session", headers=key), 422, "not_a_session", "Authorization")

    expire(database)
    refused(api.get("/learners", headers=session), *ENDED)
    fresh = sign_in(api, key)
    assert Keyring(database.shared, Settings()).sweep()
    assert len(rows(database)) == 1
    ok(api.get("/learners", headers=fresh))


def test_what_the_configured_admin_key_opened_dies_when_it_changes(api, start_replica, monkeypatch):
    same = start_replica()
    monkeypatch.setenv("KTSERVE_ADMIN_KEY", "another-" * 5)
    changed = start_replica()
    for each in (sign_in(api), token(api)):
        ok(same.get("/session", headers=each))
        refused(changed.get("/session", headers=each), *ENDED)


def test_a_token_that_was_made_without_keys_is_limited_and_dies_when_they_are_on(
    api, start_replica, monkeypatch
):
    monkeypatch.setenv("KTSERVE_AUTH", "off")
    keyless = start_replica()
    pupil = token(keyless)
    refused(keyless.get("/learners", headers=pupil), *KEY_REQUIRED)
    refused(api.get("/session", headers=pupil), *ENDED)


def test_a_ticket_opens_one_session_once_and_nothing_else(api, database):
    ok(api.put("/groups/7a", json={"learner_ids": ["l1"]}))
    given = ticket(database, groups=["7a"])
    refused(api.get("/learners", headers=given), *ENDED)
    session = sign_in(api, given)
    refused(api.post("/session", headers=given), *ENDED)
    refused(api.post("/session", headers=session), *KEY_REQUIRED)
    shown = ok(api.get("/session", headers=session))
    assert (shown["courses"], shown["groups"], shown["launched"]) == (["default"], ["7a"], True)
    refused(api.get("/learners/l2/skills", headers=session), 403, "outside_groups", "learner_id")
    assert api.delete("/groups/7a").is_success
    refused(api.get("/session", headers=session), *ENDED)

    late = ticket(database, learner_id="l1")
    expire(database)
    refused(api.post("/session", headers=late), *ENDED)

    unused, pupil = ticket(database), sign_in(api, ticket(database, learner_id="l1"))
    refused(api.get("/reports/class", headers=pupil), *KEY_REQUIRED)
    database.shared.write(sessions.end_of_registration, "lms")
    refused(api.get("/session", headers=pupil), *ENDED)
    refused(api.post("/session", headers=unused), *ENDED)


def test_one_learners_flood_is_refused_while_their_classmates_and_the_key_go_on(embedded):
    flooding, classmate = token(embedded), token(embedded, "l2")
    for _ in range(20):  # Each gives its place back, refused or not.
        ok(embedded.get("/learners/l1/skills?limit=0", headers=flooding), 422)
        ok(embedded.get("/learners/l1/predictions", headers=flooding))
    embedded.app_state["service"].lanes.tokens.take((1, "l1"), 16)
    refused(embedded.get("/learners/l1/skills", headers=flooding), 503, "overloaded")
    ok(embedded.get("/learners/l2/skills", headers=classmate))
    ok(embedded.get("/learners/l1/skills"))


def test_the_cache_forgets_its_oldest_entry_when_it_is_full(monkeypatch):
    monkeypatch.setattr(recent, "MAX_ENTRIES", 2)
    looked_up = []
    cache = recent.Recent(lambda name: looked_up.append(name) or name)

    async def ask():
        for name in "abacba":
            await cache.get(name)

    asyncio.run(ask())
    assert looked_up == list("abca")
