"""A stale state reads only the answers that it lacks, if the log still begins as it did."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from app.settings import Settings
from app.storage.schema import checkpoints, in_course
from tests.support.imports import load
from tests.support.requests import (
    answer,
    chances,
    listed,
    metric,
    ok,
    post,
    replayed,
    stored_history,
)
from tests.support.servers import wait_until

pytestmark = pytest.mark.usefixtures("learning_off")


def hours(count):
    return (datetime.now(UTC) + timedelta(hours=count)).isoformat()


def work_done(client):
    names = ("replays", "catch_ups", "replayed_answers")
    return [metric(client, f"ktserve_{name}_total") for name in names]


def work_for_a_read(client, learner="l1"):
    before = work_done(client)
    chances(client, learner, "q1")
    return [after - before for after, before in zip(work_done(client), before, strict=True)]


def post_and_step(client, answers):
    """Writes that come in quick succession may share a step, which moves their checkpoint."""
    post(client, answers)
    chances(client, "l1", "q1")


def order(client):
    return [each["event_id"] for each in listed(client)]


def test_a_replica_reads_only_the_answers_that_another_took(model, start_replica):
    one, other = start_replica(), start_replica()
    post(one, [answer(question=f"q{n % 9}", correct=n % 3 > 0) for n in range(500)])
    post(other, answer(question="q2"))
    post(other, answer(question="q3", correct=False))
    assert work_for_a_read(one) == [0, 1, 2]
    assert chances(one, "l1", "q1") == replayed(model, stored_history(one), "q1")
    assert work_for_a_read(one) == [0, 0, 0]


def test_a_long_log_is_replayed_once_while_its_learner_goes_on_answering(
    start_replica, monkeypatch
):
    monkeypatch.setattr("app.inference.checkpoints._MAX_UNSAVED_BYTES", 0)
    writer, reader = start_replica(), start_replica()
    for _ in range(6):
        post(writer, [answer()] * 1000)
    assert work_for_a_read(reader) == [1, 0, 6000]
    post(writer, answer())
    assert work_for_a_read(reader) == [0, 1, 1]


@pytest.mark.parametrize("replayed_before", [False, True])
def test_a_late_answer_replays_only_the_end_of_a_long_log(replayed_before, model, start_replica):
    writer = start_replica()
    times = [hours(-(1000 - n) / 100) for n in range(640)]
    sent = [answer(question=f"q{n % 9}", correct=n % 3 > 0, timestamp=times[n]) for n in range(640)]
    for start in range(0, len(sent), 40):
        post_and_step(writer, sent[start : start + 40])
    client = start_replica() if replayed_before else writer
    chances(client, "l1", "q1")
    for places in (1, 20, 5):
        post(client, answer(question="q1", correct=False, timestamp=times[639 - places]))
        whole, partial, answers = work_for_a_read(client)
        assert (whole, partial) == (0, 1)
        assert answers < 150
        expected = replayed(model, stored_history(client), "q1")
        assert chances(client, "l1", "q1") == expected
    post(client, answer(question="q1", timestamp=times[3]))
    assert work_for_a_read(client) == [1, 0, 644]


def saved(database):
    query = select(checkpoints.c.slot).where(in_course(checkpoints))
    return database.read(lambda connection: sorted(connection.scalars(query)))


def test_states_that_the_cache_lost_are_rebuilt_from_checkpoints(model, database, start_replica):
    writer = start_replica()
    for start in range(0, 500, 20):
        post_and_step(
            writer,
            [
                answer(question=f"q{n % 9}", correct=n % 3 > 0, skills=["s"])
                for n in range(start, start + 20)
            ],
        )
    mastery = ok(writer.get("/learners/l1/skills"))["skills"]
    wait_until(lambda: len(saved(database)) == 3, "checkpoints")

    restarted = start_replica()
    assert work_for_a_read(restarted) == [0, 1, 60]
    assert chances(restarted, "l1", "q1") == replayed(model, stored_history(writer), "q1")
    before = work_done(restarted)
    assert ok(restarted.get("/learners/l1/skills"))["skills"] == mastery
    assert work_done(restarted) == [before[0], before[1] + 1, before[2] + 32]


def test_a_log_that_came_at_once_needs_no_replay_after_a_restart(model, database, start_replica):
    post(start_replica(), [answer(question=f"q{n % 9}", correct=n % 3 > 0) for n in range(500)])
    wait_until(lambda: saved(database), "a checkpoint")
    restarted = start_replica()
    assert work_for_a_read(restarted) == [0, 0, 0]
    assert chances(restarted, "l1", "q1") == replayed(model, stored_history(restarted), "q1")


def test_an_erasure_leaves_no_checkpoint_saved_or_waiting(database, start_replica):
    client = start_replica()

    post(client, [answer("saved")] * 200)
    wait_until(lambda: saved(database), "a checkpoint")
    ok(client.delete("/learners/saved"))
    assert saved(database) == []
    post(client, [answer("waiting")] * 200)
    ok(client.delete("/learners/waiting"))
    for size in (100, 30):  # Their checkpoint takes the same slot, and is saved after the other.
        post(client, [answer("stays")] * size)
    wait_until(lambda: saved(database), "a checkpoint")
    assert saved(database) == [1]


def test_a_late_answer_that_a_restore_lost_is_lost_from_the_state(start_replica):
    one, other = start_replica(), start_replica()
    file, late = Settings().data_path("ktserve.db"), hours(-3)
    post(one, answer(correct=True, timestamp=hours(-2)))
    with closing(sqlite3.connect(file)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        post(one, answer(correct=True, timestamp=late))
        assert chances(one, "l1", "q1") == pytest.approx([3 / 4])
        backup.backup(live)
    post(other, [answer(correct=False, timestamp=late), answer(correct=False)])
    assert chances(one, "l1", "q1") == pytest.approx([2 / 5])


def test_any_mix_of_changes_on_two_replicas_gives_the_whole_log(model, start_replica, monkeypatch):
    monkeypatch.setattr("app.inference.checkpoints._SHORTEST_LOG", 4)
    monkeypatch.setattr("app.inference.checkpoints._EVERY", 2)
    monkeypatch.setattr("app.inference.replay._CHECKPOINT_LAG", 1)
    replicas, learners = (start_replica(), start_replica()), iter(range(10**6))
    changes = st.sampled_from(["untimed", "timed", "late", "ahead", "regrade", "withdraw", "read"])

    @given(st.lists(st.tuples(changes, st.sampled_from(replicas), st.integers(0, 9)), max_size=12))
    def check(steps):
        name = f"learner {next(learners)}"
        for change, client, n in steps:
            stored = listed(client, name)
            path = stored and f"/learners/{name}/interactions/{stored[n % len(stored)]['event_id']}"
            if change == "read":
                chances(client, name, "q1")
            elif change == "regrade" and path:
                ok(client.patch(path, json={"correct": n % 2}))
            elif change == "withdraw" and path:
                ok(client.delete(path))
            else:
                time = {"timed": hours(0), "late": hours(-n), "ahead": hours(n)}.get(change)
                post(client, answer(name, f"q{n}", n % 2, timestamp=time))
        for client in replicas:
            assert chances(client, name, "q1") == replayed(
                model, stored_history(client, name), "q1"
            )

    check()


def test_a_state_from_before_a_restore_does_not_catch_up(start_replica):
    one, other = start_replica(), start_replica()
    file, time = Settings().data_path("ktserve.db"), hours(-1)
    post(one, answer(timestamp=hours(-2)))
    with closing(sqlite3.connect(file)) as live, closing(sqlite3.connect(":memory:")) as backup:
        live.backup(backup)
        post(one, answer(correct=True, timestamp=time))
        backup.backup(live)
    post(other, [answer(correct=False, timestamp=time), answer(correct=False)])
    assert chances(one, "l1", "q1") == pytest.approx([2 / 5])


@pytest.mark.parametrize("withdrawn_first", [True, False])
def test_a_withdrawn_answer_that_was_dated_ahead_pushes_no_other_ahead(
    withdrawn_first, sql_backend, start_replica
):
    client = start_replica()
    post(client, answer(event_id="ahead", timestamp=hours(20)))
    if not withdrawn_first:
        post(client, answer(event_id="A"))
    ok(client.delete("/learners/l1/interactions/ahead"))
    post(client, answer(event_id="A"))
    chances(client, "l1", "q1")
    post(client, answer(event_id="B", timestamp=hours(0)))
    assert order(client) == ["A", "B"]
    assert work_for_a_read(client) == [0, 0, 0]


def test_a_time_that_was_corrected_pushes_no_answer_ahead(sql_backend, start_replica, tmp_path):
    client, now = start_replica(), datetime.now(UTC).replace(microsecond=0)
    load(tmp_path, [f"l1,q1,1,{(now + timedelta(hours=8)).isoformat()},row"])
    post(client, answer(event_id="A"))
    load(tmp_path, [f"l1,q1,1,{(now - timedelta(hours=1)).isoformat()},row"], "--overlap", "same")
    chances(client, "l1", "q1")
    post(client, answer(event_id="B", timestamp=hours(0)))
    assert order(client) == ["row", "A", "B"]
    assert work_for_a_read(client) == [0, 0, 0]
