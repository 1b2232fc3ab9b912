"""Listing, regrading and withdrawing answers."""

from urllib.parse import quote

import pytest

from models.interface import Interaction
from models.starter import Starter
from tests.support.imports import load
from tests.support.requests import (
    answer,
    chances,
    learner_path,
    listed,
    ok,
    post,
    read,
    refused,
    replayed,
)

ADA, EVENT = "https://lms.example/u/7", "quiz/1/interactions/2?x"


def path(event_id, learner="l1"):
    return learner_path(learner, f"/interactions/{quote(event_id, safe='')}")


def after(*results):
    return replayed(Starter(), [Interaction("q1", (), result) for result in results], "q1")


def test_pages_give_each_answer_once_in_the_order_that_counts(database, embedded):
    days = [3, 1, None, 3, 2, None, 1]
    times = [day and f"2026-01-0{day}T00:00:00Z" for day in days]
    post(embedded, [answer(event_id=n, timestamp=time) for n, time in enumerate(times)])
    post(embedded, answer("other", event_id="e", skills=["s"], metadata={"hints": 2}))
    for order, expected in (("oldest", "1640325"), ("newest", "5230461")):
        seen, params = [], {"limit": 2, "order": order}
        while params.get("cursor", "") is not None:
            page = ok(embedded.get("/learners/l1/interactions", params=params))
            seen += [each["event_id"] for each in page["interactions"]]
            params["cursor"] = page["next_cursor"]
        assert "".join(seen) == expected
    (other,) = listed(embedded, "other")
    assert (other["skills"], other["metadata"], other["timestamp"]) == (["s"], {"hints": 2}, None)
    assert listed(embedded, "nobody") == []


@pytest.mark.usefixtures("learning_off")
def test_the_state_follows_on_every_replica_and_a_repeat_undoes_nothing(client, start_replica):
    other = start_replica()
    first, second = answer(ADA, event_id=EVENT, metadata={"a": 1}), answer(ADA, event_id="2")
    post(other, [first, second])
    assert chances(other, ADA, "q1") == after(True, True)

    assert ok(client.patch(path(EVENT, ADA), json={"correct": False}))["interactions"] == 2
    assert post(client, first)["status"] == "duplicate"
    assert chances(other, ADA, "q1") == after(False, True)
    assert [(a["correct"], a["regraded"]) for a in listed(client, ADA)] == [(0, 1), (1, 0)]

    for _ in range(2):
        assert ok(client.delete(path("2", ADA)))["interactions"] == 1
    assert post(client, second) | {"event_id": 0} == {
        "event_id": 0,
        "learner_id": ADA,
        "status": "duplicate",
        "interactions": 1,
    }
    response = client.patch(path("2", ADA), json={"correct": True})
    refused(response, 409, "answer_withdrawn", "event_id")
    post(client, answer(ADA, correct=False))
    assert chances(other, ADA, "q1") == after(False, False)
    assert len(listed(other, ADA)) == read(other, ADA, "q1")["interactions"] == 2


def test_an_unknown_answer_is_refused_and_makes_no_learner(database, embedded):
    refused(embedded.delete(path("e")), 404, "unknown_answer", "event_id")
    refused(embedded.patch(path("e"), json={"correct": "no"}), 422, "invalid_field", "correct")
    assert not database.shared.read(lambda c: c.exec_driver_sql("SELECT * FROM learners").all())


def test_a_file_with_either_result_undoes_nothing(embedded, tmp_path):
    timed = {"timestamp": "2026-01-01T00:00:00Z"}
    sent = [answer(event_id="named"), answer("l2", event_id="timed", **timed)]
    post(embedded, [*sent, answer("l3", event_id="gone", **timed), answer("l4", event_id="bare")])
    for learner, event_id in (("l1", "named"), ("l2", "timed"), ("l4", "bare")):
        ok(embedded.patch(path(event_id, learner), json={"correct": False}))
    ok(embedded.delete(path("gone", "l3")))
    time = timed["timestamp"]
    for result in (1, 0):
        rows = [f"l1,q1,{result},,named", f"l2,q1,{result},{time}", f"l3,q1,1,{time}"]
        assert load(tmp_path, [*rows, f"l4,q1,{result}"], "--overlap", "same") == (0, 4)
    results = [[a["correct"] for a in listed(embedded, f"l{n}")] for n in (1, 2, 3, 4)]
    assert results == [[False], [False], [], [False]]
