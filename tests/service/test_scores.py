"""An answer's score, duration and hints: stored, exported, and given to the model."""

import pytest

from models.interface import EXTRAS
from tests.service.test_xapi import send, statement
from tests.support.imports import run
from tests.support.requests import answer, listed, ok, post, refused, stored_history

FULL = {"score": 0.1, "duration_seconds": 12.5, "hints": 2}
PATH = "/learners/l1/interactions/e"


def told(client):
    return [tuple(each[name] for name in ("correct", *EXTRAS)) for each in listed(client)]


def scored(score, **more):
    return {"learner_id": "l1", "question_id": "q1", "score": score, **more}


def test_a_score_alone_is_right_at_full_marks(client):
    post(client, [scored(1), scored(0.99), scored(0.5, correct=True), answer(hints=0)])
    assert told(client) == [
        (True, 1, None, None),
        (False, 0.99, None, None),
        (True, 0.5, None, None),
        (True, None, None, 0),
    ]


@pytest.mark.parametrize(
    ("sent", "field"),
    [
        (scored(None), "correct"),
        (scored(None, correct=None), "correct"),
        (scored(1.5), "score"),
        (scored(True), "score"),
        (scored("1"), "score"),
        (answer(duration_seconds=-1), "duration_seconds"),
        (answer(hints=0.5), "hints"),
        (answer(hints=2**31), "hints"),
    ],
)
def test_a_bad_value_is_refused_by_name(sent, field, embedded):
    refused(embedded.post("/interactions", json=sent), 422, "invalid_field", field)


def test_a_repeat_with_another_value_is_a_conflict(embedded):
    first = answer(event_id="e", **FULL)
    post(embedded, first)
    assert post(embedded, first)["status"] == "duplicate"
    for name in FULL:
        for other in (1, None):
            response = embedded.post("/interactions", json=first | {name: other})
            refused(response, 409, "event_conflict", "event_id")


def test_a_regrade_replaces_the_score_and_keeps_the_rest(sql_backend, start_replica):
    client = start_replica()
    post(client, answer(correct=False, event_id="e", **FULL))
    for change, expected in [
        ({"correct": False}, (False, 0.1)),
        ({"score": 0.4}, (False, 0.4)),
        ({"score": 1}, (True, 1)),
        ({"correct": False}, (False, None)),
    ]:
        ok(client.patch(PATH, json=change))
        assert told(client) == [(*expected, 12.5, 2)]
    refused(client.patch(PATH, json={}), 422, "invalid_field", "correct")


def test_a_statement_gives_its_score_and_duration(embedded):
    sent = statement(result={"score": {"raw": 3, "max": 4}, "duration": "PT1M30.5S"})
    ok(send(embedded, sent))
    assert told(embedded) == [(False, 0.75, 90.5, None)]
    sent["result"]["score"]["raw"] = 2
    assert send(embedded, sent).status_code == 409


def test_a_statement_that_was_stored_without_them_is_still_a_duplicate(embedded):
    sent = statement()
    ok(send(embedded, sent))
    sent["result"] |= {"score": {"scaled": 1}, "duration": "PT4S"}
    ok(send(embedded, sent))
    assert told(embedded) == [(True, None, None, None)]


@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
def test_an_export_carries_them_to_another_course(name, sql_backend, start_replica, tmp_path):
    client = start_replica()
    post(client, [answer(**FULL), scored(1), answer(correct=False)])
    run("export", tmp_path / name)
    ok(client.put("/courses/other", json={}), 201)
    for _ in range(2):
        run("import", tmp_path / name, "--course", "other")
        copied = ok(client.get("/courses/other/learners/l1/interactions"))["interactions"]
        assert [tuple(each[n] for n in ("correct", *EXTRAS)) for each in copied] == told(client)
        post(client, scored(0.25, hints=7))
        run("export", tmp_path / name, "--overwrite")


@pytest.mark.usefixtures("learning_off")
def test_the_model_gets_them_as_they_arrive_and_in_a_replay(model, start_replica, monkeypatch):
    one, other, seen = start_replica(), start_replica(), []
    advance = type(model).advance

    def noting(self, states, histories):
        seen.extend(each for history in histories for each in history)
        return advance(self, states, histories)

    for client in (one, other):
        ok(client.get("/learners/l1/predictions?question_id=q1"))
    monkeypatch.setattr(type(model), "advance", noting)
    post(one, answer(**FULL))
    ok(other.get("/learners/l1/predictions?question_id=q1"))
    assert seen == stored_history(one) * 2
    assert seen[0][4:7] == tuple(FULL.values())
