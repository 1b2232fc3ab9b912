"""States and estimates follow a write's reply, and take in each answer once."""

from threading import Event

import pytest

from app.inference import stepping
from app.inference.estimates import caught_up
from app.inference.loaded import LoadedModels
from app.learning import live
from app.registry.bundles import Bundles
from app.storage.control import estimates
from app.storage.log import learners
from models.kinds import DEFAULT_MODEL
from tests.support.imports import load
from tests.support.learning import stall_learning
from tests.support.requests import (
    answer,
    metric,
    ok,
    post,
    read,
    wait_until_caught_up,
)
from tests.support.servers import wait_until


def from_the_log(client):
    return metric(client, "ktserve_replayed_answers_total")


@pytest.fixture
def held_up(database, start_replica, monkeypatch):
    """A replica whose background thread stands still, and the call that lets it go on."""
    busy, go_on = stall_learning(monkeypatch)
    client = start_replica()
    post(client, answer("first"))
    assert busy.wait(60)
    yield client, go_on.set
    go_on.set()


def test_a_read_takes_the_waiting_steps_and_learning_reads_no_log(held_up, database, monkeypatch):
    client, go_on = held_up
    monkeypatch.delattr(live.lessons, "leading_up_to")
    before = from_the_log(client)
    for count in (2, 4):
        post(client, answer())
        post(client, answer(question="q2"))
        assert read(client, "l1", "q1")["interactions"] == count
    assert (from_the_log(client), metric(client, "ktserve_pending_answers")) == (before, 5)
    go_on()
    wait_until_caught_up(client)
    assert database.read(caught_up).estimates.answers == 5


def test_an_erasure_leaves_no_state_of_answers_that_were_waiting(held_up):
    client, go_on = held_up
    surrogates = []
    cache = client.app_state["service"].cache
    put = cache.put
    cache.put = lambda values: (surrogates.extend(values), put(values))
    post(client, answer())
    ok(client.delete("/learners/l1"))
    go_on()
    wait_until_caught_up(client)
    assert cache.get(surrogates[:1]) == [None]


def test_writes_go_on_past_a_thread_that_is_stuck_and_ask_for_a_refit(
    held_up, database, monkeypatch
):
    client, go_on = held_up
    monkeypatch.setattr(stepping, "MAX_WAITING", 2)
    monkeypatch.setattr(stepping, "_PATIENCE_SECONDS", 0.01)
    before = metric(client, "ktserve_unlearned_answers_total")
    for _ in range(5):
        post(client, answer())
    assert metric(client, "ktserve_unlearned_answers_total") == before + 3
    assert read(client, "l1", "q1")["interactions"] == 5
    go_on()
    wait_until(lambda: database.read(estimates.status).missed, "the request for a refit")


def test_a_flood_is_learned_from_in_full(database, start_replica, monkeypatch):
    monkeypatch.setattr(stepping, "MAX_WAITING", 500)
    client = start_replica()
    for turn in range(4):
        post(client, [answer(f"l{n}", f"q{turn}") for n in range(1000)])
    wait_until_caught_up(client)
    assert database.read(caught_up).estimates.answers == 4000
    assert not database.read(estimates.status).missed


def test_a_state_that_fell_behind_catches_up_without_a_read(sqlite_file, start_replica, tmp_path):
    client = start_replica()
    load(tmp_path, ["l1,q1,1", "l1,q2,0"])
    post(client, answer())
    wait_until_caught_up(client)
    before = from_the_log(client)
    post(client, answer())
    assert (read(client, "l1", "q1")["interactions"], from_the_log(client)) == (4, before)


def test_writes_wait_only_once_for_a_thread_that_is_stuck(held_up, monkeypatch):
    """All courses' writes share a queue, so each wait is theirs too."""
    client, _ = held_up
    monkeypatch.setattr(stepping, "MAX_WAITING", 1)
    monkeypatch.setattr(stepping, "_PATIENCE_SECONDS", 0.01)
    for _ in range(2):
        post(client, answer())
    monkeypatch.setattr(stepping, "_PATIENCE_SECONDS", 20)
    assert client.post("/interactions", json=answer()).elapsed.total_seconds() < 10


def test_a_step_that_waited_past_another_replicas_erasure_leaves_no_state(
    held_up, database, start_replica, monkeypatch
):
    client, go_on = held_up
    post(client, answer())
    surrogate = database.read(learners.heads, ["l1"])["l1"].surrogate
    cache, dropped = client.app_state["service"].cache, []
    drop = cache.drop
    cache.drop = lambda surrogates: (drop(surrogates), dropped.extend(surrogates))[0]
    ok(start_replica().delete("/learners/l1"))
    wait_until(lambda: surrogate in dropped, "the sweep")
    go_on()
    wait_until_caught_up(client)
    assert cache.get([surrogate]) == [None]


def test_a_model_that_is_slow_to_load_holds_up_no_other_courses_steps(
    database, bundles, bundle_of, start_replica, monkeypatch
):
    client = start_replica()
    ok(client.put("/courses/other", json={}), 201)
    needed, go_on, stored = Event(), Event(), Event()
    load_bundle, use = Bundles.load, LoadedModels.use
    bundles.activate(bundles.add(bundle_of(DEFAULT_MODEL)).version)
    monkeypatch.setattr(Bundles, "load", lambda *given: go_on.wait(60) and load_bundle(*given))
    monkeypatch.setattr(LoadedModels, "use", lambda *given: needed.set() or use(*given))
    client.app_state["service"].cache.put = lambda _: stored.set()
    try:
        post(client, answer())
        assert needed.wait(60)
        ok(client.post("/courses/other/interactions", json=answer()))
        assert stored.wait(10)
    finally:
        go_on.set()
    wait_until_caught_up(client)
    assert database.read(caught_up).estimates.answers == 1
