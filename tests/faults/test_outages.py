"""What clients see while something is down."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import psycopg
import pytest

from app.errors import DatabaseUnavailableError
from tests.support.processes import Api
from tests.support.requests import answer, chances, ok, post, read, refused
from tests.support.servers import PostgresServer, wait_until


@pytest.fixture
def own_postgres(postgres_server, monkeypatch):
    with PostgresServer() as server:
        monkeypatch.setenv("KTSERVE_DATABASE_URL", server.url())
        yield server


@pytest.fixture
def holding(postgres_url, monkeypatch):
    """Runs a statement in a transaction that stays open, as a frozen process would."""
    monkeypatch.setenv("KTSERVE_DATABASE_URL", postgres_url)

    @contextmanager
    def hold(statement):
        with psycopg.connect(postgres_url) as connection:
            connection.execute(statement)
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
            yield lambda: wait_until(lambda: connection.execute(waiting).fetchone()[0], "a waiter")

    return hold


@contextmanager
def stopped(server):
    server.stop()
    yield
    server.start()


@contextmanager
def frozen(server):
    main = psutil.Process(server.process.pid)
    main.suspend()
    processes = [main, *main.children()]
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            process.resume()


@pytest.mark.parametrize("outage", [stopped, frozen])
def test_without_sql_requests_get_a_503_and_the_service_recovers(
    outage, own_postgres, start_replica
):
    client = start_replica()
    post(client, answer())
    with outage(own_postgres):
        for response in (
            client.post("/interactions", json=answer(event_id="retried")),
            client.get("/learners/l1/predictions?question_id=q1"),
            client.get("/readyz"),
        ):
            refused(response, 503, "database_unavailable")
            assert response.headers["Retry-After"] == "1"
        ok(client.get("/healthz"))
        assert "ktserve_database_up 0.0" in client.get("/metrics").text
    wait_until(lambda: client.get("/readyz").is_success, "recovery")
    assert post(client, answer(event_id="retried"))["interactions"] == 2


def test_a_database_that_has_become_read_only_gives_a_503(own_postgres, start_replica):
    client = start_replica()
    own_postgres.options = ("-c", "default_transaction_read_only=on")
    own_postgres.stop()
    own_postgres.start()
    refused(client.post("/interactions", json=answer()), 503, "database_unavailable")


def test_a_learner_who_is_locked_elsewhere_does_not_stop_the_others(holding, start_replica):
    client = start_replica()
    post(client, answer("held"))
    with holding("SELECT FROM learners FOR UPDATE") as until_waiting, ThreadPoolExecutor() as pool:
        stuck = [pool.submit(client.post, "/interactions", json=answer("held")) for _ in range(3)]
        until_waiting()
        assert post(client, answer("free"))["status"] == "recorded"
        assert not any(request.done() for request in stuck)
        for request in stuck:
            refused(request.result(), 503, "busy")
    assert read(client, "held")["interactions"] == 1


@pytest.mark.usefixtures("learning_off")
@pytest.mark.parametrize("slow", ["predictions", "predictions?question_id=q1"])
def test_a_slow_replay_does_not_hold_up_cached_reads(slow, holding, start_replica):
    post(start_replica(), answer("uncached"))
    client = start_replica()
    post(client, answer("cached"))
    with ThreadPoolExecutor() as pool:
        with holding("LOCK TABLE interactions") as until_waiting:
            replay = pool.submit(client.get, f"/learners/uncached/{slow}")
            until_waiting()
            assert chances(client, "cached", "q1") == pytest.approx([2 / 3])
            assert not replay.done()
        assert ok(replay.result())["interactions"] == 1


def test_sigterm_lets_requests_in_flight_finish(holding):
    with Api() as api, ThreadPoolExecutor() as pool:
        post(api.client, answer())
        with holding("SELECT FROM learners FOR UPDATE") as until_waiting:
            in_flight = pool.submit(post, api.client, answer())
            until_waiting()
            api.process.send_signal(signal.SIGTERM)
            wait_until(lambda: "Shutting down" in api.output(), "the drain")
        assert in_flight.result()["interactions"] == 2
        assert api.process.wait(60) == 0


@pytest.mark.parametrize("sql_backend", ["postgresql"], indirect=True)
def test_a_lost_connection_is_an_outage_whatever_class_the_driver_gives_it(database, monkeypatch):
    def lost(cursor, *_, **__):
        cursor.connection.close()
        raise psycopg.DatabaseError("server closed the connection unexpectedly")

    def work(connection):
        with monkeypatch.context() as breaking:
            breaking.setattr(psycopg.Cursor, "execute", lost)
            connection.exec_driver_sql("SELECT 1")

    with pytest.raises(DatabaseUnavailableError):
        database.shared.read(work)
