"""A checkpoint outlasts every cache, so it must never outlast the log or learner that it is of."""

import pytest
from sqlalchemy import select

from app.settings import Settings
from app.storage.schema import checkpoints
from tests.support.requests import answer, chances, metric, ok, post, replayed, stored_history
from tests.support.servers import wait_until


@pytest.fixture(autouse=True)
def saved_soon(monkeypatch):
    monkeypatch.setattr("app.inference.sweeper._POLL_SECONDS", 0.05)


def saved(database):
    return database.shared.read(lambda shared: shared.scalars(select(checkpoints.c.state)).all())


def study(client, database, prefix=""):
    """It leaves a checkpoint of the state and one of the mastery record, after about 100."""
    sent = [
        answer("l1", f"q{n % 9}", n % 3 > 0, event_id=f"e{n}", skills=["s"]) for n in range(130)
    ]
    for some in (sent[:100], sent[100:]):
        ok(client.post(f"{prefix}/interactions", json=some))
    ok(client.get(f"{prefix}/learners/l1/skills"))
    wait_until(lambda: len(saved(database)) == 2, "checkpoints")


def merge(client, _):
    post(client, answer("other", "q1", False))
    ok(client.post("/learners/other/merge", json={"into": "l1"}))


CHANGES = {
    "regrade": lambda c, _: ok(c.patch("/learners/l1/interactions/e95", json={"correct": False})),
    "withdrawal": lambda c, _: ok(c.delete("/learners/l1/interactions/e95")),
    "late answer": lambda c, _: post(c, answer(timestamp="2020-01-01T00:00:00Z")),
    "merge": merge,
}


@pytest.mark.usefixtures("learning_off")
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_behind_a_checkpoint_counts_after_a_restart(
    change, model, database, start_replica
):
    client = start_replica()
    study(client, database)
    CHANGES[change](client, database)
    restarted = start_replica()
    before = metric(restarted, "ktserve_replays_total")
    assert chances(restarted, "l1", "q1") == replayed(model, stored_history(restarted), "q1")
    assert metric(restarted, "ktserve_replays_total") == before + 1


def test_a_retagging_counts_after_a_restart(database, start_replica):
    client = start_replica()
    study(client, database)
    ok(client.put("/questions", json=[{"question_id": "q1", "skills": ["t"]}]))
    restarted = start_replica()
    before = metric(restarted, "ktserve_replays_total")
    chances(restarted, "l1", "q1")
    ok(restarted.get("/learners/l1/skills"))
    assert metric(restarted, "ktserve_replays_total") == before + 2


@pytest.mark.usefixtures("learning_off")
def test_another_model_uses_no_checkpoint_of_the_last(database, start_replica, request):
    study(start_replica(), database)
    model, restarted = request.getfixturevalue("model"), start_replica()
    assert chances(restarted, "l1", "q1") == replayed(model, stored_history(restarted), "q1")


@pytest.mark.parametrize("deleted", ["/courses/c/learners/l1", "/courses/c?confirm=c"])
def test_a_deletion_leaves_no_checkpoint_even_in_sqlites_files(deleted, database, start_replica):
    client = start_replica()
    client.put("/courses/c", json={}).raise_for_status()
    study(client, database, "/courses/c")
    states = saved(database)

    def lingering():
        files = b"".join(path.read_bytes() for path in Settings().data_dir.glob("ktserve.db*"))
        return [state for state in states if state[:16] in files]

    assert lingering() == (states if database.embedded else [])
    client.delete(deleted).raise_for_status()
    assert saved(database) == []
    wait_until(lambda: not lingering(), "the bytes to go")
