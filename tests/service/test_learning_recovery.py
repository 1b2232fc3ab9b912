"""No flood, outage or lost worker keeps answers out of the estimates, or erased ones in."""

import time
from datetime import timedelta

import pytest
from sqlalchemy import delete

from app.errors import ServiceError
from app.inference.estimates import caught_up
from app.learning import backlog, live, refitting
from app.learning.upkeep import Upkeep
from app.settings import Settings
from app.storage import schema
from app.storage.control import estimates, jobs
from models.live.estimates import Estimates
from tests.support.imports import load
from tests.support.learning import stall_learning
from tests.support.requests import answer, chances, ok, post
from tests.support.servers import wait_until

ANSWERS = [answer(f"l{n}", "hard", False) for n in range(10)]
RIGHT = {"correct": True}


def learned(database):
    return database.read(caught_up).estimates.answers


def refit(database):
    Upkeep(database.shared, Settings()).refit()
    return learned(database)


@pytest.fixture
def one_erased(database, start_replica):
    client = start_replica()
    post(client, ANSWERS)
    wait_until(lambda: learned(database) == 10, "the estimates")
    ok(client.delete("/learners/l0"))
    return client


def test_a_flood_in_one_course_costs_another_no_answer(database, start_replica, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_ANSWERS", 50)
    busy, go_on = stall_learning(monkeypatch)
    client = start_replica()
    ok(client.put("/courses/flood"), 201)
    ok(client.post("/courses/flood/interactions", json=answer()))
    assert busy.wait(60)
    post(client, ANSWERS)
    ok(client.post("/courses/flood/interactions", json=[answer(f"f{n}") for n in range(200)]))
    go_on.set()
    wait_until(lambda: learned(database) == 10, "the estimates")
    assert not database.read(estimates.status).missed


@pytest.mark.parametrize("cause", ["backlog", "failure"])
def test_answers_that_were_not_learned_from_get_a_refit(
    cause, database, start_replica, monkeypatch
):
    def fail(*_):
        raise ServiceError("unavailable", "The database is away.")

    if cause == "backlog":
        monkeypatch.setattr(backlog, "MAX_ANSWERS", 0)
    else:
        monkeypatch.setattr(live, "observe_walks", fail)
    post(start_replica(), ANSWERS)
    wait_until(lambda: database.read(estimates.status).missed, "the request")
    assert refit(database) == 10


def test_a_refit_whose_worker_died_is_done_again(one_erased, database, monkeypatch):
    assert database.write(estimates.begin_refit)
    assert refit(database) == 10
    monkeypatch.setattr(estimates, "REFIT_LEASE", timedelta(seconds=0.05))
    time.sleep(0.05)
    assert refit(database) == 9


def test_a_refit_that_was_overtaken_publishes_nothing(one_erased, database, tmp_path):
    claim, old = database.write(estimates.begin_refit), database.read(caught_up).estimates
    load(tmp_path, ["l0,q1,1", "l0,q2,1"])
    database.write(estimates.end_refit, claim, old.to_bytes())
    assert learned(database) == 11


def test_a_correction_during_a_refit_gets_another(one_erased, database, monkeypatch):
    fit = refitting.refit

    def erase_meanwhile(*arguments):
        fitted = fit(*arguments)
        ok(one_erased.delete("/learners/l1"))
        return fitted

    with monkeypatch.context() as meanwhile:
        meanwhile.setattr(refitting, "refit", erase_meanwhile)
        assert refit(database) == 9
    assert not ok(one_erased.get("/admin/learning"))["up_to_date"]
    assert refit(database) == 8
    assert ok(one_erased.get("/admin/learning"))["up_to_date"]


def test_a_refit_waits_for_no_job(one_erased, database):
    database.write(jobs.enqueue, {})
    database.shared.write(jobs.claim_next)
    assert refit(database) == 9


@pytest.mark.parametrize("correction", ["withdraw", "regrade"])
def test_answers_in_a_backlog_do_not_come_back_after_a_refit(
    correction, database, start_replica, monkeypatch
):
    busy, go_on = stall_learning(monkeypatch)
    client = start_replica()
    for name in ("being learned", "waiting"):
        post(client, answer(name, "gone", False, event_id="e"))
        assert busy.wait(60)
        path = f"/learners/{name}/interactions/e"
        ok(client.delete(path) if correction == "withdraw" else client.patch(path, json=RIGHT))
    refitted = refit(database)
    post(client, ANSWERS[:3])
    go_on.set()
    wait_until(lambda: learned(database) >= refitted + 3, "the estimates")
    assert learned(database) == {"withdraw": 3, "regrade": 5}[correction]


def test_a_replica_drops_estimates_that_a_failover_lost(database, start_replica):
    client = start_replica()
    post(client, ANSWERS)
    wait_until(lambda: learned(database) == 10, "the estimates")
    hard, unseen = chances(client, "newcomer", "hard", "unseen")
    assert hard < unseen

    def publish_others_under_that_number(connection):
        lost = estimates.status(connection)
        connection.execute(delete(schema.estimates))
        content = Estimates.empty("starter").to_bytes()
        estimates.publish(connection, lost._replace(number=lost.number - 1), content, whole=True)

    database.write(publish_others_under_that_number)
    hard, unseen = chances(client, "newcomer", "hard", "unseen")
    assert hard == unseen


def test_an_answer_that_comes_during_a_refit_counts_once(one_erased, database, monkeypatch):
    active_model = refitting.active_model

    def answer_meanwhile(*arguments):
        post(one_erased, answer("meanwhile"))
        wait_until(lambda: learned(database) == 11, "the estimates")
        return active_model(*arguments)

    monkeypatch.setattr(refitting, "active_model", answer_meanwhile)
    assert refit(database) == 10


@pytest.mark.parametrize("way", ["request", "file"])
def test_answers_from_while_learning_was_off_are_learned_later(
    way, database, start_replica, monkeypatch, tmp_path
):
    with monkeypatch.context() as off:
        off.setenv("KTSERVE_LEARN", "off")
        if way == "request":
            post(start_replica(), ANSWERS)
            Upkeep(database.shared, Settings()).schedule()
        else:
            load(tmp_path, [f"l{n},q1,1" for n in range(10)])
    assert refit(database) == 10


def test_an_import_that_ended_before_it_learned_has_asked_for_a_refit(
    database, tmp_path, monkeypatch
):
    rows = [f"l{n},hard,0,,e" for n in range(10)]
    with monkeypatch.context() as cut_short:
        cut_short.setattr("app.transfer.importing.file.refit_after_import", lambda *_: None)
        load(tmp_path, rows)
    assert learned(database) == 0
    assert refit(database) == 10
    assert load(tmp_path, rows) == (0, 10)
    assert learned(database) == 10
