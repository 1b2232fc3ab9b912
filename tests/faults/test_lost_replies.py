"""A connection that is lost between a commit and its reply."""

import pytest

from tests.support.relay import Relay
from tests.support.requests import answer, post, read, refused

pytestmark = pytest.mark.usefixtures("learning_off")


@pytest.mark.parametrize("learner", ["known", "new"])
def test_an_answer_whose_commit_went_unheard_is_not_called_a_duplicate(
    learner, postgres_server, postgres_url, start_replica, monkeypatch
):
    with Relay(postgres_server.port) as relay:
        monkeypatch.setenv("KTSERVE_DATABASE_URL", relay.url(postgres_url))
        client = start_replica()
        post(client, answer("known"))
        before = read(client, learner)["interactions"]

        relay.cut_after = b"INSERT INTO interactions" if learner == "known" else b"COMMIT\0"
        unheard = answer(learner, event_id="unheard")
        refused(client.post("/interactions", json=unheard), 503, "database_unavailable")
        assert read(client, learner)["interactions"] == before + 1
        assert post(client, unheard)["status"] == "duplicate"
