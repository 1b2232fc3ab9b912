import json
import re

import pytest

from app.monitoring.logs import JsonFormatter
from tests.support.requests import answer


def test_every_reply_has_an_id_of_its_own(embedded):
    replies = [
        embedded.post("/interactions", json=answer()),
        embedded.post("/interactions", json={}),
        embedded.get("/readyz"),
        embedded.get("/nowhere"),
        embedded.get("/courses", headers={"Authorization": "Bearer wrong"}),
    ]
    assert len({reply.headers["x-request-id"] for reply in replies}) == len(replies)


@pytest.mark.parametrize("given", ["", "a b", '"}', "<b>", "x" * 65, "ada@example.org"])
def test_an_id_that_is_no_short_token_is_replaced(embedded, given):
    reply = embedded.get("/healthz", headers={"X-Request-ID": given})
    assert re.fullmatch("[0-9a-f]{16}", reply.headers["x-request-id"])


@pytest.mark.parametrize("headers", [{}, {"X-Request-ID": "0b9c-41d0.7:b=_"}])
def test_a_failure_is_logged_under_the_id_of_its_reply(embedded, monkeypatch, caplog, headers):
    caplog.handler.setFormatter(JsonFormatter())
    monkeypatch.setattr("app.learning.schedule.summary", lambda *_: 1 / 0)
    reply = embedded.get("/readyz", headers=headers)
    assert reply.status_code == 500
    assert json.loads(caplog.text)["request_id"] == reply.headers["x-request-id"]
    assert list(headers.values()) in ([], [reply.headers["x-request-id"]])
