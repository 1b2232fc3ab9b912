"""A prediction equals the active model run over the whole log, whatever befell the cache."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest.mock import Mock
from uuid import uuid4

import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st

from app.api.main import create_app
from app.errors import BusyError
from app.settings import Settings
from app.storage.log import interactions
from models.interface import Interaction, Question
from models.kinds import DEFAULT_MODEL, KINDS
from tests.support.bundles import bundles_of
from tests.support.requests import (
    answer,
    chances,
    metric,
    ok,
    post,
    read,
    replayed,
    wait_until_caught_up,
)
from tests.support.servers import free_port, wait_until

pytestmark = pytest.mark.usefixtures("learning_off")

START = datetime(2026, 1, 1, tzinfo=UTC)
ASKED = ("q1", "q9", "unknown")

steps = st.tuples(st.sampled_from([*ASKED, "q30"]), st.booleans(), st.none() | st.integers(0, 5))


def replays(client):
    return metric(client, "ktserve_replays_total")


def test_answers_count_in_order_of_time_then_arrival(client, model, start_replica):
    replicas = [client, start_replica()]

    @settings(max_examples=15)
    @given(st.lists(st.tuples(st.lists(steps, min_size=1, max_size=4), st.booleans()), max_size=6))
    def check(requests):
        learner, timed, untimed = uuid4().hex, [], []
        for sent, replica in requests:
            items = []
            for question, correct, hour in sent:
                moment = None if hour is None else START + timedelta(hours=hour)
                items.append(answer(learner, question, correct, timestamp=moment and str(moment)))
                step = Interaction(question, (), correct, moment and moment.timestamp())
                (timed if moment else untimed).append(step)
            post(replicas[replica], items)
            history = sorted(timed, key=lambda step: step.time) + untimed
            assert chances(replicas[not replica], learner, *ASKED) == replayed(
                model, history, *ASKED
            )

    check()


def test_an_answer_without_a_time_follows_one_from_a_clock_that_is_ahead(client, model):
    soon = datetime.now(UTC) + timedelta(hours=1)
    post(client, answer(question="q1", timestamp=soon.isoformat()))
    post(client, answer(question="q9", correct=False))
    history = [Interaction("q1", (), True, soon.timestamp()), Interaction("q9", (), False)]
    assert chances(client, "l1", *ASKED) == replayed(model, history, *ASKED)


def test_answers_in_order_step_the_state_and_a_late_one_replays_it(model, client):
    before = replays(client)
    for hour in (1, 2, 2, 3):
        post(client, answer(timestamp=str(START + timedelta(hours=hour))))
        read(client, "l1", "q1")
    assert replays(client) == before
    post(client, answer(timestamp=str(START)))
    read(client, "l1", "q1")
    read(client, "l1", "q1")
    assert replays(client) == before + 1


@pytest.mark.parametrize("outcome", [Mock(return_value=False), Mock(side_effect=BusyError)])
def test_a_write_that_does_not_commit_at_once_leaves_the_cached_state_in_use(
    outcome, postgres_url, monkeypatch, start_replica
):
    monkeypatch.setenv("KTSERVE_DATABASE_URL", postgres_url)
    client = start_replica()
    post(client, answer())
    before = replays(client)
    monkeypatch.setattr(interactions, "commit_if_unchanged", outcome)
    assert post(client, answer(correct=False))["interactions"] == 2
    assert (chances(client, "l1", "q1"), replays(client)) == ([0.5], before)
    outcome.assert_called_once()


def test_a_stalled_commit_holds_up_no_erasure(postgres_url, monkeypatch, start_replica):
    monkeypatch.setenv("KTSERVE_DATABASE_URL", postgres_url)
    client, commit_if_unchanged, erased = start_replica(), interactions.commit_if_unchanged, []
    post(client, [answer("l1"), answer("l2")])

    def stalled(*arguments):
        erased.append(others.submit(client.delete, "/learners/l2").result(timeout=30))
        return commit_if_unchanged(*arguments)

    monkeypatch.setattr(interactions, "commit_if_unchanged", stalled)
    with ThreadPoolExecutor() as others:
        post(client, answer(correct=False))
    assert (ok(erased[0])["erased"], chances(client, "l1", "q1")) == (1, [0.5])


@pytest.mark.parametrize("name", ["starter", *KINDS])
def test_right_answers_raise_the_prediction(name, bundle_of, embedded):
    if name != "starter":
        version = bundles_of(embedded).add(bundle_of(name)).version
        ok(embedded.post(f"/admin/models/{version}/activate"))
    for learner, correct in (("strong", True), ("weak", False)):
        post(embedded, [answer(learner, f"q{n}", correct) for n in range(1, 7)])
    weak, new, strong = (chances(embedded, who, "q7")[0] for who in ("weak", "new", "strong"))
    assert 0 < weak < new < strong < 1


@pytest.mark.parametrize("questions", [["q1"], []])
def test_at_asks_for_a_later_moment(questions, embedded, bundle_of):
    bundles = bundles_of(embedded)
    model = bundles.load(bundles.activate(bundles.add(bundle_of("qdkt-plus")).version).active)
    post(embedded, answer(timestamp=str(START)))
    states = model.advance(
        [model.initial_state()], [[Interaction("q1", (), True, START.timestamp())]]
    )
    later, now = START + timedelta(days=3), datetime.now(UTC)
    found = []
    for at, moment in (({}, None), ({"at": str(later)}, later), ({"at": "now"}, now)):
        (expected,) = model.predict(states, [[Question("q1")]], [moment and moment.timestamp()])
        found += chances(embedded, "l1", *questions, limit=1, **at)
        assert found[-1] == pytest.approx(expected[0], abs=1e-4)
    assert found[0] != found[1]


def test_a_swap_forgets_no_history_on_any_replica(client, start_replica, model, bundles):
    other = start_replica()
    history = []
    for version in ("starter", model.version, "starter"):
        post(client, answer(question="unknown"))
        ok(client.post(f"/admin/models/{version}/activate"))
        post(other, answer(question="unknown", correct=False))
        history += [Interaction("unknown", (), True), Interaction("unknown", (), False)]
        for replica in (other, client):
            assert read(replica, "l1", "unknown")["model_version"] == version
            expected = replayed(bundles.load(version), history, "unknown")
            assert chances(replica, "l1", "unknown") == expected


def test_after_a_swap_recent_learners_are_rebuilt_before_they_are_read(client, bundles, bundle_of):
    learners = [f"l{n}" for n in range(150)]
    post(client, [answer(learner) for learner in learners])
    before = replays(client)
    bundles.activate(bundles.add(bundle_of(DEFAULT_MODEL)).version)
    wait_until(lambda: replays(client) == before + 150, "the states to be rebuilt")
    assert all(read(client, learner, "q1")["interactions"] == 1 for learner in learners[::10])
    assert replays(client) == before + 150


@pytest.mark.parametrize("fault", ["flushed", "old", "garbled", "cut", "wrong type"])
def test_what_happens_to_redis_changes_no_prediction(
    fault, model, redis_url, redis_server, monkeypatch, start_replica
):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_url)
    client, redis = start_replica(), redis_server.client()
    post(client, answer("ada@school.example"))
    wait_until_caught_up(client)
    (key,) = redis.keys()
    old = redis.get(key)
    assert b"school.example" not in key + old
    assert redis.ttl(key) > 0
    post(client, answer("ada@school.example", "q9", False))
    wait_until_caught_up(client)

    value = redis.getdel(key)
    damaged = {"old": old, "garbled": value[:-2] + b"\x7f\x7f", "cut": value[:-4]}
    if fault in damaged:
        redis.set(key, damaged[fault])
    elif fault == "wrong type":
        redis.lpush(key, value)

    post(client, answer("ada@school.example"))
    history = [Interaction(name, (), name == "q1") for name in ("q1", "q9", "q1")]
    assert chances(client, "ada@school.example", *ASKED) == replayed(model, history, *ASKED)


def test_with_redis_down_the_service_answers_from_sql(model, monkeypatch, start_replica):
    monkeypatch.setenv("KTSERVE_REDIS_URL", f"redis://127.0.0.1:{free_port()}")
    client = start_replica()
    post(client, [answer(), answer()])
    assert chances(client, "l1", *ASKED) == replayed(
        model, [Interaction("q1", (), True)] * 2, *ASKED
    )
    assert ok(client.get("/readyz"))["cache"] == "redis (unreachable)"


def test_a_database_restored_beside_a_live_redis_is_believed(redis_url, monkeypatch, tmp_path):
    monkeypatch.setenv("KTSERVE_REDIS_URL", redis_url)
    data, backup = Settings().data_dir, tmp_path / "backup"
    with TestClient(create_app(Settings(auth=False))) as client:
        post(client, answer())
    shutil.copytree(data, backup)
    with TestClient(create_app(Settings(auth=False))) as client:
        post(client, answer())
    # The same learner reaches the same count by another answer, unseen by Redis.
    with TestClient(create_app(Settings(auth=False, data_dir=backup, redis_url=None))) as client:
        post(client, answer(correct=False))
    with TestClient(create_app(Settings(auth=False, data_dir=backup))) as client:
        assert chances(client, "l1", "q1") == [0.5]
