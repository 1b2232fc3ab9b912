from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from app.storage.schema import learners
from tests.support.requests import answer, chances, ok, post, read, refused


def count_learners(database):
    return database.read(lambda connection: connection.scalar(select(func.count(learners.c.token))))


def test_an_answer_is_acknowledged_with_the_learners_count(client):
    assert post(client, answer(event_id="e1")) == {
        "event_id": "e1",
        "learner_id": "l1",
        "status": "recorded",
        "interactions": 1,
    }
    replies = post(client, [answer("l2"), answer("l1"), answer("l2")])
    assert [(r["learner_id"], r["interactions"]) for r in replies] == [
        ("l2", 1),
        ("l1", 2),
        ("l2", 2),
    ]
    assert len({reply["event_id"] for reply in replies}) == 3
    assert post(client, []) == []


def test_an_event_counts_once_for_each_learner(client):
    first = answer(event_id="e", timestamp="2026-01-01T10:00:00Z", skills=["b", "a"])
    same = answer(event_id="e", timestamp="2026-01-01T12:00:00+02:00", skills=["a", "b"])
    replies = post(client, [first, same, answer("l2", event_id="e")]) + post(client, [same])
    assert [r["status"] for r in replies] == ["recorded", "duplicate", "recorded", "duplicate"]
    assert read(client)["interactions"] == 1


def test_an_event_id_that_the_service_made_can_be_sent_again(client):
    event_id = post(client, answer())["event_id"]
    assert post(client, answer(event_id=event_id))["status"] == "duplicate"


def test_an_event_with_other_content_is_a_conflict(client):
    post(client, answer(event_id="e"))
    for change in (
        {"correct": False},
        {"question_id": "q2"},
        {"timestamp": "2026-01-01T10:00:00Z"},
        {"skills": ["a"]},
        {"metadata": {"hints": 1}},
    ):
        response = client.post("/interactions", json=answer(event_id="e") | change)
        refused(response, 409, "event_conflict", "event_id")
    assert read(client)["interactions"] == 1


def test_a_refused_array_stores_nothing(client, database):
    clash = [answer("l2", skills=["a"]), answer(event_id="e"), answer(event_id="e", correct=False)]
    refused(client.post("/interactions", json=clash), 409, "event_conflict", "[2].event_id")
    invalid = [answer(), answer(correct="yes")]
    refused(client.post("/interactions", json=invalid), 422, "invalid_field", "[1].correct")
    assert count_learners(database) == 0
    assert ok(client.get("/questions"))["questions"] == []


def test_a_partial_array_keeps_its_good_answers(client):
    items = [
        answer(event_id="e"),
        answer(correct=3),
        answer(event_id="e", correct=False),
        7,
        answer(),
    ]
    replies = post(client, items, partial="true")
    assert [(r["status"], r.get("error", {}).get("code")) for r in replies] == [
        ("recorded", None),
        ("rejected", "invalid_field"),
        ("rejected", "event_conflict"),
        ("rejected", "invalid_field"),
        ("recorded", None),
    ]
    assert replies[2]["event_id"] == "e"
    assert read(client)["interactions"] == 2


@pytest.mark.usefixtures("learning_off")
def test_racing_clients_on_two_replicas_lose_and_double_nothing(client, start_replica):
    replicas = [client, start_replica()]

    def send(number):
        names = ["a", "b", "c"][:: 1 if number % 3 else -1]
        items = [
            answer(name, f"q{number // 2}", event_id=number // 2, skills=[name]) for name in names
        ]
        return [reply["status"] for reply in post(replicas[number % 2], items)]

    with ThreadPoolExecutor(8) as pool:
        statuses = [status for reply in pool.map(send, range(60)) for status in reply]
    assert statuses.count("recorded") == statuses.count("duplicate") == 90
    for replica in replicas:
        assert chances(replica, "b", "other") == pytest.approx([31 / 32])


def test_ids_are_opaque_text(client):
    ids = ["a@b.example", "https://lms.example/u/1?x=1#y", "a/predictions", "%2F", "学生", ".."]
    ids += ["007", " 7 ", "a\nb", "'; DROP TABLE learners; --", '["x"]', "null", "𝒜" * 512]  # noqa: RUF001
    post(client, [answer(name, name, event_id=name, skills=[name]) for name in ids])
    for name in ids:
        reply = read(client, name, name)
        assert (reply["learner_id"], reply["interactions"]) == (name, 1)
        assert [p["question_id"] for p in read(client, name, skill=name)["predictions"]] == [name]


def test_an_integer_id_means_its_digits(embedded):
    post(embedded, [answer(7, 2**70, 1), answer("7", str(2**70), 0)])
    assert read(embedded, "7")["interactions"] == 2
    assert [p["question_id"] for p in read(embedded, "7")["predictions"]] == [str(2**70)]


@pytest.mark.usefixtures("learning_off")
def test_reading_creates_no_learner(client, database):
    reply = read(client, "nobody", "q1")
    assert (reply["interactions"], reply["model_version"]) == (0, "starter")
    assert reply["predictions"] == [{"question_id": "q1", "probability": 0.5, "known": False}]
    assert count_learners(database) == 0


def test_a_slip_in_the_path_does_not_pass_for_an_erasure(embedded):
    post(embedded, [answer("ada"), answer("ada/")])
    for path in ("/learners/ada/", "/learners/ada/interactions", "/learners/ada/interactions/"):
        refused(embedded.delete(path), 422, "invalid_field", "learner_id")
    assert ok(embedded.delete("/learners/ada%2F"))["erased"] == 1
    assert read(embedded, "ada")["interactions"] == 1
