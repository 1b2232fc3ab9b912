"""One process's large writes wait for each other in its queue, and not at the database's locks."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.inference import dispatcher
from app.storage.log import interactions
from tests.support.requests import answer, post, read


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_arrays_that_share_a_learner_are_not_refused_as_busy(
    sql_backend, learning_off, start_replica, monkeypatch
):
    record = interactions.record_batch
    monkeypatch.setattr(
        interactions, "record_batch", lambda *given: (record(*given), time.sleep(0.3))[0]
    )
    monkeypatch.setattr(dispatcher, "_HELD_UP_SECONDS", -1)  # as behind a long line of such arrays
    client = start_replica()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: post(client, [answer()] * 1000), range(3)))
    assert read(client, "l1", "q1")["interactions"] == 3000
