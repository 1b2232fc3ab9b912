"""Requests of several courses share a batch, and each gets what it would have got alone."""

import asyncio

import httpx2
import pytest

from app.registry.bundles import Bundles
from app.settings import Settings
from app.storage.privacy import course_deletion
from models.interface import Interaction
from tests.isolation.school import XAPI, statement
from tests.support.requests import answer, metric, ok, replayed

NAMES = ("north", "south", "west")


@pytest.fixture
def at_once(school):
    """Sends requests within one turn of the service's event loop, so that they meet in a batch."""
    client = school.client

    async def app(scope, receive, send):
        await client.app(scope | {"state": client.app_state}, receive, send)

    async def gather(requests):
        options = {"base_url": client.base_url, "headers": client.headers}
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), **options) as sender:
            return await asyncio.gather(
                *(
                    sender.request(
                        "POST" if body else "GET", f"/courses/{path}", json=body, headers=XAPI
                    )
                    for path, body in requests
                )
            )

    return lambda *requests: client.portal.call(gather, requests)


@pytest.fixture(autouse=True)
def long_trust(monkeypatch):
    """A request that waits for its key or its course to be looked up would miss the batch."""
    monkeypatch.setattr("app.courses.recent.TRUST_SECONDS", 3600)


def write(course_id, learner="l1", correct=True, event_id="e1"):
    return f"{course_id}/interactions", answer(learner, "q1", correct, event_id=event_id)


def read(course_id, learner="l1"):
    return f"{course_id}/learners/{learner}/predictions?question_id=q1", None


def outcomes(responses):
    return [each.json().get("code") or each.json()["status"] for each in responses]


def test_mixed_writes_and_reads_keep_each_courses_log_and_model(school, at_once, bundle):
    models = {}
    for name in NAMES:
        bundles = Bundles(school.open(name), Settings())
        version = "starter" if name == "south" else bundles.add(bundle).version
        bundles.activate(version)
        models[name] = bundles.load(version)
    at_once(*map(read, NAMES))
    logs = {(name, learner): [] for name in NAMES for learner in ("l1", "l2")}
    batches = metric(school.client, "ktserve_batch_size_count", lane="write")

    # New learners in every course, known ones in every course, and then both kinds together.
    rounds = [dict.fromkeys(NAMES, "l1")] * 2 + [{"north": "l1", "south": "l2", "west": "l1"}] * 2
    for turn, learners in enumerate(rounds):
        results = {"north": True, "south": turn == 1, "west": False}
        sent = [write(name, learners[name], results[name], f"e{turn}") for name in NAMES]
        replies = at_once(*sent, *(read(*each) for each in logs))
        assert outcomes(replies[: len(sent)]) == ["recorded"] * len(sent)
        for name in NAMES:
            logs[name, learners[name]].append(Interaction("q1", (), results[name]))
        for (name, learner), reply in zip(logs, at_once(*(read(*e) for e in logs)), strict=True):
            found, log = ok(reply), logs[name, learner]
            assert (found["model_version"], found["interactions"]) == (
                models[name].version,
                len(log),
            )
            assert [found["predictions"][0]["probability"]] == replayed(models[name], log, "q1")
    batches = metric(school.client, "ktserve_batch_size_count", lane="write") - batches
    assert batches < len(rounds) * len(NAMES)


def test_a_new_learner_or_question_takes_no_other_request_to_the_locks(school, at_once):
    school.open("north")
    at_once(*(write("north", name) for name in ("l1", "l2", "l3")))
    before = metric(school.client, "ktserve_batch_size_sum", lane="locking")
    new_question = "north/interactions", answer("l3", "unseen")
    sent = [write("north", name, event_id="e2") for name in ("l1", "newcomer", "l2")]
    assert outcomes(at_once(*sent, new_question)) == ["recorded"] * 4
    locking = metric(school.client, "ktserve_batch_size_sum", lane="locking") - before
    assert locking == (0 if school.client.app_state["service"].database.embedded else 2)


def test_a_conflict_in_one_course_is_none_in_the_others(school, at_once):
    for name in NAMES:
        school.open(name)
    at_once(write("north"), write("south", correct=False), write("west", event_id="e0"))
    replies = at_once(*map(write, NAMES))
    assert outcomes(replies) == ["duplicate", "event_conflict", "recorded"]

    def sent(name, learner):
        return f"{name}/xapi/statements", statement(1, learner)

    assert [r.status_code for r in at_once(sent("north", "l1"), sent("south", "l2"))] == [200, 200]
    assert [r.status_code for r in at_once(*(sent(name, "l1") for name in NAMES))] == [
        200,
        409,
        200,
    ]
    assert [ok(reply)["interactions"] for reply in at_once(*map(read, NAMES))] == [2, 1, 3]


@pytest.mark.parametrize("emptied", [False, True])
def test_a_deleted_course_in_a_batch_fails_alone_and_gets_no_row(school, at_once, emptied):
    """The replica still trusts that the course exists, as it may for a moment."""
    for name in NAMES:
        school.open(name)
    at_once(*map(write, NAMES))
    south = school.database.write(course_deletion.close, "south", "test")
    if emptied:
        school.client.app_state["service"].deleter.empty(south)
    school.open("south")  # another course, which has the same id
    before = {name: set(map(repr, rows)) for name, rows in school.rows().items()}

    replies = at_once(*(write(name, "new") for name in NAMES))
    assert outcomes(replies) == ["recorded", "unknown_course", "recorded"]
    replies = at_once(*((f"{name}/xapi/statements", statement(1)) for name in NAMES))
    assert [reply.status_code for reply in replies] == [200, 404, 200]
    replies = at_once(*(write(name, event_id="e2") for name in NAMES))
    assert outcomes(replies) == ["recorded", "unknown_course", "recorded"]
    north, gone, west = at_once(*map(read, NAMES))
    assert (ok(north)["interactions"], ok(west)["interactions"]) == (3, 3)
    assert gone.status_code == 404 or not emptied
    living = {school.open(name).course.number for name in ("north", "west")}
    for name, rows in school.rows().items():
        assert {row.course for row in rows if repr(row) not in before[name]} <= living, name
